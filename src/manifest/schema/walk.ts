import { type FieldPath, isObject, type Json, type JsonObject, toJson } from "../../common/json";
import { hasPlaceholder, isWholePlaceholder } from "../../common/placeholders";
import { suggestion } from "../../common/shape";
import { dereference, fieldSchema, type Schema } from "./built-in";
import { TYPE_RULES } from "./rules";
import { wellFormed } from "./well-formed";

/** How sure it is that a server refuses: `type` always, the others depending on where the schema came from. */
export type Fault = "type" | "unknown-field" | "enum" | "missing" | "value";

export interface Walk {
  /** The message continues a sentence that starts with the path. */
  report(fault: Fault, path: FieldPath, message: string): void;
  /** Whether messages must not quote values. */
  readonly isSecret: boolean;
  /** Whether the schema is from a CRD. */
  readonly isCustom?: boolean;
}

const QUANTITY = /^[+-]?\d*\.?\d*([numkMGTPE]|[KMGTPE]i|[eE][+-]?\d+)?$/;
const EMBEDDED_FIELDS = ["apiVersion", "kind", "metadata"];

/** Checks a value against a schema. Nulls and references are not judged. */
export function walk(value: Json | undefined, declared: Schema, path: FieldPath, context: Walk): void {
  if (value === null || value === undefined || isWholePlaceholder(value)) return;
  const schema = context.isCustom ? wellFormed(declared) : dereference(declared);
  const wanted = typeMismatch(value, schema);
  if (wanted) return context.report("type", path, mismatchMessage(value, wanted, context.isSecret));
  if (isObject(value)) {
    walkObject(value, schema, path, context);
    if (!context.isCustom && declared.$ref)
      TYPE_RULES.get(declared.$ref)?.(value, (fault, field, message) =>
        context.report(fault, [...path, ...field], message),
      );
  } else if (Array.isArray(value)) {
    checkBounds(value.length, schema.minItems, schema.maxItems, " items", path, context);
    value.forEach((item, index) => walk(item, schema.items ?? {}, [...path, index], context));
  } else if (!hasPlaceholder(value)) {
    checkScalar(value, schema, path, context);
  }
}

function walkObject(value: JsonObject, schema: Schema, path: FieldPath, context: Walk): void {
  const { properties = {}, additionalProperties } = schema;
  const isClosed = schema.type === "object" && !additionalProperties && !schema["x-kubernetes-preserve-unknown-fields"];
  for (const key of Object.keys(value)) {
    if (schema["x-kubernetes-embedded-resource"] && EMBEDDED_FIELDS.includes(key)) continue;
    const child = fieldSchema(schema, key);
    if (child !== undefined) walk(value[key], child, [...path, key], context);
    else if (isClosed && !hasPlaceholder(key)) {
      const advice = suggestion(key, Object.keys(properties)) || " Check its spelling and its indentation.";
      context.report("unknown-field", [...path, key], `is not a known field.${advice}`);
    }
  }
  if (Object.keys(value).some(hasPlaceholder)) return;
  for (const key of schema.required ?? []) {
    if (value[key] === undefined && properties[key]?.default === undefined) {
      context.report("missing", [...path, key], "is required. Add it.");
    }
  }
}

function typeMismatch(value: Json, schema: Schema): string | undefined {
  const isInteger = typeof value === "bigint" || Number.isInteger(value);
  const isNumber = isInteger || typeof value === "number";
  if (schema.format === "quantity") return isNumber || typeof value === "string" ? undefined : "a quantity";
  if (schema["x-kubernetes-int-or-string"]) {
    return isInteger || typeof value === "string" ? undefined : "an integer or a string";
  }
  switch (schema.type) {
    case "string":
      return typeof value === "string" ? undefined : "a string";
    case "boolean":
      return typeof value === "boolean" ? undefined : "true or false";
    case "integer":
      return isInteger ? undefined : "an integer";
    case "number":
      return isNumber ? undefined : "a number";
    case "array":
      return Array.isArray(value) ? undefined : "a list";
    case "object":
      return isObject(value) ? undefined : "a map";
    default:
      return undefined;
  }
}

function mismatchMessage(value: Json, wanted: string, isSecret: boolean): string {
  if (typeof value === "object") {
    return `must be ${wanted}, but is ${Array.isArray(value) ? "a list" : "a map"}. Check its indentation and dashes.`;
  }
  const type = typeof value === "bigint" ? "number" : typeof value;
  const found = isSecret ? `a ${type}` : `the ${type} ${toJson(value).slice(0, 60)}`;
  let fix = "Correct it.";
  if (wanted === "a string") {
    fix = isSecret ? "Quote it." : `Quote it: "${String(value)}".`;
    if (typeof value === "boolean") fix = "Quote it: YAML reads yes, no, on, off, y and n as booleans too.";
  } else if (typeof value === "string" && /^(-?[\d.]+|true|false)$/.test(value)) fix = "Remove the quotes.";
  return `must be ${wanted}, but is ${found}. ${fix}`;
}

function checkScalar(value: Json, schema: Schema, path: FieldPath, context: Walk): void {
  if (schema.enum && !schema.enum.includes(value)) {
    context.report("enum", path, `must be one of ${schema.enum.map(toJson).join(", ")}, but is ${toJson(value)}.`);
  }
  if (typeof value === "number") checkBounds(value, schema.minimum, schema.maximum, "", path, context);
  // An escaped ⟦ is longer here than it will be in the cluster.
  if (typeof value !== "string" || value.includes("⟦")) return;
  if (schema.format === "quantity" && !QUANTITY.test(value.trim())) {
    context.report("value", path, `must be a quantity such as 500m or 128Mi, but is ${toJson(value)}.`);
  }
  if (schema.minLength !== undefined || schema.maxLength !== undefined) {
    checkBounds([...value].length, schema.minLength, schema.maxLength, " characters", path, context);
  }
  if (schema.pattern && !mayMatch(schema.pattern, value)) {
    context.report("value", path, `must match ${schema.pattern}, but is ${toJson(value).slice(0, 60)}.`);
  }
}

function checkBounds(
  size: number,
  least = -Infinity,
  most = Infinity,
  unit: string,
  path: FieldPath,
  context: Walk,
): void {
  const verb = unit ? "have" : "be";
  if (size < least) context.report("value", path, `must ${verb} at least ${least}${unit}, not ${size}.`);
  if (size > most) context.report("value", path, `must ${verb} at most ${most}${unit}, not ${size}.`);
}

/** Patterns are Go's. Where JavaScript could read one differently, or backtrack for long, the server decides. */
function mayMatch(pattern: string, value: string): boolean {
  const couldBacktrack = /[*+}]\)+[*+{]/.test(pattern) && value.length > 24;
  if (couldBacktrack || /\(\?[^:]|\[:|\\[pPAzQx]/.test(pattern) || /[^ -~]/.test(value)) return true;
  try {
    return new RegExp(pattern).test(value);
  } catch {
    return true;
  }
}
