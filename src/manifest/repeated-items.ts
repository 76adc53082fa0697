import {
  childOf,
  type FieldPath,
  formatPath,
  isWithin,
  type Json,
  listAt,
  stringAt,
  toJson,
  withValueAt,
} from "../common/json";
import type { Findings } from "../common/problem";
import { findPaths } from "./jsonpath";
import { isBuiltIn } from "./kinds";
import { describe, type KubeObject, type Manifest, refOf } from "./object";

// A plain create lets a few lists of a Pod repeat a key, and server-side apply refuses the whole object for it.

interface KeyedList {
  readonly path: string;
  keyOf(item: Json): Json | undefined;
  /** What to do about two items that differ. Without it, the last one wins. */
  readonly advice?: string;
}

const nameOf = (item: Json): Json | undefined => childOf(item, "name");
const LISTS: readonly KeyedList[] = [
  ...["containers", "initContainers"].flatMap((containers) => [
    { path: `.${containers}[*].env`, keyOf: nameOf },
    {
      path: `.${containers}[*].ports`,
      keyOf: (port: Json) => `${toJson(childOf(port, "containerPort"))}/${stringAt(port, ["protocol"]) ?? "TCP"}`,
      advice: "Keep one of the two, and point whatever uses the other's name at it.",
    },
  ]),
  { path: ".imagePullSecrets", keyOf: nameOf },
  { path: ".hostAliases", keyOf: (alias) => childOf(alias, "ip"), advice: "List all its hostnames in one item." },
];

function podSpecOf({ kind }: KubeObject): string {
  const specs: Record<string, string> = {
    Pod: ".spec",
    PodTemplate: ".template.spec",
    CronJob: ".spec.jobTemplate.spec.template.spec",
  };
  return specs[kind] ?? ".spec.template.spec";
}

/** Leaves each key once in the lists of a Pod, or reports that it cannot. */
export function withoutRepeatedItems(manifest: Manifest, findings: Findings): Manifest {
  const { object } = manifest;
  if (!isBuiltIn(object.apiVersion)) return manifest;
  return LISTS.flatMap((list) =>
    findPaths(object, podSpecOf(object) + list.path).map((path) => ({ list, path })),
  ).reduce((result, { list, path }) => withDistinctKeys(result, list, path, findings), manifest);
}

function withDistinctKeys(manifest: Manifest, list: KeyedList, path: FieldPath, findings: Findings): Manifest {
  const { object, locate } = manifest;
  const items = [...listAt(object, path)];
  const keys = items.map((item) => list.keyOf(item));
  const kept = [...keys.keys()].filter((index) => keys[index] === undefined || keys.lastIndexOf(keys[index]) === index);
  if (kept.length === items.length) return manifest;

  keys.forEach((key, index) => {
    const next = key === undefined ? -1 : keys.indexOf(key, index + 1);
    if (next < 0) return;
    const report = (level: keyof Findings, advice: string): void => {
      const message = `${formatPath(path)} lists ${String(key)} twice, here and at ${locate([...path, index])}. ${advice}`;
      findings[level].push({ where: locate([...path, next]), object: describe(refOf(object)), message });
    };
    const differs = toJson(items[index]) !== toJson(items[next]);
    if (!expandUses(items, index, next)) report("errors", `$(${String(key)}) uses the first, so rename that one.`);
    else if (differs && list.advice) report("errors", list.advice);
    else report("warnings", "The last one counts. Remove the other.");
  });
  const original = (field: FieldPath): FieldPath =>
    isWithin(field, path)
      ? field.map((step, depth) => (depth === path.length ? (kept[Number(step)] ?? step) : step))
      : field;
  return {
    ...manifest,
    object: withValueAt(
      object,
      path,
      items.filter((_item, index) => kept.includes(index)),
    ),
    locate: (field) => locate(field && original(field)),
  };
}

/** Writes a variable's value into those that use it before it is set again. False if only the kubelet knows that value. */
function expandUses(variables: Json[], index: number, next: number): boolean {
  const use = `$(${stringAt(variables[index], ["name"])})`;
  for (let at = index + 1; at <= next; at++) {
    const value = stringAt(variables[at], ["value"]);
    // `$$` escapes a reference.
    const pieces = value?.split("$$") ?? [];
    if (!pieces.some((piece) => piece.includes(use))) continue;
    if (childOf(variables[index], "valueFrom")) return false;
    const expanded = pieces.map((piece) => piece.split(use).join(stringAt(variables[index], ["value"]) ?? ""));
    variables[at] = withValueAt(variables[at] ?? null, ["value"], expanded.join("$$"));
  }
  return true;
}
