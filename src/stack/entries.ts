import type { ApplyOptions } from "../engine";
import { isObject, type Json, type JsonObject, stringAt, toJson, unicodeEscape } from "../common/json";
import { masked } from "../manifest/normalize";
import { isSecret, keyOf, type KubeObject, type Manifest, refOf } from "../manifest/object";
import { sha256Of } from "../common/sha256";

/** What a set's `options` attribute holds. */
export interface StoredOptions extends ApplyOptions {
  /** The key of the Namespace that `createNamespace` added. */
  readonly sharedNamespace?: string;
  readonly migrating?: boolean;
  readonly preventDestroy?: boolean;
}

/** The values of a set's Secrets, by key. They live in a file of their own, and never in the configuration. */
export type SecretsFile = Record<string, Pick<JsonObject, "data" | "stringData">>;

/** Terraform takes seconds to diff megabytes, and nobody reads such a plan. So a larger body has its bulk abridged. */
const WHOLE_LIMIT = 6 * 1024;
const LONG_VALUE = 256;
const SUMMARY = "(body)";

/**
 * JSON that comes through CDKTF and Terraform unchanged: it has nothing that starts a template or a token, and nothing
 * that Unicode normalisation would alter.
 */
export function inertJson(value: unknown): string {
  return toJson(value).replace(/[$%](?=\{)|[^ -~⟦⟧]/g, unicodeEscape);
}

/** The digest of the file that an entry stands for, if parts of it are abridged. */
export function bodyDigestOf(entry: KubeObject): string | undefined {
  return stringAt(entry, [SUMMARY, "sha256"]);
}

export function identityOf({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: { name, namespace } };
}

/** A set's objects or patches, in the form that Terraform holds them. */
export interface Entries {
  /** By key: the body with a Secret's values masked, and its bulk abridged. */
  readonly entries: Record<string, string>;
  /** The bodies that were abridged, by digest. */
  readonly bodies: Map<string, string>;
  readonly secrets: SecretsFile;
  readonly origins: Record<string, string>;
}

/** A value's size and digest, in its place. */
function summaryOf(value: Json): string {
  const text = typeof value === "string" ? value : toJson(value);
  return `(${Buffer.byteLength(text)} bytes, sha256 ${sha256Of(text).slice(0, 12)})`;
}

/** A value as a plan shows it inside a large body: long texts and CRD schemas are abridged. */
export function abridged(value: Json, key?: string): Json {
  if (key === "openAPIV3Schema" || (typeof value === "string" && value.length > LONG_VALUE)) return summaryOf(value);
  if (Array.isArray(value)) return value.map((item) => abridged(item));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, item && abridged(item, name)]));
}

/** The entry for a body, and the body's digest if it needs a file of its own. */
export function entryFor(body: string, object: KubeObject): { entry: string; sha256?: string } {
  const shown = body.length > WHOLE_LIMIT ? abridged(object) : undefined;
  if (!isObject(shown) || inertJson(shown) === body) return { entry: body };
  const sha256 = sha256Of(body);
  return { entry: inertJson({ ...shown, [SUMMARY]: { bytes: body.length, sha256 } }), sha256 };
}

export function toEntries(manifests: readonly Manifest[]): Entries {
  const result: Entries = { entries: {}, bodies: new Map(), secrets: {}, origins: {} };
  for (const { object, locate } of manifests) {
    const key = keyOf(refOf(object));
    const body = inertJson(masked(object));
    const { entry, sha256 } = entryFor(body, masked(object));
    result.entries[key] = entry;
    result.origins[key] = locate();
    if (isSecret(object)) result.secrets[key] = { data: object.data, stringData: object.stringData };
    if (sha256) result.bodies.set(sha256, body);
  }
  return result;
}
