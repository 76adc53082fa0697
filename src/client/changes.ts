import { isWrite } from "../engine/plan/compare";
import { OWNER, PART_OF } from "../engine/ownership/mark";
import type { Plan } from "../engine/plan/plan";
import { isObject, withValueAt } from "../common/json";
import { MASK, masked, withoutServerFields } from "../manifest/normalize";
import type { KubeObject, ObjectRef } from "../manifest/object";

/** What happens to one object. In `before` and `after`, a Secret's values are masked. */
export interface ObjectChange {
  /** `release` leaves the object and takes the set's marks off it. `keep` leaves it as it is. */
  readonly action: "create" | "update" | "replace" | "patch" | "delete" | "release" | "keep";
  readonly object: ObjectRef;
  /** Why an object that leaves the set is not deleted. */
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

/** @param withBodies Whether to fill in `before` and `after`. */
export function changesIn({ changes, patches, removals }: Plan, withBodies: boolean): ObjectChange[] {
  const bodies = (
    before?: KubeObject,
    after?: KubeObject,
    keys?: readonly string[],
  ): Pick<ObjectChange, "before" | "after"> => (withBodies ? { before: shown(before), after: shown(after, keys) } : {});
  return [
    ...changes.filter(isWrite).map(({ action, ref, live, preview, body, secretKeys }) => ({
      action: action as ObjectChange["action"],
      object: ref,
      // The defaults that the server adds to a new object would only bury what the user wrote.
      ...(action === "create" ? bodies(undefined, body) : bodies(live, preview ?? body, secretKeys)),
    })),
    ...patches.filter(isWrite).map(({ ref, live, preview, object, secretKeys }) => ({
      action: "patch" as const,
      object: ref,
      ...bodies(preview && live, preview ?? object, secretKeys),
    })),
    ...removals.map(({ action, ref, live, reason }) => ({
      action: action === "hand over" ? ("keep" as const) : action,
      object: ref,
      reason,
      ...(action === "delete" && bodies(live)),
    })),
  ];
}
