import { type FieldPath, formatPath, isObject, type Json } from "../common/json";
import { CRD } from "./kinds";
import { describe, groupKindOf, type Manifest, refOf } from "./object";
import { takesOnlyText } from "../common/placeholders";
import type { Problem } from "../common/problem";
import { suggestion } from "../common/shape";

export type VariableValue = string | number | boolean;

const VARIABLE = /\$\{([^${}]+)\}/g;

/** Replaces `${NAME}` for the given names, and keeps track of which were used. */
export class Variables {
  private readonly values: ReadonlyMap<string, VariableValue>;
  private readonly seen = new Set<string>();

  constructor(values: Readonly<Record<string, VariableValue>> = {}) {
    this.values = new Map(Object.entries(values));
  }

  /** A string that is nothing but one variable takes that variable's type, where Kubernetes allows it. */
  substitute(text: string, kind: unknown, path: FieldPath, isKey: boolean): VariableValue {
    if (this.values.size === 0 || !text.includes("${")) return text;
    const replaced = text.replace(VARIABLE, (whole, name: string) => {
      this.seen.add(name);
      return String(this.values.get(name) ?? whole);
    });
    const isWhole = !isKey && text.startsWith("${") && text.endsWith("}") && !takesOnlyText(kind, path);
    return (isWhole ? this.values.get(text.slice(2, -1)) : undefined) ?? replaced;
  }

  unused(): Problem[] {
    const candidates = [...this.seen].filter((name) => !this.values.has(name));
    return [...this.values.keys()]
      .filter((name) => !this.seen.has(name))
      .map((name) => ({
        message: `variables.${name} is not used: no manifest holds \${${name}}.${suggestion(name, candidates) || " Remove it."}`,
      }));
  }
}

/** Fields that hold files, scripts or queries, where `${NAME}` is usually meant for another program. */
const FOREIGN_TEXT = new Set(["data", "stringData", "command", "args", "script", "description"]);

export function forgottenVariables(manifest: Manifest): Problem[] {
  if (groupKindOf(manifest.object) === CRD) return [];
  const problems: Problem[] = [];
  const visit = (value: Json | undefined, path: FieldPath): void => {
    if (Array.isArray(value)) value.forEach((item, index) => visit(item, [...path, index]));
    else if (isObject(value)) {
      for (const key in value) if (!FOREIGN_TEXT.has(key)) visit(value[key], [...path, key]);
    } else if (typeof value === "string") {
      const name = /\$\{([A-Z][A-Z\d_]*)\}/.exec(value)?.[1];
      if (name === undefined) return;
      problems.push({
        where: manifest.locate(path),
        object: describe(refOf(manifest.object)),
        message: `${formatPath(path)} still holds \${${name}}. If it should be replaced, add ${name} to variables.`,
      });
    }
  };
  visit(manifest.object, []);
  return problems;
}
