import { ManifestsError } from "../../common/problem";
import { type DeclaredSet, destroys, type Effect } from "../../engine";
import { describe, keyOf, refOf } from "../../manifest/object";

/** The sets that this process has planned. Terraform plans all of a cluster's sets before its `manifests_deletions`. */
export class PlannedSets {
  private readonly deletionsBySet = new Map<string, readonly string[]>();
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
