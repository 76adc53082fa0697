import type { ObjectChange } from "../client/changes";
import { type FieldPath, isObject, isWithin, type Json, leavesOf } from "../common/json";
import { placeholdersIn } from "../common/placeholders";
import type { KubeObject } from "../manifest/object";
import type { Redactor } from "../manifest/redact";

const EARLIER = "(earlier value)";

type Leaf = Exclude<Json, object>;

function mapLeaves(
  value: Json,
  map: (leaf: Leaf, path: FieldPath) => Json,
  key: (name: string) => string,
  path: FieldPath = [],
): Json {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, map, key, [...path, "*"]));
  if (!isObject(value)) return map(value, path);
  const entries = Object.entries(value).map(([name, item = null]) => [
    key(name),
    mapLeaves(item, map, key, [...path, name]),
  ]);
  return Object.fromEntries(entries) as Json;
}

/**
 * Takes the values of references that may be sensitive out of a change.
 * @param template The object as it is declared, with placeholders.
 * @param redactor Knows the present values of the references in `hidden`, and those of the last apply.
 */
export function withReferencesHidden(
  change: ObjectChange,
  template: KubeObject | undefined,
  hidden: ReadonlySet<string>,
  redactor: Redactor,
): ObjectChange {
  const isHidden = (text: Json): boolean => placeholdersIn(String(text)).some((name) => hidden.has(name));
  // A list's items may have moved, so a place stands for every item.
  const anyItem = (path: FieldPath): FieldPath => path.map((step) => (typeof step === "number" ? "*" : step));
  const places = leavesOf(template).flatMap(([path, value]) => (isHidden(value) ? [anyItem(path)] : []));
  const present = new Set(leavesOf(change.after).map(([, value]) => value));
  const text = (value: string): string => redactor.text(value);
  const redacted = (leaf: Leaf): Json => (text(String(leaf)) === String(leaf) ? leaf : text(String(leaf)));
  // What a reference gave earlier, or what someone put in its place, is known to nobody here.
  const earlier = (leaf: Leaf, path: FieldPath): Json =>
    !present.has(leaf) && places.some((place) => isWithin(path, place)) ? EARLIER : redacted(leaf);
  const { object, reason, before, after } = change;
  return {
    ...change,
    object: { ...object, name: text(object.name), namespace: object.namespace && text(object.namespace) },
    reason: reason && text(reason),
    // Nothing tells any longer which fields of a former member came from references.
    before: before && template && (mapLeaves(before, earlier, text) as KubeObject),
    after: after && (mapLeaves(after, redacted, text) as KubeObject),
  };
}
