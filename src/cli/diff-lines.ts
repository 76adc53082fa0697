import { structuredPatch } from "diff";
import type { ObjectChange } from "../client/changes";
import { toYaml } from "../manifest/to-yaml";

/** A change as the lines of a unified diff. */
export function diffLines({ before, after }: ObjectChange): string[] {
  const [old, current] = [before, after].map((object) => (object ? toYaml(object) : "")) as [string, string];
  // Comparing a large object with nothing would take quadratic time to find the obvious.
  if (!old || !current)
    return (old + current)
      .split("\n")
      .slice(0, -1)
      .map((line) => (old ? "-" : "+") + line);
  return structuredPatch("", "", old, current).hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
}
