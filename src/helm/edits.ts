import {
  childOf,
  type FieldPath,
  formatPath,
  isCollection,
  type Json,
  stringAt,
  toJson,
  valueAt,
  withValueAt,
} from "../common/json";
import { takesOnlyText } from "../common/placeholders";
import { type Problem, refuseIfAny } from "../common/problem";
import type { Field } from "../manifest/differences";
import { UNKNOWN_TEXT } from "./chart";
import { isLeftToHelm } from "./hooks";
import type { Rendered } from "./output";

/** What `transform` did to one object of the preview. A function only runs at synth, so this stands in for it later. */
export interface Edit {
  readonly template: string;
  readonly kind?: string;
  readonly name?: string;
  /** What it looked at, or changed. Given the same there, it would do the same. */
  readonly saw: readonly Field[];
  /** The maps and lists that it looked into. */
  readonly entered: readonly FieldPath[];
  /** Null if it dropped the object. */
  readonly changes: readonly Field[] | null;
  /** Other objects that it gave, in a List. */
  readonly added: readonly Json[];
}

const ADVICE = "Give the chart the cluster's kubeVersion and apiVersions, or make this change through values.";

/** Does to a rendering what `transform` did to the preview, and refuses where the function might have done otherwise. */
export function applyEdits(documents: readonly Rendered[], edits: readonly Edit[]): Rendered[] {
  const problems: Problem[] = [];
  const names = new Set(documents.map(({ value }) => toJson([childOf(value, "kind"), nameOf(value)])));
  const edited = documents.flatMap((document) => {
    const { value, template, locate } = document;
    if (isLeftToHelm(value)) return [document];
    const ofKind = edits.filter((edit) => edit.template === template && edit.kind === childOf(value, "kind"));
    const named = ofKind.filter(({ name }) => name === nameOf(value));
    // A name may hold the revision, or something random.
    const candidates = named.length > 0 ? named : ofKind.filter(({ kind, name }) => !names.has(toJson([kind, name])));
    const edit = candidates.find((each) => !firstMismatch(each, value));
    if (edit) return carriedOver(edit, value).map((result) => ({ ...document, value: result }));
    const path = candidates[0] && firstMismatch(candidates[0], value);
    const cause = path
      ? `transform depends on ${formatPath(path)}, whose value it could not see at synth.`
      : "transform has not seen this object, which the chart did not give at synth.";
    const object = `${stringAt(value, ["kind"])} ${nameOf(value)}`;
    problems.push({ where: locate(path), object, message: `${cause} ${ADVICE}` });
    return [];
  });
  refuseIfAny(problems);
  return edited;
}

function nameOf(object: Json): string | undefined {
  return stringAt(object, ["metadata", "name"]);
}

function firstMismatch({ saw, entered, changes }: Edit, object: Json): FieldPath | undefined {
  return (
    entered.find((path) => !isCollection(valueAt(object, path))) ??
    saw.find(({ path, value }) => !isAlike(value, valueAt(object, path)))?.path ??
    changes?.find(({ value }) => toJson(value).includes(UNKNOWN_TEXT))?.path
  );
}

/** A reference does not tell its type at synth, so 3 and "3" are alike. */
function isAlike(seen: Json | undefined, actual: Json | undefined): boolean {
  if (!isCollection(seen) || !isCollection(actual)) return String(seen) === String(actual);
  return Object.keys({ ...seen, ...actual }).every((key) => isAlike(childOf(seen, key), childOf(actual, key)));
}

function carriedOver({ changes, added }: Edit, object: Json): Json[] {
  const kind = childOf(object, "kind");
  const edited = changes?.reduce((result, { path, value }) => {
    const isText = takesOnlyText(kind, path) && (typeof value === "number" || typeof value === "boolean");
    return withValueAt(result, path, isText ? String(value) : value);
  }, object);
  return edited === undefined ? [...added] : [edited, ...added];
}
