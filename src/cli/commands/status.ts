import { Command } from "commander";
import type { SetStatus } from "../../engine";
import { describe } from "../../manifest/object";
import { ManifestsError } from "../../common/problem";
import { type ConnectionFlags, withClient, withConnectionFlags } from "../connection-flags";
import { colours, print, printJson } from "../output";
import { readyIn, watchStatus } from "../watch-status";

const PAINTS = {
  ready: colours.green,
  finished: colours.green,
  waiting: colours.yellow,
  missing: colours.yellow,
  failed: colours.red,
};

function printSet(set: SetStatus): void {
  const { name, namespace, managedBy, state, writer, members } = set;
  const activity = writer
    ? `being written by ${writer}`
    : state === "applied"
      ? "applied"
      : "its last run did not finish";
  print(
    `${namespace}/${name}: ${readyIn(set)} of ${members.length} ready; ${activity}${managedBy === "terraform" ? "; managed by Terraform" : ""}`,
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
    .option("-w, --watch", "print a line whenever a set's readiness changes, until Ctrl-C")
    .option("--json", "print JSON"),
)
  .description("show the sets in a cluster, their members, and what is not ready")
  .action(
    async (
      name: string | undefined,
      flags: ConnectionFlags & { allNamespaces?: boolean; json?: boolean; watch?: boolean },
    ) => {
      const sets = await withClient(flags, async (client, signal) => {
        const look = (): Promise<SetStatus[]> => client.status({ name, allNamespaces: flags.allNamespaces, signal });
        return flags.watch ? watchStatus(look, flags, signal) : look();
      });
      if (!sets) return;
      const hint = flags.allNamespaces ? "" : " Try --all-namespaces.";
      if (name !== undefined && sets.length === 0) throw new ManifestsError(`There is no set named ${name}.${hint}`);
      if (flags.json) printJson({ sets });
      else if (sets.length === 0) print(`There are no sets.${hint}`);
      else sets.forEach(printSet);
    },
  );
