import type { ApplyOptions } from "../engine/options";
import { type JsonObject, stringAt, toJson, unicodeEscape } from "../common/json";
import { masked } from "../manifest/normalize";
import { isSecret, keyOf, type KubeObject, type Manifest, refOf } from "../manifest/object";
import { sha256Of } from "../common/sha256";

/** What a set's `options` attribute holds. */
export interface StoredOptions extends ApplyOptions {
  /** The key of the Namespace that `createNamespace` added. */
  readonly sharedNamespace?: string;
  readonly migrating?: boolean;
}

/** The values of a set's Secrets, by key. They live in a file of their own, and never in the configuration. */
export type SecretsFile = Record<string, Pick<JsonObject, "data" | "stringData">>;

/** Terraform takes seconds to diff megabytes, and nobody reads such a plan. A larger body goes into a file. */
const INLINE_LIMIT = 6 * 1024;
const SUMMARY = "(body)";

/**
 * JSON that comes through CDKTF and Terraform unchanged: it has nothing that starts a template or a token, and nothing
 * that Unicode normalisation would alter.
 */
export function inertJson(value: unknown): string {
  return toJson(value).replace(/[$%](?=\{)|[^ -~⟦⟧]/g, unicodeEscape);
}

/** The digest of the file that an entry stands for, if it is only a summary. */
export function bodyDigestOf(entry: KubeObject): string | undefined {
  return stringAt(entry, [SUMMARY, "sha256"]);
}

export function identityOf({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: { name, namespace } };
}

/** A set's objects or patches, in the form that Terraform holds them. */
export interface Entries {
  /** By key: the body with a Secret's values masked, or a summary of it. */
  readonly entries: Record<string, string>;
  /** The bodies that were summarised, by digest. */
  readonly bodies: Map<string, string>;
  readonly secrets: SecretsFile;
  readonly origins: Record<string, string>;
}

export function toEntries(manifests: readonly Manifest[]): Entries {
  const result: Entries = { entries: {}, bodies: new Map(), secrets: {}, origins: {} };
  for (const { object, locate } of manifests) {
    const key = keyOf(refOf(object));
    const body = inertJson(masked(object));
    result.entries[key] = body;
    result.origins[key] = locate();
    if (isSecret(object)) result.secrets[key] = { data: object.data, stringData: object.stringData };
    if (body.length > INLINE_LIMIT) {
      const sha256 = sha256Of(body);
      result.bodies.set(sha256, body);
      result.entries[key] = inertJson({ ...identityOf(object), [SUMMARY]: { bytes: body.length, sha256 } });
    }
  }
  return result;
}
