import type { KubeClient } from "../../kube/client";
import { hasCode } from "../../kube/errors";
import { describe, keyOf, type KubeObject, type ObjectRef, refOf } from "../../manifest/object";
import { abridge, type Problem } from "../../common/problem";
import { contains, isContainer } from "../read/contents";
import { type Change, Comparer, isWrite } from "./compare";
import { type FinishedJobs, finishedJobs } from "./expiring-jobs";
import type { StoredInventory } from "../ownership/inventory";
import { Ownership } from "../ownership/may-write";
import { comparePatch, type PatchChange } from "./patches";
import { place, type Placed } from "../read/placement";
import { locateAll, planRemovals, type Removal } from "./removals";
import type { Target } from "../read/scopes";
import { type DeclaredSet, labelOf } from "../set";
import type { Snapshot } from "../read/snapshot";

/** How the cluster differs from a declaration. Making one only reads. */
export interface Plan {
  readonly changes: readonly Change[];
  readonly patches: readonly PatchChange[];
  readonly removals: readonly Removal[];
  /** Objects that were patched, and no longer are. */
  readonly unpatched: readonly Target[];
  readonly finished: FinishedJobs;
  readonly inventory: StoredInventory | undefined;
  /** Whether the identity may not read the inventory, which is then undefined. */
  readonly isInventoryHidden: boolean;
  /** Reasons not to go ahead. */
  readonly refusals: readonly Problem[];
  /** For comparing an object again when it has changed under us. */
  readonly comparer: Comparer;
}

export function uniqueRefs(refs: readonly ObjectRef[]): ObjectRef[] {
  return [...new Map(refs.map((ref) => [keyOf(ref), ref])).values()];
}

export async function makePlan(client: KubeClient, set: DeclaredSet, snapshot: Snapshot): Promise<Plan> {
  const refusals: Problem[] = [];
  const placeAndLoad = async (declared: DeclaredSet["manifests"]): Promise<Placed[]> => {
    const placed = await place(client, declared, refusals);
    await snapshot.load(
      client,
      placed.flatMap(({ readType, object }) => (readType ? [{ type: readType, ref: refOf(object) }] : [])),
    );
    return placed;
  };
  let isInventoryHidden = false;
  const [inventory, members, patched] = await Promise.all([
    snapshot.inventory(client).catch((error: unknown) => {
      // Read rights on the set's own kinds are enough to plan.
      isInventoryHidden = hasCode(error, 403) && error.deniedUser !== undefined;
      if (isInventoryHidden) return undefined;
      throw error;
    }),
    placeAndLoad(set.manifests),
    placeAndLoad(set.patches),
  ]);

  const known = uniqueRefs([...(set.terraform?.remembered ?? []), ...(inventory?.members ?? [])]);
  const knownKeys = new Set(known.map(keyOf));
  const finished = await finishedJobs(client, set, inventory);
  const hasRun = (job: KubeObject): boolean =>
    isInventoryHidden ? knownKeys.has(keyOf(refOf(job))) : keyOf(refOf(job)) in finished;
  const comparer = new Comparer({ client, set, snapshot, hasRun, ownership: new Ownership(client, set, knownKeys) });
  const [changes, removals, unpatched] = await Promise.all([
    comparer.compareAll(members),
    departed(client, known, members).then((targets) => planRemovals(client, set, snapshot, targets, inventory)),
    departed(client, [...(set.terraform?.rememberedPatches ?? []), ...(inventory?.patches ?? [])], patched),
  ]);
  const patches = patched.map((patch) =>
    comparePatch(set, patch, patch.readType && snapshot.get({ type: patch.readType, ref: refOf(patch.object) })),
  );

  refusals.push(...nameInUse(set, inventory, removals));
  for (const { action, title, ref, locate } of changes) {
    if (action === "refuse" && title?.by === "nothing")
      refusals.push({ where: locate(), object: describe(ref), message: title.reason });
  }
  return { changes, patches, removals, unpatched, finished, inventory, isInventoryHidden, refusals, comparer };
}

/** Those of `known` that are no longer declared. */
async function departed(
  client: KubeClient,
  known: readonly ObjectRef[],
  declared: readonly Placed[],
): Promise<Target[]> {
  const keys = new Set(declared.map(({ object }) => keyOf(refOf(object))));
  // Only the cluster knows the scope of some kinds, so a key can change when its kind is found.
  const located = await locateAll(
    client,
    known.filter((ref) => !keys.has(keyOf(ref))),
  );
  return [...new Map(located.map((target) => [keyOf(target.ref), target]))].flatMap(([key, target]) =>
    keys.has(key) ? [] : [target],
  );
}

function nameInUse(set: DeclaredSet, inventory: StoredInventory | undefined, removals: readonly Removal[]): Problem[] {
  const { terraform } = set;
  if (!terraform?.isNew || !inventory?.instance || inventory.stack === terraform.stack || removals.length === 0)
    return [];
  const others = abridge(removals.map(({ ref }) => describe(ref)));
  return [
    {
      message: `The cluster already has a set named ${labelOf(set)}, with other objects: ${others}.\nIf that is another project's, give this set another name. If it is this one's and the state was lost, import it: terraform import ADDRESS ${set.name}`,
    },
  ];
}

/** Tells what goes with the Namespaces and CRDs that these changes make anew. */
export function sweptAwayBy(changes: readonly Change[]): (ref: ObjectRef) => boolean {
  const renewed = changes.flatMap(({ action, ref, live }) =>
    live && isContainer(ref) && (action === "create" || action === "replace") ? [live] : [],
  );
  return (ref) => renewed.some((container) => contains(container, ref));
}

export function isUnfinished(set: DeclaredSet, { inventory, isInventoryHidden }: Plan): boolean {
  return set.terraform?.isUnfinished === true || (!isInventoryHidden && inventory?.state !== "applied");
}

/** Whether applying the plan would write anything. */
export function hasWork(set: DeclaredSet, plan: Plan): boolean {
  const { changes, patches, removals, unpatched } = plan;
  return (
    changes.some(isWrite) ||
    patches.some(isWrite) ||
    removals.some(({ action }) => action !== "hand over") ||
    unpatched.length > 0 ||
    isUnfinished(set, plan)
  );
}
