import { hasCode, isMissingNamespace } from "../../kube/errors";
import { keyOf } from "../../manifest/object";
import { removeAll } from "./delete";
import { deleteInventory, type Inventory, readInventory, writeInventory } from "../ownership/inventory";
import { withLease } from "../ownership/lease";
import { giveUpFields } from "../plan/patches";
import { makePlan, type Plan } from "../plan/plan";
import { awaitingHeirs, type Removal } from "../plan/removals";
import { type DeclaredSet, labelOf, type Run } from "../set";
import { Snapshot } from "../read/snapshot";

/** What destroying a set would do: the plan for applying nothing. */
export function planDestroy({ client, set }: Pick<Run, "client" | "set">, snapshot = new Snapshot(set)): Promise<Plan> {
  return makePlan(client, { ...set, manifests: [], patches: [] }, snapshot);
}

/** @param approve Sees the plan, under the lease, and may throw to stop it. */
export async function destroySet(run: Run, approve?: (plan: Plan) => Promise<void>): Promise<void> {
  const { client, set } = run;
  const isHome = ({ ref }: Removal): boolean => keyOf(ref) === `Namespace ${set.namespace}`;
  if (!(await new Snapshot(set).inventory(client))) {
    const { removals, unpatched } = await planDestroy(run);
    if (removals.length + unpatched.length === 0) return;
  }

  const removeMembers = async (leased: Run): Promise<readonly Removal[]> => {
    const plan = await planDestroy(leased);
    const { inventory, removals, unpatched } = plan;
    if (isSuperseded(set, inventory)) {
      const detail = `Another Terraform resource has applied the set ${labelOf(set)} since this one did, so nothing was deleted.`;
      run.report({ type: "notice", summary: "The set has a successor", detail });
      return [];
    }
    await approve?.(plan);
    await Promise.all(
      unpatched.map(async (target) => giveUpFields(leased, target, await client.get(target.type, target.ref))),
    );
    await removeAll(
      leased,
      removals.filter((removal) => !isHome(removal)),
      [],
    );
    const members = awaitingHeirs(removals);
    const { finished } = plan;
    if (inventory && members.length + Object.keys(finished).length === 0)
      await deleteInventory(leased.client, inventory);
    else if (inventory)
      await writeInventory(leased.client, set, { ...inventory, instance: undefined, members, patches: [], finished });
    return removals;
  };
  const removals = await withLease(run, removeMembers).catch((error: unknown) => {
    // With its namespace gone there is nowhere to hold a lease, and no other run can write the set either.
    if (isMissingNamespace(error)) return removeMembers(run);
    throw error;
  });
  const spared = removals.filter(({ action }) => action === "release" || action === "hand over").map(({ ref }) => ref);
  await removeAll(run, removals.filter(isHome), spared);
}

/** Notes that the resource which applied a set has gone and left it whole, unless its successor has already taken it up. */
export async function disown(run: Run): Promise<void> {
  const { client, set } = run;
  const inventory = await readInventory(client, set);
  if (!inventory?.instance || isSuperseded(set, inventory)) return;
  try {
    await writeInventory(client, set, { ...inventory, instance: undefined }, inventory);
  } catch (error) {
    if (!hasCode(error, 409) || Date.now() > client.patience.until) throw error;
    await disown(run);
  }
}

/** Under `create_before_destroy`, the old instance is destroyed after its successor has taken the set up. */
export function isSuperseded({ terraform }: DeclaredSet, inventory: Inventory | undefined): boolean {
  return terraform !== undefined && inventory?.instance !== undefined && inventory.instance !== terraform.instance;
}
