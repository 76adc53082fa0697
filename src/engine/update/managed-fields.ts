import type { V1ManagedFieldsEntry } from "@kubernetes/client-node";
import type { LiveObject } from "../../kube/client";
import { childOf, type FieldPath, isObject, type Json, type JsonObject, toJson } from "../../common/json";

/** Kubernetes' FieldsV1: a tree whose keys are `f:name`, `k:{key fields}`, `v:value`, or `.` for the node itself. */
export interface FieldSet {
  readonly [key: string]: FieldSet | undefined;
}

export function entriesOf(live: LiveObject): V1ManagedFieldsEntry[] {
  return live.metadata.managedFields ?? [];
}

export function fieldsOf(entry: V1ManagedFieldsEntry): FieldSet {
  return (entry.fieldsV1 ?? {}) as FieldSet;
}

export function isAppliedBy(manager: string): (entry: V1ManagedFieldsEntry) => boolean {
  return (entry) => entry.manager === manager && entry.operation === "Apply";
}

/** Whether the field is owned as a whole: a scalar, or a list or map that only changes as one. */
export function isLeaf(fields: FieldSet | undefined): boolean {
  if (!fields) return false;
  for (const _key in fields) return false;
  return true;
}

function keyFieldsOf(entryKey: string): JsonObject {
  return JSON.parse(entryKey.slice(2)) as JsonObject;
}

/** The fields that tell a list's items apart: none for a set of plain values, and undefined if the list is one value. */
export function keyNamesOf(owners: readonly FieldSet[]): string[] | undefined {
  const keys = owners.flatMap(Object.keys);
  const sample = keys.find((key) => key.startsWith("k:"));
  if (sample) return Object.keys(keyFieldsOf(sample));
  return keys.some((key) => key.startsWith("v:")) ? [] : undefined;
}

/** Key fields that the server fills in, such as a port's protocol. */
const KEY_DEFAULTS: JsonObject = { protocol: "TCP" };

/** Whether a list item has these key fields. One that it leaves out counts as given its default. */
function hasKey(item: Json | undefined, key: JsonObject): boolean {
  return Object.entries(key).every(([name, value]) => (childOf(item, name) ?? KEY_DEFAULTS[name] ?? value) === value);
}

/** For each of the server's items, the index of the same item in another version of the list. */
export function pairItems(
  items: readonly Json[],
  others: readonly Json[],
  keyNames: readonly string[],
): (number | undefined)[] {
  const keyOf = (item: Json): JsonObject =>
    Object.fromEntries(keyNames.map((name) => [name, childOf(item, name) ?? KEY_DEFAULTS[name]]));
  const idOf = (item: Json): string => toJson(keyNames.length > 0 ? keyOf(item) : item);
  const unpaired = new Map(others.map((other, index) => [index, idOf(other)]));
  const take = (isMatch: (index: number, id: string) => boolean): number | undefined => {
    for (const [index, id] of unpaired) if (isMatch(index, id) && unpaired.delete(index)) return index;
    return undefined;
  };
  const exact = items.map(idOf).map((wanted) => take((_index, id) => id === wanted));
  // A CRD may default a key field, which the declared item then lacks.
  const canLackKey = keyNames.length > 1;
  return items.map(
    (item, at) => exact[at] ?? (canLackKey ? take((index) => hasKey(others[index], keyOf(item))) : undefined),
  );
}

function itemKey(fields: FieldSet, item: Json | undefined): string {
  if (!isObject(item)) return `v:${toJson(item)}`;
  // Most lists are keyed by name alone, which saves parsing every key.
  const byName = `k:{"name":${JSON.stringify(item.name)}}`;
  if (fields[byName]) return byName;
  return Object.keys(fields).find((key) => key.startsWith("k:") && hasKey(item, keyFieldsOf(key))) ?? "";
}

export function itemFields(fields: FieldSet | undefined, item: Json | undefined): FieldSet | undefined {
  return fields?.[itemKey(fields, item)];
}

/** The part of a field set that lies at this path of a value, still nested as it was. */
export function fieldsAt(fields: FieldSet, value: Json | undefined, [step, ...rest]: FieldPath): FieldSet | undefined {
  if (step === undefined) return fields;
  const child = childOf(value, step);
  const key = typeof step === "number" ? itemKey(fields, child) : `f:${step}`;
  const inner = fields[key] && fieldsAt(fields[key], child, rest);
  return inner && { [key]: inner };
}

/** The entries that own the field at exactly this path of the live object. */
export function ownersOf(live: LiveObject, path: FieldPath): V1ManagedFieldsEntry[] {
  return entriesOf(live).filter((entry) => fieldsAt(fieldsOf(entry), live, path));
}

/** How many of a value's fields a field set holds. */
export function countHeld(fields: FieldSet | undefined, value: Json | undefined): number {
  if (!fields || isLeaf(fields)) return fields ? 1 : 0;
  const counts = Array.isArray(value)
    ? value.map((item) => countHeld(itemFields(fields, item), item))
    : Object.entries(isObject(value) ? value : {}).map(([key, child]) => countHeld(fields[`f:${key}`], child));
  return counts.reduce((sum, count) => sum + count, 0);
}

export function unionOf(left: FieldSet, right: FieldSet): FieldSet {
  const union: Record<string, FieldSet | undefined> = { ...left };
  for (const [key, fields = {}] of Object.entries(right)) union[key] = unionOf(left[key] ?? {}, fields);
  return union;
}

/** Joins the entries that the server would take for the same one, and of which it would keep only the last. */
export function combined(entries: readonly V1ManagedFieldsEntry[]): V1ManagedFieldsEntry[] {
  const byId = new Map<string, V1ManagedFieldsEntry>();
  for (const entry of entries) {
    const id = toJson([entry.manager, entry.operation, entry.apiVersion, entry.subresource]);
    byId.set(id, { ...entry, fieldsV1: unionOf(fieldsOf(byId.get(id) ?? {}), fieldsOf(entry)) });
  }
  return [...byId.values()];
}

/** A merge patch that sets who owns what, and changes no value. */
export function ownershipPatch(live: LiveObject, entries: readonly V1ManagedFieldsEntry[]): object {
  // The server takes an empty list for "no change", and a list of one empty entry for "none".
  return {
    metadata: { resourceVersion: live.metadata.resourceVersion, managedFields: entries.length > 0 ? entries : [{}] },
  };
}
