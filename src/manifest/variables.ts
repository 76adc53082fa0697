import { childOf, type FieldPath, formatPath, isObject, type Json, stringAt } from "../common/json";
import type { Document } from "./documents";
import { CRD } from "./kinds";
import { describe, groupKindOf, type Manifest, refOf } from "./object";
import { builtInSchemaOf, dereference, fieldSchema } from "./schema/built-in";
import { takesOnlyText } from "../common/placeholders";
import type { Problem } from "../common/problem";
import { suggestion } from "../common/shape";

type Scalar = string | number | boolean;
export type VariableValue = Scalar | UntypedValue;

/** A value from a command line or the environment, where `3` may mean a number or text. The field that gets it decides. */
export class UntypedValue {
  constructor(private readonly text: string) {}

  toString(): string {
    return this.text;
  }

  /** In a kind with no known schema, the quotes around the variable decide, as they would after `envsubst`. */
  at(document: Document, path: FieldPath): Scalar {
    const [apiVersion = "", kind = ""] = ["apiVersion", "kind"].map((field) => stringAt(document.value, [field]));
    const schema = path.reduce((parent, step) => {
      const known = dereference(parent ?? {});
      return typeof step === "number" ? known.items : fieldSchema(known, step);
    }, builtInSchemaOf({ apiVersion, kind }));
    const isText = schema ? dereference(schema).type === "string" : document.isQuoted?.(path);
    // Only a spelling that loses nothing: 1.10 and 007 stay text.
    const typed = [true, false, Number(this.text) || 0].find((value) => String(value) === this.text);
    return isText || typed === undefined || Math.abs(Number(typed)) > Number.MAX_SAFE_INTEGER ? this.text : typed;
  }
}

const VARIABLE = /\$\{([^${}]+)\}/g;

/** Replaces `${NAME}` for the given names, and keeps track of which were used. */
export class Variables {
  private readonly values: ReadonlyMap<string, VariableValue>;
  private readonly seen = new Set<string>();

  constructor(values: Readonly<Record<string, VariableValue>> = {}) {
    this.values = new Map(Object.entries(values));
  }

  /** A string that is nothing but one variable takes that variable's type, where Kubernetes allows it. */
  substitute(text: string, document: Document, path: FieldPath, isKey: boolean): Scalar {
    if (this.values.size === 0 || !text.includes("${")) return text;
    const replaced = text.replace(VARIABLE, (whole, name: string) => {
      this.seen.add(name);
      return String(this.values.get(name) ?? whole);
    });
    const isWhole =
      !isKey && text.startsWith("${") && text.endsWith("}") && !takesOnlyText(childOf(document.value, "kind"), path);
    const whole = isWhole ? this.values.get(text.slice(2, -1)) : undefined;
    return whole instanceof UntypedValue ? whole.at(document, path) : (whole ?? replaced);
  }

  /** Those that some text holds. They count as used. */
  mentionedIn(texts: readonly (string | Buffer)[]): [string, VariableValue][] {
    const mentioned = [...this.values].filter(([name]) => texts.some((text) => text.includes(`\${${name}}`)));
    for (const [name] of mentioned) this.seen.add(name);
    return mentioned;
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
