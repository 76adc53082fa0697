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

export function keyFieldsOf(entryKey: string): JsonObject {
  return JSON.parse(entryKey.slice(2)) as JsonObject;
}

/** Key fields that the server fills in, such as a port's protocol. */
const KEY_DEFAULTS: JsonObject = { protocol: "TCP" };

/** Whether a list item has these key fields. One that it leaves out counts as given its default. */
export function hasKey(item: Json | undefined, key: JsonObject): boolean {
  return Object.entries(key).every(([name, value]) => (childOf(item, name) ?? KEY_DEFAULTS[name] ?? value) === value);
}

export function itemFields(fields: FieldSet | undefined, item: Json | undefined): FieldSet | undefined {
  if (!fields) return undefined;
  if (!isObject(item)) return fields[`v:${toJson(item)}`];
  // Most lists are keyed by name alone, which saves parsing every key.
  const byName = fields[`k:{"name":${JSON.stringify(item.name)}}`];
  return (
    byName ?? fields[Object.keys(fields).find((key) => key.startsWith("k:") && hasKey(item, keyFieldsOf(key))) ?? ""]
  );
}

/** The entries that own the field at exactly this path of the live object. */
export function ownersOf(live: LiveObject, path: FieldPath): V1ManagedFieldsEntry[] {
  return entriesOf(live).filter((entry) => {
    let fields: FieldSet | undefined = fieldsOf(entry);
    let value: Json | undefined = live;
    for (const step of path) {
      value = childOf(value, step);
      fields = typeof step === "number" ? itemFields(fields, value) : fields?.[`f:${step}`];
    }
    return fields !== undefined;
  });
}

export function unionOf(left: FieldSet, right: FieldSet): FieldSet {
  const union: Record<string, FieldSet | undefined> = { ...left };
  for (const [key, fields = {}] of Object.entries(right)) union[key] = unionOf(left[key] ?? {}, fields);
  return union;
}

/** A merge patch that sets who owns what, and changes no value. */
export function ownershipPatch(live: LiveObject, entries: readonly V1ManagedFieldsEntry[]): object {
  // The server takes an empty list for "no change", and a list of one empty entry for "none".
  return {
    metadata: { resourceVersion: live.metadata.resourceVersion, managedFields: entries.length > 0 ? entries : [{}] },
  };
}
