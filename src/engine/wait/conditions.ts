import { childOf, type Json, listAt, stringAt } from "../../common/json";
import type { KubeObject } from "../../manifest/object";

export interface Condition {
  readonly type: string;
  readonly status: string | undefined;
  readonly reason: string | undefined;
  /** Whether it speaks of an earlier version of the object. */
  readonly isStale: boolean;
  readonly text: string;
  /** As the object has it. */
  readonly source: Json;
}

/** Some controllers append a condition instead of replacing it. The latest counts: by its time, or else the last. */
export function conditionOf(object: KubeObject, type: string): Condition | undefined {
  const timeOf = (each: Json): number =>
    Date.parse(stringAt(each, ["lastUpdateTime"]) ?? stringAt(each, ["lastTransitionTime"]) ?? "");
  const source = listAt(object, ["status", "conditions"])
    .filter((each) => stringAt(each, ["type"])?.toLowerCase() === type.toLowerCase())
    .reduce<Json>((latest, each) => (timeOf(each) < timeOf(latest) ? latest : each), null);
  if (!source) return undefined;
  const [status, reason, message] = ["status", "reason", "message"].map((field) => stringAt(source, [field]));
  const text = `${type}=${status}${reason ? ` (${reason})` : ""}${message ? `: ${message}` : ""}`;
  return { type, status, reason, text, source, isStale: isBehind(object, childOf(source, "observedGeneration")) };
}

export function isBehind(object: KubeObject, observed: Json | undefined): boolean {
  return typeof observed === "number" && observed < Number(object.metadata.generation);
}
