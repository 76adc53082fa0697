import { type FieldPath, isObject, type Json, toJson } from "./json";
import { ManifestsError } from "./problem";

// A value that only Terraform knows stands in a manifest as ⟦name⟧. The empty ⟦⟧ stands for a literal ⟦.
const PLACEHOLDERS = /⟦([^⟦⟧]*)⟧/g;
const WHOLE_PLACEHOLDER = /^⟦([^⟦⟧]+)⟧$/;

export function placeholder(name: string): string {
  return `⟦${name}⟧`;
}

export function escapeLiteral(text: string): string {
  return text.replaceAll("⟦", "⟦⟧");
}

/** Whether a value is a string that is not known yet, in whole or in part. No check may judge such a value. */
export function hasPlaceholder(value: unknown): boolean {
  return typeof value === "string" && /⟦[^⟦⟧]+⟧/.test(value);
}

/** Whether a value is nothing but a placeholder, so that even its type is not known yet. */
export function isWholePlaceholder(value: unknown): value is string {
  return typeof value === "string" && WHOLE_PLACEHOLDER.test(value);
}

export function placeholdersIn(text: string): string[] {
  return [...text.matchAll(PLACEHOLDERS)].flatMap(([, name]) => (name ? [name] : []));
}

const STRING_COLLECTIONS = new Set(["labels", "annotations", "matchLabels", "nodeSelector", "args", "command"]);

/** Whether Kubernetes takes only text at this path, so that a number or boolean put there is meant as text. */
export function takesOnlyText(kind: unknown, path: FieldPath): boolean {
  if (STRING_COLLECTIONS.has(String(path.at(-2)))) return true;
  if (path.at(-1) === "value" && path.at(-3) === "env") return true;
  if (path.length !== 2) return false;
  if (path[0] === "metadata") return path[1] === "name" || path[1] === "namespace";
  return (kind === "ConfigMap" || kind === "Secret") && (path[0] === "data" || path[0] === "stringData");
}

/** Gives the value of a placeholder, or undefined while it is not known: the placeholder then stays. */
export type Lookup = (name: string) => Json | undefined;

function fillText(text: string, lookup: Lookup): string {
  return text.replace(PLACEHOLDERS, (whole, name: string) => {
    const value = name ? lookup(name) : "⟦";
    if (value === undefined) return whole;
    if (typeof value !== "object") return String(value);
    const found = value === null ? "null" : Array.isArray(value) ? "a list" : "an object";
    throw new ManifestsError(`${whole} is used inside text, but its value is ${found}. Give it a string.`);
  });
}

/**
 * Puts values in place of placeholders. It works on parsed data, so no value can change the structure around it.
 * @param isText Tells the places where a value is meant as text, whatever its type.
 */
export function fill<T extends Json>(template: T, lookup: Lookup, isText = takesOnlyText): T {
  const kind = isObject(template) ? template.kind : undefined;
  const visit = (value: Json, path: FieldPath): Json => {
    if (typeof value === "string") {
      const name = WHOLE_PLACEHOLDER.exec(value)?.[1];
      const whole = name === undefined || isText(kind, path) ? undefined : lookup(name);
      return whole === undefined ? fillText(value, lookup) : whole;
    }
    if (Array.isArray(value)) return value.map((item, index) => visit(item, [...path, index]));
    if (!isObject(value)) return value;
    const entries = Object.entries(value).map(([key, item]): [string, Json | undefined] => [
      fillText(key, lookup),
      item === undefined ? item : visit(item, [...path, key]),
    ]);
    const filled = Object.fromEntries(entries);
    if (Object.keys(filled).length < entries.length) {
      throw new ManifestsError(`Two of the keys ${toJson(Object.keys(value))} have the same value. Make them differ.`);
    }
    return filled;
  };
  return visit(template, []) as T;
}
