import { toJson } from "../common/json";
import { foldStringData } from "./normalize";
import { describe, keyOf, type Manifest, refOf } from "./object";
import type { Problem } from "../common/problem";

/** Collapses identical copies of an object, and reports those that differ. */
export function distinct<T extends Manifest>(manifests: readonly T[], errors: Problem[]): T[] {
  const byKey = new Map<string, T>();
  for (const manifest of manifests) {
    const ref = refOf(manifest.object);
    const first = byKey.get(keyOf(ref));
    if (!first) byKey.set(keyOf(ref), manifest);
    else if (toJson(foldStringData(first.object)) !== toJson(foldStringData(manifest.object))) {
      errors.push({
        where: manifest.locate(),
        object: describe(ref),
        message: `This object is also declared at ${first.locate()}, and the two differ. Keep one of them.`,
      });
    }
  }
  return [...byKey.values()];
}
