import { abridge } from "../../common/problem";
import { describe } from "../../manifest/object";
import type { Plan } from "./plan";
import { isWrite } from "./steps";

/** What a plan has found, and leaves as it is. */
export function noticesOf({ steps, settled }: Plan): { summary: string; detail: string }[] {
  const lines = [...steps.filter(isWrite), ...settled].flatMap(({ ref, handAddedKeys = [] }) =>
    handAddedKeys.length > 0 ? [`- ${describe(ref)}: ${abridge(handAddedKeys)}`] : [],
  );
  const advice = "Each may be the only copy, so it stays. Declare it, name it in ignoreFields, or delete it by hand.";
  return lines.length > 0
    ? [{ summary: "Secrets have keys that were added by hand", detail: [...lines, advice].join("\n") }]
    : [];
}
