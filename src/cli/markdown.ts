import type { ObjectChange } from "../client/changes";
import { unicodeEscape } from "../common/json";
import { printable } from "../common/problem";
import { describe } from "../manifest/object";
import { diffLines } from "./diff-lines";

export interface SetChanges {
  readonly name: string;
  readonly changes: readonly ObjectChange[];
}

/** A comment on GitHub holds 65,536 characters. The rest is for the headings, and for what the user adds. */
const ROOM = 60_000;
/** What loses something comes first, and is the last to be left out. */
const ORDER: readonly ObjectChange["action"][] = [
  "delete",
  "replace",
  "release",
  "keep",
  "update",
  "patch",
  "create",
  "run",
];

/** Backticks that nothing in the text can close. */
function fenceFor(text: string, shortest: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length + 1), shortest));
}

/** In a code span, nothing becomes a link, a mention or HTML. */
function code(text: string): string {
  const fence = fenceFor(text, 1);
  const padding = fence.length > 1 ? " " : "";
  return `${fence}${padding}${printable(text).replaceAll("\n", unicodeEscape)}${padding}${fence}`;
}

function itemFor({ action, object, reason }: ObjectChange): string {
  const verb = action === "delete" || action === "replace" ? `**${action}**` : action;
  return `- ${verb} ${code(describe(object))}${reason ? `: ${code(reason)}` : ""}\n`;
}

function detailsFor(change: ObjectChange): string {
  const diff = printable(diffLines(change).join("\n"));
  const fence = fenceFor(diff, 3);
  return diff && `${code(describe(change.object))}\n\n${fence}diff\n${diff}\n${fence}\n\n`;
}

/** A summary for a pull request: for each set, the list of changes, and their diffs folded away. */
export function toMarkdown(sets: readonly SetChanges[]): string {
  const all = ORDER.flatMap((action) =>
    sets.flatMap(({ changes }) => changes.filter((each) => each.action === action)),
  );
  let room = ROOM;
  const thoseThatFit = (render: (change: ObjectChange) => string): Map<ObjectChange, string> => {
    const texts = new Map<ObjectChange, string>();
    for (const change of all) {
      const text = render(change);
      if (text.length > room) continue;
      room -= text.length;
      texts.set(change, text);
    }
    return texts;
  };
  const [items, details] = [thoseThatFit(itemFor), thoseThatFit(detailsFor)];

  const sections = sets.map(({ name, changes }) => {
    const own = changes.toSorted((left, right) => ORDER.indexOf(left.action) - ORDER.indexOf(right.action));
    const counts = ORDER.flatMap((action) => {
      const { length } = own.filter((each) => each.action === action);
      return length > 0 ? [`${length} to ${action}`] : [];
    });
    const diffs = own.map((change) => details.get(change) ?? "").join("");
    const omitted = own.filter((change) => !items.has(change) || !details.has(change)).length;
    return [
      `### ${code(name)}: ${counts.join(", ") || "no changes"}\n`,
      own.map((change) => items.get(change) ?? "").join(""),
      diffs && `<details><summary>Diff</summary>\n\n${diffs}</details>\n`,
      omitted > 0 &&
        `There was no room to show ${omitted} of these in full. Run \`diff\` without \`--markdown\` for all.\n`,
    ];
  });
  return sections.flat().filter(Boolean).join("\n").trimEnd();
}
