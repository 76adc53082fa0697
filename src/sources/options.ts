import * as v from "valibot";
import { UntypedValue } from "../manifest/variables";
import type { Transform } from "../manifest/read";
import { formatted, mapOf, namespaceName, options, text } from "../common/shape";

/** A file on the web. It is fetched once, and then read from the user's cache. */
export interface UrlSource {
  readonly url: string;
  /** The file's SHA-256, in hex. */
  readonly sha256: string;
}

/** A chart, rendered by `helm template`. */
export interface HelmSource {
  /** A folder, an archive, an `oci://` address, or a name in `repository`. */
  readonly chart: string;
  /** @default - none */
  readonly repository?: string;
  /** @default - the newest */
  readonly version?: string;
  readonly releaseName: string;
  /** They may hold Terraform references. @default - the chart's own */
  readonly values?: Readonly<Record<string, unknown>>;
}

/** Where a set's objects come from. The sources combine. */
export interface SourceOptions {
  /** Files, folders (with their subfolders) and globs. @default - none */
  readonly files?: readonly string[];
  /** YAML or JSON text. @default - none */
  readonly yaml?: string | readonly string[];
  /** Plain objects, or those of a cdk8s chart. @default - none */
  readonly objects?: readonly object[];
  /** @default - none */
  readonly urls?: readonly UrlSource[];
  /** Folders, rendered by `kustomize build`. @default - none */
  readonly kustomize?: readonly string[];
  /** @default - none */
  readonly helm?: readonly HelmSource[];
  /** Partial objects, applied to things that someone else made. @default - none */
  readonly patches?: readonly object[];
  /** For namespaced objects that name none. @default - the cluster's */
  readonly namespace?: string;
  /** Also makes that Namespace, unless it exists. @default false */
  readonly createNamespace?: boolean;
  /** Replaces `${NAME}` inside strings, for these names only. @default - none */
  readonly variables?: Readonly<Record<string, unknown>>;
  /** Edits or drops each object before it is checked. @default - none */
  readonly transform?: Transform;
}

const anyObject = v.custom((value) => typeof value === "object" && value !== null, "must be an object.");

/** @param isReference Tells the objects that stand for a value from those that are a mistake. */
export function sourceEntries(
  isReference: (value: unknown) => boolean = () => false,
): Record<keyof SourceOptions, v.GenericSchema> {
  const scalar = v.union([v.string(), v.number(), v.boolean()]);
  const url = formatted({ pattern: /^https?:\/\/\S+$/, advice: "It must start with https://." });
  const sha256 = formatted({
    pattern: /^[\da-f]{64}$/i,
    advice: "It must be the 64 hex digits that sha256sum prints.",
  });
  const chart = {
    chart: text,
    repository: v.optional(text),
    version: v.optional(text),
    releaseName: text,
    values: v.optional(mapOf(v.unknown())),
  };
  return {
    files: v.optional(v.array(text)),
    yaml: v.optional(v.lazy((value) => (Array.isArray(value) ? v.array(text) : text))),
    objects: v.optional(v.array(anyObject)),
    urls: v.optional(v.array(options({ url, sha256 }))),
    kustomize: v.optional(v.array(text)),
    helm: v.optional(v.array(options(chart))),
    patches: v.optional(v.array(anyObject)),
    namespace: v.optional(namespaceName),
    createNamespace: v.optional(v.boolean()),
    variables: v.optional(
      mapOf(v.lazy((value) => (isReference(value) || value instanceof UntypedValue ? v.unknown() : scalar))),
    ),
    transform: v.optional(v.function()),
  };
}
