import { childOf, type FieldPath, isCollection, type Json } from "../common/json";

/** The paths at which `other` lacks or differs from what `object` has. What only `other` has does not count. */
export function differingPaths(object: Json | undefined, other: Json | undefined, path: FieldPath = []): FieldPath[] {
  if (object === null || object === undefined) return [];
  if (typeof object !== "object") return object === other ? [] : [path];
  const children = Array.isArray(object) ? [...object.entries()] : Object.entries(object);
  if (children.length > 0 && (typeof other !== "object" || other === null)) return [path];
  return children.flatMap(([step, child]) => differingPaths(child, childOf(other, step), [...path, step]));
}

/** A field and its value. There is none if the field is absent. */
export interface Field {
  readonly path: FieldPath;
  readonly value?: Json;
}

/** The fields to set, in order, to make one value into another. A list that gets shorter is set whole. */
export function changesBetween(before: Json | undefined, after: Json | undefined, path: FieldPath = []): Field[] {
  const isList = Array.isArray(before);
  const isSameShape =
    isCollection(before) &&
    isCollection(after) &&
    (Array.isArray(after) ? isList && after.length >= before.length : !isList);
  if (!isSameShape) return before === after ? [] : [{ path, value: after }];
  return Object.keys({ ...before, ...after }).flatMap((key) =>
    changesBetween(childOf(before, key), childOf(after, key), [...path, isList ? Number(key) : key]),
  );
}
