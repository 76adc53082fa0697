import { hasCode, isMissingNamespace } from "../../kube/errors";
import { keyOf, type ObjectRef } from "../../manifest/object";
import { deleteInventory, editInventory, writeInventory } from "../ownership/inventory";
import { withLease } from "../ownership/lease";
import { isSuperseded } from "../ownership/phase";
import { type Plan, planDestroy } from "../plan/plan";
import { isRemoval, type Removal } from "../plan/steps";
import type { Run } from "../set";
import { remove } from "./delete";
import type { Approve, Execution } from "./execution";
import { unpatch } from "./patches";
import { removeWithReleases } from "./releases";

export interface Destroyed {
  /** With `absent`, `foreign` and `superseded` nothing was written. */
  readonly outcome: "destroyed" | "absent" | "foreign" | "superseded";
  readonly plan: Plan;
  /** What the inventory still lists. */
  readonly pending: readonly ObjectRef[];
}

/** Carries out the plan for applying nothing, and removes the set's bookkeeping. */
export async function destroy(run: Run, approve: Approve): Promise<Destroyed> {
  for (;;) {
    const plan = await planDestroy(run);
    const { phase, inventory, snapshot } = plan.basis;
    if (phase === "hidden") await snapshot.inventory(run.client);
    if (phase === "foreign" || (phase === "absent" && plan.steps.length === 0))
      return { outcome: phase, plan, pending: [] };
    if (isSuperseded(inventory, run.policy)) return { outcome: "superseded", plan, pending: [] };

    const execution = { ...run, plan, approval: await approve(plan) };
    const isHome = ({ ref, goesWith }: Removal): boolean =>
      keyOf(ref) === `Namespace ${run.set.namespace}` ||
      (goesWith === "container" && ref.namespace === run.set.namespace);
    const removals = plan.steps.filter(isRemoval);
    const work = (client: Run["client"]): Promise<ObjectRef[] | undefined> =>
      empty(
        { ...execution, client },
        removals.filter((removal) => !isHome(removal)),
        removals.filter(isHome),
      );
    const pending = await withLease(run, async ({ client }, hasWaited) => (hasWaited ? undefined : work(client))).catch(
      (error: unknown) => {
        // With its namespace gone there is nowhere to hold a lease, and no other run can write the set either.
        if (isMissingNamespace(error)) return work(run.client);
        throw error;
      },
    );
    // Another run has written the set since the plan was made.
    if (!pending) continue;
    // The lease and the inventory lived in that Namespace, so it goes after them.
    await remove(
      execution,
      removals.filter((removal) => isHome(removal) && removal.action !== "hand over"),
    );
    return { outcome: "destroyed", plan, pending };
  }
}

/** Gives what stays listed, or undefined if the inventory is no longer as the plan saw it. */
async function empty(
  execution: Execution,
  removals: readonly Removal[],
  home: readonly Removal[],
): Promise<ObjectRef[] | undefined> {
  const { client, set, plan } = execution;
  const { inventory } = plan.basis;
  await Promise.all(plan.steps.map((step) => step.action === "unpatch" && unpatch(execution, step)));
  const handedOver = home.filter(({ action }) => action === "hand over").map(({ ref }) => ref);
  const members = [...(await removeWithReleases(execution, removals)), ...handedOver];
  const { finished } = plan;
  try {
    if (inventory && members.length + Object.keys(finished).length === 0) await deleteInventory(client, inventory);
    else if (inventory) {
      const rest = { ...inventory, instance: undefined, members, patches: [], finished, uids: new Set<string>() };
      await writeInventory(client, set, rest, inventory);
    }
    return members;
  } catch (error) {
    if (hasCode(error, 409)) return undefined;
    throw error;
  }
}

/** Notes that the resource which applied a set has gone and left it whole, unless its successor has already taken it up. */
export function disown({ client, set, policy }: Run): Promise<void> {
  return editInventory(client, set, (inventory) =>
    !inventory.instance || !policy.owns(inventory.stack) || isSuperseded(inventory, policy)
      ? inventory
      : { ...inventory, instance: undefined },
  );
}
