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

/**
 * A Helm release. The `helm` program renders it against the live cluster, its hooks run as in Helm, and `helm list`
 * shows it. It goes into the set's `namespace`.
 * @example { chart: "karpenter", repository: "oci://public.ecr.aws/karpenter", version: "1.8.0", releaseName: "karpenter" }
 */
export interface HelmSource {
  /** A folder, a `.tgz` archive, an `oci://` address, or a name in `repository`. Synth packs it into the stack's folder. */
  readonly chart: string;
  /** The `https://` address of a chart repository, or the `oci://` address of a registry. @default - none */
  readonly repository?: string;
  /** The version to fetch, or a range such as `~1.8`. @default - the newest at each synth */
  readonly version?: string;
  /** The release's name, as in `helm install NAME`. Another name is another release. */
  readonly releaseName: string;
  /**
   * Values, which win over `valuesFiles`. They may hold Terraform references of any type, and passwords: what the chart
   * puts only into Secrets reaches no plan or state. `null` removes one of the chart's defaults.
   * @default - the chart's own
   */
  readonly values?: Readonly<Record<string, unknown>>;
  /** YAML files of values, as for `helm --values`. A later one wins. @default - none */
  readonly valuesFiles?: readonly string[];
  /** Leaves out the chart's `crds/` folder, as when another set has those CRDs. @default false */
  readonly skipCrds?: boolean;
  /**
   * The Kubernetes version, such as `1.34.0`, for the preview at synth that snapshots and `transform` see. A plan asks
   * the cluster.
   * @default - Helm's own
   */
  readonly kubeVersion?: string;
  /**
   * More for the preview's `.Capabilities.APIVersions`, such as `monitoring.coreos.com/v1` or
   * `policy/v1/PodDisruptionBudget`. A plan asks the cluster.
   * @default - none
   */
  readonly apiVersions?: readonly string[];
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
  /** Helm charts. Each is a release of its own, with hooks and a history. @default - none */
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
    releaseName: formatted({
      pattern: /^(?=.{1,53}$)[a-z\d]([-a-z\d]*[a-z\d])?(\.[a-z\d]([-a-z\d]*[a-z\d])?)*$/,
      advice: "Helm takes up to 53 lower-case letters, digits, dashes and dots.",
    }),
    values: v.optional(mapOf(v.unknown())),
    valuesFiles: v.optional(v.array(text)),
    skipCrds: v.optional(v.boolean()),
    kubeVersion: v.optional(formatted({ pattern: /^v?\d+\.\d+\S*$/, advice: 'Give a version such as "1.34.0".' })),
    apiVersions: v.optional(v.array(text)),
  };
  return {
    files: v.optional(v.array(text)),
    yaml: v.optional(v.lazy((value) => (Array.isArray(value) ? v.array(text) : text))),
    objects: v.optional(v.array(anyObject)),
    urls: v.optional(v.array(options({ url, sha256 }))),
    kustomize: v.optional(v.array(text)),
    helm: v.optional(
      v.pipe(
        v.array(options(chart)),
        v.check(
          (charts) => new Set(charts.map(({ releaseName }) => releaseName)).size === charts.length,
          "has two charts with the same releaseName. Give each its own.",
        ),
      ),
    ),
    patches: v.optional(v.array(anyObject)),
    namespace: v.optional(namespaceName),
    createNamespace: v.optional(v.boolean()),
    variables: v.optional(
      mapOf(v.lazy((value) => (isReference(value) || value instanceof UntypedValue ? v.unknown() : scalar))),
    ),
    transform: v.optional(v.function()),
  };
}
