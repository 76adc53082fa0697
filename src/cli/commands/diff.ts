import { Command } from "commander";
import { structuredPatch } from "diff";
import type { ObjectChange } from "../../client/changes";
import { describe, type KubeObject } from "../../manifest/object";
import { toYaml } from "../../manifest/to-yaml";
import { type ConnectionFlags, withClient, withConnectionFlags } from "../connection-flags";
import { colours, print, printJson } from "../output";
import { Progress } from "../progress";
import { type SetFlags, setFrom, withSetFlags } from "../set-flags";

const PAINTS: Record<string, (text: string) => string> = { "+": colours.green, "-": colours.red, "@": colours.cyan };

function linesOf(before: KubeObject | undefined, after: KubeObject | undefined): string[] {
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

export function headingOf({ action, object, reason }: ObjectChange): string {
  return `${action} ${describe(object)}${reason ? `: ${reason}` : ""}`;
}

export const diffCommand = withConnectionFlags(withSetFlags(new Command("diff")))
  .description("show what apply would change; exits with 0 if nothing, 1 if something, 2 on an error")
  .action(async (name: string, files: string[], flags: SetFlags & ConnectionFlags) => {
    const { set, moreSources } = await setFrom(name, files, flags);
    const onProgress = new Progress(false).report;
    const changes = await withClient(flags, (client, signal) => client.diff(set, { signal, moreSources, onProgress }));
    if (changes.length > 0) process.exitCode = 1;
    if (flags.json) return printJson({ changes });
    for (const change of changes) {
      print(headingOf(change), colours.bold);
      for (const line of linesOf(change.before, change.after)) print(line, PAINTS[line.charAt(0)]);
    }
  });
