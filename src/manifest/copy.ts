import { FieldError } from "./field-error";
import { type FieldPath, isObject, type Json, type JsonObject } from "../common/json";
import { LIMITS } from "./limits";
import { MERGE_KEY } from "./yaml-schema";

/** Roughly how many more bytes may be copied, and what to say when they run out. */
export interface Budget {
  bytes: number;
  readonly exhausted: string;
}

export interface CopyOptions {
  readonly budget: Budget;
  /** Sees every key and value. What it returns is taken as it is; undefined means "copy this as usual". */
  readonly replace?: (value: unknown, path: FieldPath, isKey: boolean) => unknown;
}

/** Copies anything into a tree of plain JSON: aliases and merges are expanded, within limits. */
export function copyData(root: unknown, { budget, replace }: CopyOptions): Json {
  const path: (string | number)[] = [];
  const ancestors: object[] = [];
  const refuse = (message: string): never => {
    throw new FieldError([...path], message);
  };

  function visit(value: unknown): Json {
    budget.bytes -= typeof value === "string" ? value.length + 4 : 4;
    if (budget.bytes < 0) throw new FieldError([], budget.exhausted);
    const replaced = replace?.(value, path, false);
    if (replaced !== undefined) return replaced as Json;
    if (typeof value === "string") return value.startsWith(MERGE_KEY) ? "<<" : value;
    if (typeof value === "number" && !Number.isFinite(value)) refuse("is not a finite number. Quote it if it is text.");
    if (typeof value === "function" || typeof value === "symbol") refuse(`is a ${typeof value}, which is not data.`);
    if (typeof value !== "object" || value === null) return (value ?? null) as Json;
    if (value instanceof Date) return value.toJSON();
    if (ancestors.includes(value)) refuse("contains itself. Break the cycle.");
    if (ancestors.length >= LIMITS.nesting) {
      throw new FieldError([], `The data is nested more than ${LIMITS.nesting} levels deep, which is the limit.`);
    }
    ancestors.push(value);
    const copy = Array.isArray(value) ? value.map((item, index) => child(index, item)) : visitMap(value);
    ancestors.pop();
    return copy;
  }

  function child(step: string | number, value: unknown): Json {
    path.push(step);
    const copy = visit(value);
    path.pop();
    return copy;
  }

  function visitMap(map: object): JsonObject {
    const type = Object.prototype.toString.call(map).slice(8, -1);
    if (type !== "Object") refuse(`is a ${type}. Give a plain object, list or string.`);
    const copy: JsonObject = {};
    for (const [key, value] of Object.entries(map)) {
      if (value === undefined) continue;
      budget.bytes -= key.length;
      if (key === "[object Object]") refuse(TEMPLATE_ADVICE);
      if (key.startsWith(MERGE_KEY)) {
        merge(copy, child("<<", value));
        continue;
      }
      const name = (replace?.(key, path, true) as string | undefined) ?? key;
      if (name !== key && (Object.hasOwn(copy, name) || Object.hasOwn(map, name))) {
        refuse(`has the key "${name}" twice once its variables are replaced. Make the keys differ.`);
      }
      put(copy, name, child(key, value));
    }
    return copy;
  }

  // As in kubectl, a merge overrides the keys above it, and the first of several merged maps wins.
  function merge(target: JsonObject, sources: Json): void {
    for (const source of Array.isArray(sources) ? sources.toReversed() : [sources]) {
      if (!isObject(source)) return refuse("merges (<<) something that is not a map.");
      for (const [key, value] of Object.entries(source)) put(target, key, value);
    }
  }

  return visit(root);
}

const TEMPLATE_ADVICE =
  "holds {{ … }}, which looks like a template. Render a chart with the helm option, or quote the value if it is text.";

function put(target: JsonObject, key: string, value: Json | undefined): void {
  if (key !== "__proto__") target[key] = value;
  else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}
