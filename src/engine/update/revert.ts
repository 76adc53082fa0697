import type { V1ManagedFieldsEntry } from "@kubernetes/client-node";
import { isObject, type Json, toJson } from "../../common/json";
import type { LiveObject } from "../../kube/client";
import { isSame } from "./fields";
import { entriesOf } from "./managed-fields";
import { REWRITER } from "./managers";

/** Takes one write back. What it changed gets its earlier value, and what others have changed since stays. */
export function reverted(
  before: Json | undefined,
  written: Json | undefined,
  current: Json | undefined,
): Json | undefined {
  if (isSame(before, written)) return current;
  if (isSame(written, current) || !isObject(current)) return before;
  const [old = {}, ours = {}] = [before, written];
  if (!isObject(old) || !isObject(ours)) return before;
  const [was, wrote, is] = [old, ours, current].map((map) => new Map(Object.entries(map)));
  const entries = Object.keys({ ...old, ...current })
    .map((key) => [key, reverted(was?.get(key), wrote?.get(key), is?.get(key))] as const)
    .filter(([, value]) => value !== undefined);
  return before === undefined && entries.length === 0 ? undefined : Object.fromEntries(entries);
}

/** The same for `managedFields`: whoever the write took fields from, or gave them to, holds what they held before. */
export function revertedEntries(before: LiveObject, written: LiveObject, current: LiveObject): V1ManagedFieldsEntry[] {
  const byId = (live: LiveObject): Map<string, V1ManagedFieldsEntry> =>
    new Map(entriesOf(live).map((entry) => [toJson([entry.manager, entry.operation, entry.subresource]), entry]));
  const [was, wrote, is] = [byId(before), byId(written), byId(current)];
  return [...new Set([...was.keys(), ...is.keys()])]
    .flatMap((id) => (toJson([was.get(id)?.fieldsV1]) === toJson([wrote.get(id)?.fieldsV1]) ? is : was).get(id) ?? [])
    .filter(({ manager }) => manager !== REWRITER);
}
