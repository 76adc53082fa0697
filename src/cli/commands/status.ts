import { Command } from "commander";
import type { SetStatus } from "../../engine";
import { describe } from "../../manifest/object";
import { ManifestsError } from "../../common/problem";
import { type ConnectionFlags, withClient, withConnectionFlags } from "../connection-flags";
import { colours, print, printJson } from "../output";

const PAINTS = {
  ready: colours.green,
  finished: colours.green,
  waiting: colours.yellow,
  missing: colours.yellow,
  failed: colours.red,
};

function printSet({ name, namespace, managedBy, state, writer, members }: SetStatus): void {
  const ready = members.filter((member) => member.state === "ready" || member.state === "finished").length;
  const activity = writer
    ? `being written by ${writer}`
    : state === "applied"
      ? "applied"
      : "its last run did not finish";
  print(
    `${namespace}/${name}: ${ready} of ${members.length} ready; ${activity}${managedBy === "terraform" ? "; managed by Terraform" : ""}`,
    colours.bold,
  );
  for (const member of members) {
    print(
      `  ${member.state.padEnd(8)} ${describe(member.object)}${member.detail ? `: ${member.detail}` : ""}`,
      PAINTS[member.state],
    );
  }
}

export const statusCommand = withConnectionFlags(
  new Command("status")
    .argument("[set]", "a set's name (default: all)")
    .option("-A, --all-namespaces", "also find sets whose bookkeeping is in other namespaces")
    .option("--json", "print JSON"),
)
  .description("show the sets in a cluster, their members, and what is not ready")
  .action(async (name: string | undefined, flags: ConnectionFlags & { allNamespaces?: boolean; json?: boolean }) => {
    const sets = await withClient(flags, (client, signal) =>
      client.status({ name, allNamespaces: flags.allNamespaces, signal }),
    );
    const hint = flags.allNamespaces ? "" : " Try --all-namespaces.";
    if (name !== undefined && sets.length === 0) throw new ManifestsError(`There is no set named ${name}.${hint}`);
    if (flags.json) printJson({ sets });
    else if (sets.length === 0) print(`There are no sets.${hint}`);
    else sets.forEach(printSet);
  });
