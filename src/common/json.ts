import { isInteger, parse as parseLosslessly } from "lossless-json";
import { configure } from "safe-stable-stringify";

/** A JSON value. Kubernetes has 64-bit integers, so those that a number cannot hold are bigints. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json | undefined;
}

/** The keys and indexes that lead to a value. */
export type FieldPath = readonly (string | number)[];

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A map or a list. */
export function isCollection(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

const stringifySorted = configure({ bigint: true, deterministic: true, circularValue: Error });

/** JSON with sorted keys, so that equal values give equal text. */
export function toJson(value: unknown): string {
  return stringifySorted(value) ?? "null";
}

/** JSON for a reader of YAML, which refuses some characters that JSON allows, and takes others for line breaks. */
export function toYamlSafeJson(value: unknown): string {
  return toJson(value).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, unicodeEscape);
}

const LONG_INTEGER = /(?:^|[:,[])\s*-?\d{16}/;

export function fromJson(text: string): Json {
  // The lossless parser is several times slower, and almost no manifest needs it.
  if (!LONG_INTEGER.test(text)) return JSON.parse(text) as Json;
  return parseLosslessly(text, null, (digits: string) =>
    isInteger(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits),
  ) as Json;
}

export function childOf(value: unknown, step: string | number): Json | undefined {
  if (typeof value !== "object" || value === null || !Object.hasOwn(value, step)) return undefined;
  return (value as JsonObject)[step];
}

export function valueAt(root: unknown, path: FieldPath): Json | undefined {
  return path.reduce<Json | undefined>(childOf, root as Json);
}

/** The list at a path, or an empty one where there is none. */
export function listAt(root: unknown, path: FieldPath): Json[] {
  const value = valueAt(root, path);
  return Array.isArray(value) ? value : [];
}

export function stringAt(root: unknown, path: FieldPath): string | undefined {
  const value = valueAt(root, path);
  return typeof value === "string" ? value : undefined;
}

/** Every value that is not a map or a list, with its path. */
export function leavesOf(value: Json | undefined, path: FieldPath = []): [FieldPath, Json][] {
  if (typeof value !== "object" || value === null) return value === undefined ? [] : [[path, value]];
  const children = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return children.flatMap(([step, child]) => leavesOf(child, [...path, step]));
}

/** A copy of `root` with the value at `path` set, or removed if `value` is undefined. The rest is shared. */
export function withValueAt<T>(root: T, path: FieldPath, value: Json | undefined): T {
  const [step, ...rest] = path;
  if (step === undefined) return value as T;
  if (value === undefined && valueAt(root, path) === undefined) return root;
  const child = withValueAt(childOf(root, step), rest, value);
  if (typeof step === "number") {
    const items: Json[] = Array.isArray(root) ? [...(root as Json[])] : [];
    items.splice(step, 1, ...(child === undefined ? [] : [child]));
    return items as T;
  }
  const copy: JsonObject = { ...(isObject(root) ? root : {}), [step]: child };
  if (child === undefined) delete copy[step];
  return copy as T;
}

/** Whether a path leads to a field, or to something inside it. */
export function isWithin(path: FieldPath, field: FieldPath): boolean {
  return field.every((step, depth) => step === path[depth]);
}

/** `spec.ports[0].name`, with dots inside keys escaped as in kubectl's JSONPath. */
export function formatPath(path: FieldPath): string {
  const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${step.replaceAll(".", "\\.")}`));
  return steps.join("").replace(/^\./, "");
}

/** One UTF-16 code unit as JSON spells it out, such as `\u001b`. */
export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
