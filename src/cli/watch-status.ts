import { progressLine, type SetStatus } from "../engine";
import { pause } from "../kube/requester";
import { print, printJson } from "./output";

const LOOK_MS = 2000;

export function readyIn({ members }: SetStatus): number {
  return members.filter(({ state }) => state === "ready" || state === "finished").length;
}

function lineFor(set: SetStatus, name: string): string {
  const holdups = set.members
    .filter(({ state }) => state !== "ready" && state !== "finished")
    .map((member) => (member.state === "missing" ? { ...member, detail: "It does not exist" } : member));
  return progressLine(name, holdups, { ready: readyIn(set), total: set.members.length });
}

/** Prints a set's line whenever that changes, until the signal aborts. */
export async function watchStatus(
  look: () => Promise<SetStatus[]>,
  { json, allNamespaces }: { readonly json?: boolean; readonly allNamespaces?: boolean },
  signal: AbortSignal,
): Promise<void> {
  try {
    for (let shown: Map<string, string> | undefined; ; await pause(LOOK_MS, signal)) {
      const sets = await look();
      const lines = new Map(
        sets.map((set) => {
          const name = allNamespaces ? `${set.namespace}/${set.name}` : set.name;
          return [name, lineFor(set, name)];
        }),
      );
      const news = [
        ...(!shown && sets.length === 0 ? ["There is no set yet."] : []),
        ...[...lines].flatMap(([name, line]) => (shown?.get(name) === line ? [] : [line])),
        ...[...(shown?.keys() ?? [])].flatMap((name) => (lines.has(name) ? [] : [`${name}: deleted`])),
      ];
      if (!json) for (const line of news) print(line);
      else if (news.length > 0) printJson({ sets });
      shown = lines;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
