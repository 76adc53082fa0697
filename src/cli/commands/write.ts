import { createInterface } from "node:readline/promises";
import { Command } from "commander";
import type { ObjectChange } from "../../client/changes";
import type { Client, WriteOptions } from "../../client/client";
import { describe } from "../../manifest/object";
import { abridge, ManifestsError } from "../../common/problem";
import { type ConnectionFlags, withClient, withConnectionFlags } from "../connection-flags";
import { colours, counted, print, printJson } from "../output";
import { Progress } from "../progress";
import { type SetFlags, setFrom, withRemovalFlags, withSetFlags } from "../set-flags";
import { headingOf } from "./diff";

type WriteFlags = SetFlags & ConnectionFlags & { readonly yes?: boolean; readonly force?: boolean };

function withWriteFlags(command: Command): Command {
  return withConnectionFlags(
    command
      .option("-y, --yes", "delete without asking")
      .option("--force", "write the set even though Terraform manages it"),
  );
}

async function confirmDeletions(changes: readonly ObjectChange[], signal: AbortSignal): Promise<boolean> {
  const deletions = changes.filter(({ action }) => action === "delete" || action === "replace");
  if (deletions.length === 0) return true;
  if (!process.stdin.isTTY) {
    throw new ManifestsError(
      `This would delete ${abridge(deletions.map(({ object }) => describe(object)))}. There is no terminal to ask at, so pass --yes.`,
    );
  }
  for (const deletion of deletions) print(headingOf(deletion), colours.red, process.stderr);
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close the prompt, and mean no.
  const closed = new Promise<string>((resolve) => prompt.once("close", () => resolve("")));
  const question = prompt.question(`Delete ${counted(deletions.length, "object")}? [y/N] `, { signal }).catch(() => "");
  const answer = await Promise.race([question, closed]);
  prompt.close();
  return /^y(es)?$/i.test(answer.trim());
}

async function write(
  flags: WriteFlags,
  work: (client: Client, options: WriteOptions) => Promise<ObjectChange[]>,
): Promise<void> {
  const progress = new Progress(flags.json ?? false);
  const changes = await withClient(flags, (client, signal) =>
    work(client, {
      signal,
      force: flags.force,
      onProgress: progress.report,
      confirm: flags.yes ? undefined : (all) => confirmDeletions(all, signal),
    }),
  ).finally(() => progress.stop());
  if (flags.json) printJson({ type: "done", changes });
  else print(changes.length > 0 ? `Done: ${counted(changes.length, "change")}.` : "Nothing to change.", colours.bold);
}

export const applyCommand = withWriteFlags(withSetFlags(new Command("apply")))
  .description("make the cluster match a set, and prune what has left it")
  .action(async (name: string, files: string[], flags: WriteFlags) => {
    const { set, moreSources } = await setFrom(name, files, flags);
    await write(flags, (client, options) => client.apply(set, { ...options, moreSources }));
  });

export const deleteCommand = withWriteFlags(
  withRemovalFlags(new Command("delete").argument("<set>", "the set's name").option("--json", "print JSON")),
)
  .description("delete a set and its objects")
  .action(async (name: string, flags: WriteFlags) => {
    const { timeout, retain, forceDestroy } = flags;
    await write(flags, (client, options) => client.delete({ name, timeout, retain, forceDestroy }, options));
  });
