import { isObject, type Json, valueAt, withValueAt } from "../common/json";
import { ManifestsError, messageOf } from "../common/problem";
import { copyData, type CopyOptions } from "./copy";
import { type Document, flattenLists } from "./documents";
import { problemAt } from "./field-error";
import { checkIdentity } from "./identity";
import { LIMITS, mebibytes } from "./limits";
import { withoutServerFields } from "./normalize";
import type { KubeObject, Manifest } from "./object";
import type { Variables } from "./variables";

// The steps from a document to a manifest, in their order.

/** Edits an object in place or returns another. `null` or `false` drops it. */
export type Transform = (object: KubeObject) => object | null | false | undefined | void;

/** How a host such as CDKTF embeds values that are not known yet. */
export interface References {
  /** Matches a reference inside text. */
  readonly pattern: RegExp;
  /** Whether a value that is not a string is a reference. */
  isReference(value: unknown): boolean;
  /** A reference as text that `pattern` matches. */
  asText(reference: unknown): string;
  /** The placeholder form of a string or a reference; undefined for anything else. */
  encode(value: unknown): Json | undefined;
}

export function substituted(document: Document, variables: Variables, references?: References): Document {
  const value = copyObject(document.value, (item, path, isKey) => {
    if (typeof item === "string") return variables.substitute(item, document, path, isKey);
    return references?.isReference(item) ? item : undefined;
  });
  return { value, locate: document.locate };
}

export function transformed(document: Document, transform?: Transform): Document[] {
  if (!transform || !isObject(document.value) || !isObject(document.value.metadata)) return [document];
  try {
    const result = transform(document.value as KubeObject);
    if (result === null || result === false) return [];
    return flattenLists({ value: (result ?? document.value) as Json, locate: document.locate });
  } catch (error) {
    throw new ManifestsError(`transform threw: ${messageOf(error)}`);
  }
}

export function toManifest(document: Document, references?: References): Manifest {
  const value = withoutEmptyNamespace(encoded(document.value, references));
  checkIdentity(value);
  return { object: withoutServerFields(value), locate: document.locate };
}

/** Takes a step, and says of a failure which document it is about. */
export function inDocument<T>(document: Pick<Document, "locate">, step: () => T): T {
  try {
    return step();
  } catch (error) {
    throw new ManifestsError([problemAt(document, error)]);
  }
}

/** A copy with placeholders for references. */
export function encoded(value: unknown, references: References | undefined): Json {
  return copyObject(value, references && ((item) => references.encode(item)));
}

export function copyObject(value: unknown, replace?: CopyOptions["replace"]): Json {
  const exhausted = `The object is larger than ${mebibytes(LIMITS.objectBytes)}, which is the limit.`;
  return copyData(value, { budget: { bytes: LIMITS.objectBytes, exhausted }, replace });
}

/** Charts render `namespace: ""` or `namespace:` to mean "none". */
function withoutEmptyNamespace(value: Json): Json {
  const path = ["metadata", "namespace"];
  const namespace = valueAt(value, path);
  return namespace === "" || namespace === null ? withValueAt(value, path, undefined) : value;
}
