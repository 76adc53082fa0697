import type { LiveObject } from "../../kube/client";
import { childOf, type FieldPath, isObject, type Json, type JsonObject } from "../../common/json";
import { isSecret, type KubeObject } from "../../manifest/object";
import { isSame } from "./fields";
import {
  entriesOf,
  type FieldSet,
  fieldsOf,
  isAppliedBy,
  isLeaf,
  itemFields,
  keyNamesOf,
  pairItems,
} from "./managed-fields";

// A live value may differ from the declared one because the server wrote it another way (2000m as 2, false as
// nothing), or because a webhook changed it on the way in. In both cases the field stays ours. Anyone who really
// changes or removes a field takes it from us. So drift is a field that differs *and* that we no longer own.

export interface Difference {
  /** In the declared object. */
  readonly path: FieldPath;
  /** Undefined where the field or the list item is gone. */
  readonly live: Json | undefined;
  /** Whether the declaration has nothing there. An added list item has the index after the declared ones. */
  readonly isAdded?: boolean;
  /** Whether it is a list whose items have changed places. */
  readonly isReordered?: boolean;
}

interface Owners {
  readonly ours: FieldSet | undefined;
  readonly all: readonly FieldSet[];
}

/** How a live object has moved away from the declaration that `manager` last applied to it. */
export function driftOf(declared: KubeObject, live: LiveObject, manager: string): Difference[] {
  const entries = entriesOf(live);
  const ours = entries.find(isAppliedBy(manager));
  const found: Difference[] = [];
  const owners = { ours: ours && fieldsOf(ours), all: entries.map(fieldsOf) };
  // A Secret's values are compared on their own, so that none ends up in a difference.
  compareMaps(isSecret(declared) ? { ...declared, data: undefined } : declared, live, owners, [], found);
  return found;
}

function descend({ ours, all }: Owners, pick: (fields: FieldSet | undefined) => FieldSet | undefined): Owners {
  return { ours: pick(ours), all: all.map(pick).filter((fields) => fields !== undefined) };
}

function compare(
  declared: Json | undefined,
  live: Json | undefined,
  owners: Owners,
  path: FieldPath,
  found: Difference[],
): void {
  if (declared === null || declared === undefined) return;
  // A free-form map whose every key was taken from us looks like a value that we hold as a whole.
  const isEmptied = isSame(live, {}) && holdsValue(declared);
  if (isLeaf(owners.ours) && owners.all.every(isLeaf) && !isEmptied) return;
  const isWhole = !owners.ours && owners.all.length > 0 && owners.all.every(isLeaf);
  if (typeof declared !== "object" || isWhole) {
    if (!isSame(declared, live)) found.push({ path, live });
  } else if (live === undefined && !owners.ours) {
    // The server keeps no trace of an empty list, nor of a map that holds only such things.
    if (holdsAnything(declared)) found.push({ path, live });
  } else if (Array.isArray(declared)) compareLists(declared, Array.isArray(live) ? live : [], owners, path, found);
  else compareMaps(declared, live, owners, path, found);
}

function holdsValue(value: Json | undefined): boolean {
  return typeof value === "object" ? Object.values(value ?? {}).some(holdsValue) : value !== undefined;
}

function holdsAnything(value: Json | undefined): boolean {
  if (Array.isArray(value)) return value.length > 0;
  if (!isObject(value)) return value !== null && value !== undefined;
  return Object.keys(value).length === 0 || Object.values(value).some(holdsAnything);
}

function compareMaps(
  declared: JsonObject,
  live: Json | undefined,
  owners: Owners,
  path: FieldPath,
  found: Difference[],
): void {
  for (const key of Object.keys(declared)) {
    const field = `f:${key}`;
    if (isLeaf(owners.ours?.[field]) && typeof declared[key] !== "object") continue;
    compare(
      declared[key],
      childOf(live, key),
      descend(owners, (fields) => fields?.[field]),
      [...path, key],
      found,
    );
  }
}

function compareLists(declared: Json[], live: Json[], owners: Owners, path: FieldPath, found: Difference[]): void {
  const keyNames = keyNamesOf(owners.all);
  const indexes = keyNames ? pairItems(live, declared, keyNames) : [...live.keys()];
  // Moving items changes nobody's ownership. A set of plain values has no order.
  if (keyNames?.length && !isAscending(indexes)) {
    found.push({
      path,
      live: indexes.map((index) => declared[index ?? -1]).filter((item) => item !== undefined),
      isReordered: true,
    });
    return;
  }
  declared.forEach((item, index) => {
    const match = live[indexes.indexOf(index)];
    const itemOwners = descend(owners, (fields) => itemFields(fields, match ?? item));
    compare(item, match, itemOwners, [...path, index], found);
  });
}

/** Whether those items that are in another list too have the same order there. */
export function isAscending(steps: readonly (string | number | undefined)[]): boolean {
  const indexes = steps.filter((step) => step !== undefined).map(Number);
  return indexes.every((index, position) => index > (indexes[position - 1] ?? -1));
}

/** The keys of a Secret whose live values are not the declared ones. */
export function changedSecretKeys(declared: KubeObject, live: LiveObject): string[] {
  if (!isSecret(declared) || !isObject(declared.data)) return [];
  const bytes = (value: Json | undefined): Buffer => Buffer.from(String(value ?? ""), "base64");
  const isChanged = ([key, value]: [string, Json | undefined]): boolean => {
    const current = childOf(live.data, key);
    return value !== null && (current === undefined || !bytes(value).equals(bytes(current)));
  };
  return Object.entries(declared.data)
    .filter(isChanged)
    .map(([key]) => key);
}
