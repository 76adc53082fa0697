import type { KubeClient, LiveObject } from "../../kube/client";
import { ignoring } from "../../kube/errors";
import { groupKindOf, keyOf, type ObjectRef } from "../../manifest/object";
import { selects } from "../../manifest/selector";
import { type Inventory, readInventory } from "../ownership/inventory";
import { type Mark, MARK_VERSION, markOf } from "../ownership/mark";
import type { Target } from "../read/scopes";
import { type DeclaredSet, type Existing, labelOf } from "../set";
import type { Snapshot } from "../read/snapshot";

/** What becomes of a member that is no longer declared. */
export interface Removal extends Existing {
  readonly ref: ObjectRef;
  /** `release` takes the marks off. `keep` and `hand over` write nothing. */
  readonly action: "delete" | "release" | "keep" | "hand over";
  /** Why it is not deleted. */
  readonly reason?: string;
}

const VOLUME_KINDS = new Set(["PersistentVolumeClaim", "PersistentVolume"]);

export function isVolume(ref: ObjectRef): boolean {
  return VOLUME_KINDS.has(groupKindOf(ref));
}

export function isSystemNamespace(ref: ObjectRef): boolean {
  return groupKindOf(ref) === "Namespace" && /^(default$|kube-)/.test(ref.name);
}

/** Finds the kinds of objects that were recorded earlier, in whichever version serves them now. */
export async function locateAll(client: KubeClient, refs: readonly ObjectRef[]): Promise<Target[]> {
  const kinds = new Map(refs.map((ref) => [`${ref.apiVersion} ${ref.kind}`, ref]));
  const found = await Promise.all(
    [...kinds].map(async ([id, ref]) => [id, await client.discovery.findInGroup(ref)] as const),
  );
  const types = new Map(found);
  return refs.flatMap((ref) => {
    const type = types.get(`${ref.apiVersion} ${ref.kind}`);
    // A kind that has since gained a namespace took its old objects along when its CRD went.
    if (!type || (type.namespaced && ref.namespace === undefined)) return [];
    return [{ type, ref: { ...ref, namespace: type.namespaced ? ref.namespace : undefined } }];
  });
}

/** Decides about former members. Those that are gone, or that are no longer ours, are left out. */
export async function planRemovals(
  client: KubeClient,
  set: DeclaredSet,
  snapshot: Snapshot,
  targets: readonly Target[],
  inventory: Inventory | undefined,
): Promise<Removal[]> {
  await snapshot.load(client, targets);
  const remembered = new Set(
    set.terraform?.remembered.flatMap((ref) => [keyOf(ref), keyOf({ ...ref, namespace: undefined })]),
  );
  const migrated = new Set(inventory?.migrated.map(keyOf));
  const heirs = new Heirs(client, set);

  async function decide(ref: ObjectRef, mark: Mark): Promise<Pick<Removal, "action" | "reason">> {
    if (set.terraform && mark.stack !== set.terraform.stack && !remembered.has(keyOf(ref))) {
      return { action: "keep", reason: "another project made it under the same set name" };
    }
    const heir = await heirs.of(ref, mark);
    if (heir) return { action: "hand over", reason: `the set ${heir} declares it now` };
    if (isRetained(set, ref, mark)) return { action: "release", reason: "retain is set" };
    if (isSystemNamespace(ref)) return { action: "release", reason: "Kubernetes needs it" };
    if (selects(set.options.forceDestroy, ref)) return { action: "delete" };
    if (mark.adopted) return { action: "release", reason: "it was adopted, and only forceDestroy deletes it" };
    // Going back to the old resources is the natural answer to a migration that failed.
    if (migrated.has(keyOf(ref)))
      return { action: "release", reason: "it was taken over by an apply that did not finish" };
    return isVolume(ref)
      ? { action: "keep", reason: "it holds data, and only forceDestroy deletes it" }
      : { action: "delete" };
  }

  const removals = targets.map(async (target): Promise<Removal[]> => {
    const live = snapshot.get(target);
    const mark = ownMark(set, live);
    return live && mark ? [{ ...target, live, ...(await decide(target.ref, mark)) }] : [];
  });
  return (await Promise.all(removals)).flat();
}

/** The mark counts too, so that removing an object together with its selector does not delete it. */
export function isRetained(set: DeclaredSet, ref: ObjectRef, mark: Mark): boolean {
  return Boolean(mark.retain) || selects(set.options.retain, ref);
}

export function ownMark(set: DeclaredSet, live: LiveObject | undefined): Mark | undefined {
  const mark = live && markOf(live);
  return mark?.v === MARK_VERSION && mark.set === labelOf(set) ? mark : undefined;
}

class Heirs {
  private readonly resolvedKeys = new Map<string, Promise<readonly string[] | undefined>>();

  constructor(
    private readonly client: KubeClient,
    private readonly set: DeclaredSet,
  ) {}

  /** A name that is still a reference could be this object's, until its set has applied it and shown otherwise. */
  async of(ref: ObjectRef, mark: Mark): Promise<string | undefined> {
    for (const { setName, unresolvedKey } of this.set.terraform?.neighbours.heirsOf(ref, mark.declaredAs) ?? []) {
      if (unresolvedKey === undefined || !(await this.resolvedBy(setName))?.includes(unresolvedKey)) return setName;
    }
    return undefined;
  }

  private resolvedBy(name: string): Promise<readonly string[] | undefined> {
    const read = (): Promise<readonly string[] | undefined> =>
      readInventory(this.client, { name, namespace: this.set.namespace }).then(
        (inventory) => inventory?.resolved,
        ignoring(403),
      );
    const keys = this.resolvedKeys.get(name) ?? read();
    this.resolvedKeys.set(name, keys);
    return keys;
  }
}

/** What stays a member until its heir has taken it, since the heir's apply may yet fail. */
export function awaitingHeirs(removals: readonly Removal[]): ObjectRef[] {
  return removals.filter(({ action }) => action === "hand over").map(({ ref }) => ref);
}
