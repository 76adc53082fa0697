import { structuredPatch } from "diff";
import { type FieldPath, formatPath, isObject, type Json, toJson, valueAt } from "../../common/json";
import { hasPlaceholder } from "../../common/placeholders";
import { abridge, printable } from "../../common/problem";
import type { Patch, Write } from "../../engine";
import { differingPaths } from "../../manifest/differences";
import { describe, isSecret, type KubeObject } from "../../manifest/object";
import { abridged } from "../../stack/entries";
import type { Call } from "../resource";

const LINES_SHOWN = 200;
const WIDTH = 200;
const CONTEXT_CHARACTERS = 60;
const DIFF_MS = 2000;

/** The places that a plan shows only as a size and a digest. */
function abridgedPaths(value: Json | undefined, path: FieldPath = []): FieldPath[] {
  if (value === undefined) return [];
  const key = path.at(-1);
  if (typeof value === "string" || key === "openAPIV3Schema")
    return abridged(value, String(key)) === value ? [] : [path];
  const children = Array.isArray(value) ? [...value.entries()] : isObject(value) ? Object.entries(value) : [];
  return children.flatMap(([step, child]) => abridgedPaths(child, [...path, step]));
}

/** Cuts a long line down to the part around its first difference from another. */
function excerpt(line: string, other: string): string {
  if (line.length <= WIDTH) return line;
  let same = 1;
  while (same < line.length && line[same] === other[same]) same++;
  const start = Math.max(1, same - CONTEXT_CHARACTERS);
  return `${line.charAt(0)}${start > 1 ? "…" : ""}${line.slice(start, start + WIDTH)}…`;
}

function changedLines(before: string, after: string): string[] {
  const patch = structuredPatch("", "", before, after, "", "", { context: 0, timeout: DIFF_MS });
  const lines = (patch?.hunks ?? []).flatMap(({ newStart, lines: all }) => {
    const first = (sign: string): string => all.find((line) => line.startsWith(sign)) ?? "";
    const changed = all.filter((line) => !line.startsWith("\\"));
    return [`@@ line ${newStart}`, ...changed.map((line) => excerpt(line, first(line.startsWith("-") ? "+" : "-")))];
  });
  if (!patch) return ["(rewritten)"];
  return lines.length > LINES_SHOWN
    ? [...lines.slice(0, LINES_SHOWN), `… and ${lines.length - LINES_SHOWN} more lines`]
    : lines;
}

/**
 * What changes inside the long values of an object that exists: a text's changed lines, or a schema's changed fields.
 * @param template Its whole body, with placeholders.
 */
export function longValueChanges(
  call: Call,
  { ref, live, source, diff }: Write | Patch,
  template: KubeObject,
): string[] {
  if (!live || isSecret(ref) || source.lacks) return [];
  const redacted = (text: string): string => call.redactor.text(text);
  const lines = abridgedPaths(template).flatMap((path) => {
    const [before, after] = [valueAt(live, path), valueAt(source.object, path)];
    if (after === undefined || toJson(before) === toJson(after)) return [];
    const heading = redacted(`${describe(ref)} ${formatPath(path)}`);
    if (typeof after !== "string") {
      const fields = [...differingPaths(after, before), ...differingPaths(before, after)].map(formatPath);
      return diff.isEdited || diff.drift.length > 0 ? [`${heading}: ${redacted(abridge([...new Set(fields)]))}`] : [];
    }
    // Where the declaration has a reference, what someone put in its place may be just as sensitive.
    const isHidden = hasPlaceholder(valueAt(template, path)) && !diff.isEdited;
    if (isHidden) return [`${heading}: (changed outside Terraform)`];
    return [`${heading}:`, ...changedLines(redacted(typeof before === "string" ? before : ""), redacted(after))];
  });
  return lines.map(printable);
}
