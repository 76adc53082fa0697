import { isObject } from "../../common/json";
import { hasPlaceholder } from "../../common/placeholders";
import type { Schema } from "./built-in";

const isText = (value: unknown): boolean => typeof value === "string" && !hasPlaceholder(value);
const isNumber = (value: unknown): boolean => typeof value === "number";

/** The keywords that checking relies on, and what each must be. */
const KEYWORDS: Readonly<Record<string, (value: unknown) => boolean>> = {
  $ref: () => false,
  type: isText,
  pattern: isText,
  properties: (value) => isObject(value) && !Object.keys(value).some(hasPlaceholder),
  items: isObject,
  required: (value) => Array.isArray(value) && value.every(isText),
  enum: (value) => Array.isArray(value) && !value.some(hasPlaceholder),
  minimum: isNumber,
  maximum: isNumber,
  minLength: isNumber,
  maxLength: isNumber,
  minItems: isNumber,
  maxItems: isNumber,
};

/**
 * A CRD is user input too. A part of its schema that is malformed, or holds a reference, allows anything here; the
 * server has its say about the CRD itself. Only the parts that some resource uses are ever looked at.
 */
export function wellFormed(schema: unknown): Schema {
  const isSound =
    isObject(schema) &&
    Object.entries(KEYWORDS).every(([keyword, fits]) => schema[keyword] === undefined || fits(schema[keyword]));
  return isSound ? schema : {};
}
