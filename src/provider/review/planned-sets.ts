import { ManifestsError } from "../../common/problem";
import {
  type DeclaredSet,
  destroys,
  type Effect,
  isPatch,
  isWrite,
  type Patch,
  type Step,
  type Write,
} from "../../engine";
import { describe, keyOf, type KubeObject, type ObjectRef, refOf } from "../../manifest/object";

/** The sets that this process has planned. Terraform plans all of a cluster's sets before its `manifests_deletions`. */
export class PlannedSets {
  private readonly deletionsBySet = new Map<string, readonly string[]>();
  private readonly changes = new Map<string, Write | Patch | "destroyed">();
  private readonly declarers = new Map<string, string>();

  /** Throws if another set has one of its objects. Synth cannot see that where references or instances are involved. */
  add({ name, manifests }: DeclaredSet): void {
    this.deletionsBySet.set(name, []);
    for (const { object, locate } of manifests.filter(({ isShared }) => !isShared)) {
      const key = keyOf(refOf(object));
      const other = this.declarers.get(key) ?? name;
      this.declarers.set(key, other);
      if (other === name) continue;
      const message = `The set ${other} declares this object too, and an object can be in one set only. Under count or forEach, make its name or namespace depend on the instance.`;
      throw new ManifestsError([{ where: locate(), object: describe(refOf(object)), message }]);
    }
  }

  noteDeletions(
    name: string,
    effects: readonly Effect[],
    toLines: (effects: readonly Effect[]) => readonly string[] | null,
  ): void {
    this.deletionsBySet.set(name, toLines(effects.filter(destroys)) ?? []);
  }

  /** Remembers what becomes of objects, for the live values that are read from them. */
  noteChanges(effects: readonly Effect[], steps: readonly Step[]): void {
    for (const step of steps) if (isWrite(step) || isPatch(step)) this.changes.set(keyOf(step.ref), step);
    for (const { object } of effects.filter(destroys)) this.changes.set(keyOf(object), "destroyed");
  }

  /** Whether the apply may change something that is read from an object. */
  mayChange(ref: ObjectRef, read: (object: KubeObject | undefined) => string | undefined): boolean {
    // Synth gives a namespace to every kind that it does not know.
    const change = this.changes.get(keyOf(ref)) ?? this.changes.get(keyOf({ ...ref, namespace: undefined }));
    if (change === undefined || change === "destroyed") return change !== undefined;
    const before = read(change.live);
    return before !== (change.preview ? read(change.preview) : (read(change.source.object) ?? before));
  }

  has(name: string): boolean {
    return this.deletionsBySet.has(name);
  }

  declares({ object }: Effect): boolean {
    return this.declarers.has(keyOf(object));
  }

  get deletions(): string[] {
    return [...this.deletionsBySet.values()].flat();
  }
}
