import type { KubeClient } from "../../kube/client";
import { hasCode, isMissingNamespace } from "../../kube/errors";
import { keyOf, type ObjectRef } from "../../manifest/object";
import { deleteInventory, editInventory, writeInventory } from "../ownership/inventory";
import { type Lease, type LeaseOptions, withLease } from "../ownership/lease";
import { isSuperseded } from "../ownership/phase";
import { type Plan, planDestroy } from "../plan/plan";
import { isRemoval, type Removal } from "../plan/steps";
import type { Run, SetId } from "../set";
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
export async function destroy(run: Run, approve: Approve, options: LeaseOptions = {}): Promise<Destroyed> {
  const destroyed = await withLease(run, options, (lease) => attempt(run, approve, lease));
  return destroyed ?? destroy(run, approve);
}

/**
 * Gives undefined if someone has changed the inventory since the plan was made.
 * @param leased The client for writing, if the lease is held already.
 */
async function attempt(run: Run, approve: Approve, lease: Lease, leased?: KubeClient): Promise<Destroyed | undefined> {
  const plan = await planDestroy(run);
  const { phase, inventory, snapshot } = plan.basis;
  if (phase === "hidden") await snapshot.inventory(run.client);
  if (phase === "foreign" || (phase === "absent" && plan.steps.length === 0))
    return { outcome: phase, plan, pending: [] };
  if (isSuperseded(inventory, run.policy)) return { outcome: "superseded", plan, pending: [] };

  const approval = await approve(plan);
  const client =
    leased ??
    (await lease.acquire().catch((error: unknown) => {
      // With its namespace gone there is nowhere to hold a lease, and no other run can write the set either.
      if (isMissingNamespace(error)) return run.client;
      throw error;
    }));
  if (!leased && lease.followsAnotherRun(inventory)) return attempt(run, approve, lease, client);
  const pending = await empty({ ...run, client, plan, approval });
  // The last write holds only if the inventory is still as the plan saw it, so it needs no lease.
  const releasing = lease.release();
  if (!(await recordRest(run, plan, pending))) return undefined;

  // The lease and the inventory lived in that Namespace, so it goes after them.
  const home = plan.steps.filter(isRemoval).filter((step) => isHome(run.set, step) && step.action !== "hand over");
  if (home.length > 0) {
    await releasing;
    await remove({ ...run, plan, approval }, home);
  }
  return { outcome: "destroyed", plan, pending };
}

function isHome({ namespace }: SetId, { ref, goesWith }: Removal): boolean {
  return keyOf(ref) === `Namespace ${namespace}` || (goesWith === "container" && ref.namespace === namespace);
}

/** Gives what stays listed. */
async function empty(execution: Execution): Promise<ObjectRef[]> {
  const { set, plan } = execution;
  await Promise.all(plan.steps.map((step) => step.action === "unpatch" && unpatch(execution, step)));
  const removals = plan.steps.filter(isRemoval).filter((step) => !isHome(set, step) || step.action === "hand over");
  return removeWithReleases(execution, removals);
}

/** Gives false if the inventory is no longer as the plan saw it. */
async function recordRest({ client, set }: Run, { basis, finished }: Plan, members: ObjectRef[]): Promise<boolean> {
  const { inventory } = basis;
  try {
    if (inventory && members.length + Object.keys(finished).length === 0) await deleteInventory(client, inventory);
    else if (inventory) {
      const rest = { ...inventory, instance: undefined, members, patches: [], finished, uids: new Set<string>() };
      await writeInventory(client, set, rest, inventory);
    }
    return true;
  } catch (error) {
    if (hasCode(error, 409)) return false;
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
