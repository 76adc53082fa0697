import { hasPlaceholder } from "../../common/placeholders";
import { releaseRef } from "../../helm/chart";
import type { LiveObject } from "../../kube/client";
import { keyOf, type ObjectRef } from "../../manifest/object";
import { type Inventory, shortUid } from "../ownership/inventory";
import { markOf } from "../ownership/mark";
import type { Plan } from "./plan";
import { isPatch, isRemoval, isWrite } from "./steps";

// What a plan makes of the set's inventory.

export function uniqueRefs(refs: readonly ObjectRef[]): ObjectRef[] {
  return [...new Map(refs.map((ref) => [keyOf(ref), ref])).values()];
}

/** The members that the set has once the plan is carried out. */
export function membersOf({ steps, settled }: Pick<Plan, "steps" | "settled">): ObjectRef[] {
  const own = settled.filter(({ action, source }) => action !== "skip" || !source.isShared);
  return [...own, ...steps.filter(isWrite)].map(({ ref }) => ref);
}

function releasesOf({ basis }: Plan): ObjectRef[] {
  return basis.set.charts?.map(releaseRef) ?? [];
}

function patchesOf({ steps, settledPatches }: Plan): ObjectRef[] {
  return [...settledPatches, ...steps.filter(isPatch)].map(({ ref }) => ref);
}

export function instanceOf({ basis }: Plan): string {
  return basis.policy.instance ?? basis.inventory?.instance ?? "client";
}

/** The inventory while a run is under way: everything that the set had, and everything that it is about to have. */
export function inventoryDuring(plan: Plan): Inventory {
  const { inventory, policy } = plan.basis;
  const removals = plan.steps.filter(isRemoval).filter(({ goesWith }) => goesWith !== "container");
  const migrating = plan.steps.filter((step) => "grant" in step && step.grant?.by === "migration");
  const departing = [
    ...removals.filter(({ goesWith }) => !goesWith),
    ...plan.steps.filter(({ action }) => action === "uninstall"),
  ];
  // Were the run to stop after releasing an object, the next one must not take it for a member that lost its mark.
  const spared = new Set(removals.filter(({ action }) => action !== "delete").map(({ live }) => shortUid(live)));
  return {
    state: "applying",
    instance: inventory?.instance,
    stack: policy.stateId ?? inventory?.stack,
    members: uniqueRefs([...departing.map(({ ref }) => ref), ...membersOf(plan), ...releasesOf(plan)]),
    patches: [...patchesOf(plan), ...plan.steps.filter(({ action }) => action === "unpatch").map(({ ref }) => ref)],
    migrated: uniqueRefs([...(inventory?.migrated ?? []), ...migrating.map(({ ref }) => ref)]),
    finished: plan.finished,
    resolved: inventory?.resolved ?? [],
    uids: new Set([...(inventory?.uids ?? [])].filter((uid) => !spared.has(uid))),
  };
}

/** What a run leaves, beyond what its plan says. */
export interface Outcome {
  /** The members as they are now. */
  readonly members: readonly LiveObject[];
  /** Former members that stay listed: another set is yet to take them, or a plan to list their removal. */
  readonly pending: readonly ObjectRef[];
  readonly finished: Inventory["finished"];
}

export function inventoryAfter(plan: Plan, { members, pending, finished }: Outcome): Inventory {
  const { set, policy, inventory } = plan.basis;
  const pendingKeys = new Set(pending.map(keyOf));
  return {
    state: "applied",
    instance: instanceOf(plan),
    stack: policy.stateId ?? inventory?.stack,
    members: [...membersOf(plan), ...releasesOf(plan), ...pending],
    patches: patchesOf(plan),
    migrated: inventory?.migrated.filter((ref) => pendingKeys.has(keyOf(ref))) ?? [],
    finished,
    resolved: set.manifests.flatMap(({ declaredAs }) => (declaredAs && hasPlaceholder(declaredAs) ? [declaredAs] : [])),
    uids: new Set(members.filter((live) => !markOf(live)?.adopted).map(shortUid)),
  };
}
