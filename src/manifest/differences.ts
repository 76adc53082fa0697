import { childOf, type FieldPath, type Json } from "../common/json";

/** The paths at which `other` lacks or differs from what `object` has. What only `other` has does not count. */
export function differingPaths(object: Json | undefined, other: Json | undefined, path: FieldPath = []): FieldPath[] {
  if (object === null || object === undefined) return [];
  if (typeof object !== "object") return object === other ? [] : [path];
  const children = Array.isArray(object) ? [...object.entries()] : Object.entries(object);
  if (children.length > 0 && (typeof other !== "object" || other === null)) return [path];
  return children.flatMap(([step, child]) => differingPaths(child, childOf(other, step), [...path, step]));
}
