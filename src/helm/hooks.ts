import { type Json, stringAt } from "../common/json";
import { CRD } from "../manifest/kinds";
import { groupKindOf, type KubeObject, type Manifest } from "../manifest/object";

export const HOOK_EVENTS = [
  "pre-install",
  "post-install",
  "pre-upgrade",
  "post-upgrade",
  "pre-delete",
  "post-delete",
] as const;

export type HookEvent = (typeof HOOK_EVENTS)[number];
type DeletePolicy = "before-hook-creation" | "hook-succeeded" | "hook-failed";

function listIn(object: Json, annotation: string): string[] {
  const text = stringAt(object, ["metadata", "annotations", annotation]);
  return text?.split(",").map((item) => item.trim().toLowerCase()) ?? [];
}

export function eventsOf(object: Json): string[] {
  return listIn(object, "helm.sh/hook").map((event) => (event === "test-success" ? "test" : event));
}

export function isHook(object: Json): boolean {
  return eventsOf(object).length > 0;
}

/** Whether it is a hook that only Helm itself runs, for `helm test` or `helm rollback`. */
export function isLeftToHelm(object: Json): boolean {
  return isHook(object) && !HOOK_EVENTS.some((event) => eventsOf(object).includes(event));
}

/** Anything but a whole number counts as 0. */
export function weightOf(object: Json): number {
  const text = stringAt(object, ["metadata", "annotations", "helm.sh/hook-weight"]) ?? "";
  return /^[-+]?\d+$/.test(text) ? Number(text) : 0;
}

export function deletePoliciesOf(object: Json): string[] {
  return listIn(object, "helm.sh/hook-delete-policy");
}

/** Helm never deletes a CRD, which would take its resources along. */
export function isDeletedOn(policy: DeletePolicy, object: KubeObject): boolean {
  const policies = deletePoliciesOf(object);
  return groupKindOf(object) !== CRD && (policies.length > 0 ? policies : ["before-hook-creation"]).includes(policy);
}

/** Whether Helm waits for the hook to end. */
export function runsToCompletion(object: KubeObject): boolean {
  return ["Job.batch", "Pod"].includes(groupKindOf(object));
}

/**
 * The hooks of an event, in the order that they run: by weight, and then by name.
 * @param hooks In Helm's order of kinds, which settles a tie.
 */
export function hooksFor<T extends Manifest>(event: HookEvent, hooks: readonly T[]): T[] {
  const byName = (left: string, right: string): number => Number(left > right) - Number(left < right);
  return hooks
    .filter(({ object }) => eventsOf(object).includes(event))
    .sort(
      ({ object: left }, { object: right }) =>
        weightOf(left) - weightOf(right) || byName(left.metadata.name, right.metadata.name),
    );
}
