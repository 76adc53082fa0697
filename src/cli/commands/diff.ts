import { Command, Option } from "commander";
import type { ObjectChange } from "../../client/changes";
import { ManifestsError } from "../../common/problem";
import { describe } from "../../manifest/object";
import { type ConnectionFlags, withClient, withConnectionFlags } from "../connection-flags";
import { diffLines } from "../diff-lines";
import { type SetChanges, toMarkdown } from "../markdown";
import { colours, print, printJson } from "../output";
import { Progress } from "../progress";
import { type SetFlags, setFrom, withSetFlags } from "../set-flags";
import { diffStack } from "../stack-diff";

type DiffFlags = SetFlags & ConnectionFlags & { readonly markdown?: boolean };

const PAINTS: Record<string, (text: string) => string> = { "+": colours.green, "-": colours.red, "@": colours.cyan };

export function headingOf({ action, object, reason }: ObjectChange): string {
  return `${action} ${describe(object)}${reason ? `: ${reason}` : ""}`;
}

async function diffFiles(name: string | undefined, files: string[], flags: DiffFlags): Promise<SetChanges> {
  if (name === undefined)
    throw new ManifestsError("Give a set's name and its files, or a synthesized stack with --stack.");
  const { set, moreSources } = await setFrom(name, files, flags);
  const onProgress = new Progress(false).report;
  return {
    name,
    changes: await withClient(flags, (client, signal) => client.diff(set, { signal, moreSources, onProgress })),
  };
}

function refuseSetFlags(command: Command): void {
  const given = withSetFlags(new Command()).options.filter(
    (option) => option.long !== "--json" && command.getOptionValueSource(option.attributeName()) === "cli",
  );
  if (given.length > 0)
    throw new ManifestsError(
      `${given.map(({ long }) => long).join(", ")} is for files. A stack's sets have their options in its code.`,
    );
}

export const diffCommand = withConnectionFlags(withSetFlags(new Command("diff"), "[set]"))
  .addOption(new Option("--markdown", "print a summary for a pull request").conflicts("json"))
  .description(
    "show what apply would change, for some files or for a whole --stack; exits with 0 if nothing, 1 if something, 2 on an error",
  )
  .action(async (name: string | undefined, files: string[], flags: DiffFlags, command: Command) => {
    const folder = files.length === 0 && !flags.kustomize ? flags.stack : undefined;
    if (folder !== undefined) refuseSetFlags(command);
    const sets = folder === undefined ? [await diffFiles(name, files, flags)] : await diffStack(folder, name, flags);
    if (sets.some(({ changes }) => changes.length > 0)) process.exitCode = 1;
    if (flags.json)
      return printJson({ changes: sets.flatMap((set) => set.changes.map((change) => ({ set: set.name, ...change }))) });
    if (flags.markdown) return print(toMarkdown(sets));
    for (const set of sets) {
      if (folder !== undefined && set.changes.length > 0) print(`# ${set.name}`, colours.cyan);
      for (const change of set.changes) {
        print(headingOf(change), colours.bold);
        for (const line of diffLines(change)) print(line, PAINTS[line.charAt(0)]);
      }
    }
  });
