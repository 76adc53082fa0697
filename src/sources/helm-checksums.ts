import { differingPaths } from "../manifest/differences";
import { type FieldPath, isObject, isWithin, type Json, valueAt, withValueAt } from "../common/json";
import type { KubeObject } from "../manifest/object";
import { POD_ANNOTATIONS, rolls, withStampRequest } from "../manifest/rolling";

// Charts roll Pods by a checksum of their configuration. One that covers a reference would stand still when its value
// changes, and one that covers a random value would change with every synth.

export function isChecksum(path: FieldPath): boolean {
  return path.at(-2) === "annotations" && /checksum|hash/i.test(String(path.at(-1)));
}

/**
 * Has the engine do the job of such checksums, and drops the random ones.
 * @param other The same object as rendered with other stand-ins.
 * @param again The same object as rendered once more with the same ones.
 */
export function withSoundChecksums(object: Json, other: Json | undefined, again: () => Json | undefined): Json {
  const unsound = differingPaths(object, other).filter(isChecksum);
  const steady = unsound
    .filter((path) => valueAt(object, path) !== valueAt(again(), path))
    .reduce((result, path) => withValueAt(result, path, undefined), object);
  const rollsPods = unsound.some((path) => isWithin(path, POD_ANNOTATIONS));
  const workload = isObject(steady) && typeof steady.apiVersion === "string" ? (steady as KubeObject) : undefined;
  return rollsPods && workload && rolls(workload) ? withStampRequest(workload) : steady;
}
