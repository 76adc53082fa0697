import { effectsOf, isPatch, isWrite, OWNER, PART_OF, type Plan, type Step } from "../engine";
import { isObject, withValueAt } from "../common/json";
import { MASK, masked, withoutServerFields } from "../manifest/normalize";
import type { KubeObject, ObjectRef } from "../manifest/object";

/** What happens to one object. In `before` and `after`, a Secret's values are masked. */
export interface ObjectChange {
  /**
   * `release` leaves the object and takes the set's marks off it. `keep` leaves it as it is. A Helm
   * release is an object of the kind `Release`, and `run` is for each of its hooks.
   */
  readonly action: "create" | "update" | "replace" | "patch" | "delete" | "release" | "keep" | "run";
  readonly object: ObjectRef;
  /** Why an object that leaves the set is not deleted, why one goes that was never in it, or where one is taken from. */
  readonly reason?: string;
  readonly before?: KubeObject;
  readonly after?: KubeObject;
}

function shown(object: KubeObject | undefined, changedKeys: readonly string[] = []): KubeObject | undefined {
  if (!object) return undefined;
  let result = masked(withoutServerFields(object));
  for (const [map, key] of [
    ["labels", PART_OF],
    ["annotations", OWNER],
  ] as const) {
    result = withValueAt(result, ["metadata", map, key], undefined);
    const rest = result.metadata[map];
    if (isObject(rest) && Object.keys(rest).length === 0) result = withValueAt(result, ["metadata", map], undefined);
  }
  return changedKeys.reduce(
    (secret, key) => withValueAt(secret, ["data", key], MASK.replace(")", ", changed)")),
    result,
  );
}

function bodiesOf(step: Step): Pick<ObjectChange, "before" | "after"> {
  // The defaults that the server adds to a new object would only bury what the user wrote.
  if (step.action === "create") return { after: shown(step.body) };
  if (isWrite(step)) return { before: shown(step.live), after: shown(step.preview ?? step.body, step.diff.secretKeys) };
  if (isPatch(step))
    return {
      before: shown(step.preview && step.live),
      after: shown(step.preview ?? step.source.object, step.diff.secretKeys),
    };
  // Of what only goes along, no more than the metadata was read.
  return step.action === "delete" && !step.goesWith ? { before: shown(step.live) } : {};
}

/** @param withBodies Whether to fill in `before` and `after`. */
export function changesIn({ steps }: Plan, withBodies: boolean): ObjectChange[] {
  return steps.flatMap((step): ObjectChange | ObjectChange[] => {
    if (step.action === "unpatch") return [];
    if (step.action === "hook") return { action: "run", object: step.ref, reason: `${step.event} hook` };
    if (step.action === "record") {
      const reason = effectsOf(step).map(({ action, note }) => (note ? `${action}: ${note}` : action));
      return {
        action: step.change === "install" ? "create" : "update",
        object: step.ref,
        reason: reason.join("; ") || undefined,
      };
    }
    const fate = step.action === "uninstall" ? step.fate : step;
    const takeover = effectsOf(step).find(({ action }) => action === "take over");
    return {
      action: fate.action === "hand over" ? "keep" : fate.action,
      object: step.ref,
      reason: "reason" in fate ? fate.reason : takeover && `taken over: ${takeover.note}`,
      ...(withBodies && bodiesOf(step)),
    };
  });
}
