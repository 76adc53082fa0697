import { closest, distance } from "fastest-levenshtein";
import * as v from "valibot";
import { formatPath, isObject } from "./json";
import { hasPlaceholder } from "./placeholders";
import type { Problem } from "./problem";
import { DNS_LABEL, type TextFormat } from "./text-format";

const NOT_A_LIST = "must be an object, but is a list.";

/** ` Did you mean "host"?`, or nothing if no candidate is close. */
export function suggestion(name: string, candidates: readonly string[]): string {
  if (candidates.length === 0) return "";
  const fold = (text: string): string => text.toLowerCase().replace(/[-_]/g, "");
  const folded = candidates.map(fold);
  const best = closest(fold(name), folded);
  if (distance(fold(name), best) > Math.max(2, name.length / 3)) return "";
  return ` Did you mean "${candidates[folded.indexOf(best)]}"?`;
}

/** A string with something in it. */
export const text = v.pipe(
  v.string(),
  v.check((value) => value.trim() !== "", "is empty. Give it a value; if it comes from a variable, set that."),
);

/** A map with any names. On its own, valibot's record would take a list too. */
export function mapOf(values: v.GenericSchema): v.GenericSchema {
  return v.lazy((input) => (Array.isArray(input) ? v.never(NOT_A_LIST) : v.record(v.string(), values)));
}

export const textMap = mapOf(v.string());

export function formatted({ pattern, advice }: TextFormat): v.GenericSchema<string> {
  const fits = (value: string): boolean => value.trim() === "" || hasPlaceholder(value) || pattern.test(value);
  return v.pipe(text, v.check(fits, `is not valid. ${advice}`));
}

export const namespaceName = formatted(DNS_LABEL);

/** An object of options, in which every unknown name is an error. */
export function options<Entries extends v.ObjectEntries>(
  entries: Entries,
): v.GenericSchema<unknown, v.InferOutput<v.ObjectSchema<Entries, undefined>>> {
  const names = Object.keys(entries);
  const refusal = (name: string): [string, v.GenericSchema] => [
    name,
    v.never(`is not an option.${suggestion(name, names) || ` The options are ${names.join(", ")}.`}`),
  ];
  const schema = v.lazy((input) => {
    if (Array.isArray(input)) return v.never(NOT_A_LIST);
    const unknown = Object.keys(isObject(input) ? input : {}).filter((name) => !names.includes(name));
    return v.object({ ...entries, ...Object.fromEntries(unknown.map(refusal)) });
  });
  return schema as v.GenericSchema<unknown, v.InferOutput<v.ObjectSchema<Entries, undefined>>>;
}

function typeName(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "a list";
  return isObject(value) ? "an object" : `a ${typeof value}`;
}

/** Checks options that may come from plain JavaScript. It never echoes a value, which could be a credential. */
export function checkShape(schema: v.GenericSchema, input: unknown): Problem[] {
  const { issues = [] } = v.safeParse(schema, input, { message: explain });
  return issues
    .flatMap((issue) => leavesOf(issue, []))
    .map(({ path, message }) => ({
      message: `${formatPath(path) || "The options argument"} ${message}`,
    }));
}

function explain({ expected, input }: v.BaseIssue<unknown>): string {
  if (input === undefined) return "is missing or undefined. Give it a value; if it comes from a variable, set that.";
  const wanted = (expected ?? "something else")
    .replace(/[()]/g, "")
    .replace(/\b(string|number|boolean)\b/g, "a $1")
    .replace("Array", "a list")
    .replace("Object", "an object")
    .replace("Function", "a function")
    .replaceAll(" | ", " or ");
  return wanted.includes('"') ? `must be ${wanted}.` : `must be ${wanted}, but is ${typeName(input)}.`;
}

/** A union fails as a whole; the branch that got past the type has the useful message. */
function leavesOf(
  issue: v.BaseIssue<unknown>,
  parent: (string | number)[],
): { path: (string | number)[]; message: string }[] {
  const path = [...parent, ...(issue.path ?? []).map(({ key }) => key as string | number)];
  const deeper = issue.issues?.filter((inner) => inner.path) ?? [];
  return deeper.length > 0 ? deeper.flatMap((inner) => leavesOf(inner, path)) : [{ path, message: issue.message }];
}
