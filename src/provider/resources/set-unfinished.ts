import type { DeclaredSet } from "../../engine";
import { keyOf, type ObjectRef, refOf } from "../../manifest/object";
import { type EntryMap, nameOf, type Section, type SetState } from "./set-state";

/** The true state after an update that stopped short: new where it wrote, and otherwise as it was. */
export function afterFailedUpdate(
  applied: SetState,
  planned: SetState,
  set: DeclaredSet | undefined,
  written: readonly ObjectRef[],
): SetState {
  const keys = new Set(written.map(keyOf));
  // An object of a kind that turned out to have no namespace is declared with one.
  const wasWritten = (ref: ObjectRef): boolean =>
    keys.has(keyOf(ref)) || keys.has(keyOf({ ...ref, namespace: undefined }));
  const merged = (section: Section, declared: DeclaredSet["manifests"] = []): EntryMap => {
    const entries = { ...applied[section] };
    // A preview goes with its entry in `charts`, which stays as it was.
    for (const { object, declaredAs = "", release } of declared)
      if (!release && wasWritten(refOf(object))) entries[declaredAs] = planned[section]?.[declaredAs] ?? "";
    return entries;
  };
  const isRenamed = nameOf(applied) !== nameOf(planned) || applied.namespace !== planned.namespace;
  return {
    ...applied,
    // Terraform marks as sensitive only what the present configuration does, so no old value may stay.
    values: planned.values,
    objects: merged("objects", isRenamed ? [] : set?.manifests),
    patches: (applied.patches ?? planned.patches) && merged("patches", isRenamed ? [] : set?.patches),
    result: "unfinished",
  };
}
