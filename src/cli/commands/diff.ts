import { Command, Option } from "commander";
import type { ObjectChange } from "../../client/changes";
import { describe } from "../../manifest/object";
import { type ConnectionFlags, withClient, withConnectionFlags } from "../connection-flags";
import { diffLines } from "../diff-lines";
import { toMarkdown } from "../markdown";
import { colours, print, printJson } from "../output";
import { Progress } from "../progress";
import { type SetFlags, setFrom, withSetFlags } from "../set-flags";

const PAINTS: Record<string, (text: string) => string> = { "+": colours.green, "-": colours.red, "@": colours.cyan };

export function headingOf({ action, object, reason }: ObjectChange): string {
  return `${action} ${describe(object)}${reason ? `: ${reason}` : ""}`;
}

export const diffCommand = withConnectionFlags(withSetFlags(new Command("diff")))
  .addOption(new Option("--markdown", "print a summary for a pull request").conflicts("json"))
  .description("show what apply would change; exits with 0 if nothing, 1 if something, 2 on an error")
  .action(async (name: string, files: string[], flags: SetFlags & ConnectionFlags & { markdown?: boolean }) => {
    const { set, moreSources } = await setFrom(name, files, flags);
    const onProgress = new Progress(false).report;
    const changes = await withClient(flags, (client, signal) => client.diff(set, { signal, moreSources, onProgress }));
    if (changes.length > 0) process.exitCode = 1;
    if (flags.json) return printJson({ changes });
    if (flags.markdown) return print(toMarkdown([{ name, changes }]));
    for (const change of changes) {
      print(headingOf(change), colours.bold);
      for (const line of diffLines(change)) print(line, PAINTS[line.charAt(0)]);
    }
  });
