import { childOf, type FieldPath, isObject, type Json, valueAt } from "../common/json";
import { ManifestsError } from "../common/problem";

// General JSONPath libraries read neither kubectl's `a\.b` escape nor its filters without evaluating code.

type Step =
  | { readonly type: "field"; readonly name: string }
  | { readonly type: "index"; readonly index: number }
  | { readonly type: "all" }
  | { readonly type: "filter"; readonly steps: readonly Step[]; readonly equal: boolean; readonly value: string };

const QUOTED = String.raw`"[^"]*"|'[^']*'`;
const STEP = new RegExp(
  [
    String.raw`(?<all>\.\*|\[\*\])`,
    String.raw`\.(?<field>(?:\\.|[^.[\]{}\s\\])+)`,
    String.raw`\[(?<index>-?\d+)\]`,
    String.raw`\[(?<quoted>${QUOTED})\]`,
    String.raw`\[\?\(\s*@(?<inner>[^=!\s]*)\s*(?<operator>[=!]=)\s*(?<value>${QUOTED}|[\w.-]+)\s*\)\]`,
  ].join("|"),
  "y",
);

export function parsePath(path: string): Step[] {
  const bare = path
    .trim()
    .replace(/^\{(.*)\}$/s, "$1")
    .replace(/^\$/, "");
  const text = /^[.[]/.test(bare) ? bare : `.${bare}`;
  const steps: Step[] = [];
  for (let offset = 0; offset < text.length;) {
    STEP.lastIndex = offset;
    const match = STEP.exec(text);
    if (!match?.groups) {
      throw new ManifestsError(
        `is not a path that can be read at "${text.slice(offset)}". Write it as for kubectl, such as .status.conditions[?(@.type=="Ready")].status`,
      );
    }
    offset += match[0].length;
    steps.push(stepOf(match.groups));
  }
  return steps;
}

function stepOf({ all, field, index, quoted, inner, operator, value = "" }: Record<string, string | undefined>): Step {
  if (all) return { type: "all" };
  if (index) return { type: "index", index: Number(index) };
  const name = field ?? quoted?.slice(1, -1);
  if (name !== undefined) return { type: "field", name: name.replace(/\\(.)/g, "$1") };
  const steps = inner ? parsePath(inner) : [];
  return { type: "filter", steps, equal: operator === "==", value: value.replace(/^(["'])(.*)\1$/s, "$2") };
}

function follow(root: Json | undefined, steps: readonly Step[]): FieldPath[] {
  return steps.reduce<FieldPath[]>(
    (paths, step) => paths.flatMap((path) => choices(valueAt(root, path), step).map((key) => [...path, key])),
    [[]],
  );
}

function choices(value: Json | undefined, step: Step): (string | number)[] {
  if (step.type === "field") return isObject(value) && childOf(value, step.name) !== undefined ? [step.name] : [];
  if (!Array.isArray(value)) return step.type === "all" && isObject(value) ? Object.keys(value) : [];
  const indexes = [...value.keys()];
  if (step.type === "all") return indexes;
  if (step.type === "index") return indexes.filter((index) => index === indexes.at(step.index));
  return indexes.filter((index) =>
    follow(value[index], step.steps).some(
      (path) => (String(valueAt(value[index], path)) === step.value) === step.equal,
    ),
  );
}

/** The places in `root` that a kubectl JSONPath leads to. */
export function findPaths(root: Json | undefined, path: string): FieldPath[] {
  return follow(root, parsePath(path));
}

export function findValues(root: Json | undefined, path: string): Json[] {
  return findPaths(root, path).map((found) => valueAt(root, found) ?? null);
}
