import * as v from "valibot";
import { UntypedValue } from "../manifest/variables";
import type { Transform } from "../manifest/read";
import { formatted, mapOf, namespaceName, options, text } from "../common/shape";

/** A file on the web. It is fetched once, and then read from the user's cache. */
export interface UrlSource {
  /** The `https://` address of a YAML or JSON file. */
  readonly url: string;
  /** The file's SHA-256, as `sha256sum` prints it. Synth fails if the file differs. */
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
  /**
   * YAML and JSON files, folders and globs, relative to the working directory of synth. A folder includes its
   * subfolders. A path that matches nothing is an error.
   * @example ["k8s/shop/", "k8s/crds/*.yaml"]
   * @default - none
   */
  readonly files?: readonly string[];
  /**
   * YAML or JSON text, or a list of texts. Each may hold several documents, and Terraform references.
   * @default - none
   */
  readonly yaml?: string | readonly string[];
  /**
   * Objects as plain data, which may hold Terraform references. For a cdk8s chart, give `chart.toJson()`.
   * @example [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "web" }, data: { MODE: "live" } }]
   * @default - none
   */
  readonly objects?: readonly object[];
  /**
   * Files on the web, each pinned by its checksum. Synth fetches one once, and then reads it from the user's cache.
   * @default - none
   */
  readonly urls?: readonly UrlSource[];
  /**
   * Folders with a `kustomization.yaml`. Synth renders them with `kustomize`, or else with `kubectl`.
   * @example ["k8s/overlays/prod"]
   * @default - none
   */
  readonly kustomize?: readonly string[];
  /** Helm charts. Each is a release of its own, with hooks and a history. @default - none */
  readonly helm?: readonly HelmSource[];
  /**
   * Changes some fields of objects that someone else made. Each patch has `apiVersion`, `kind`, `metadata.name` and
   * those fields. Its object is never created or deleted, and keeps the values when the patch is removed.
   * @example [{ apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "coredns" }, spec: { replicas: 3 } }]
   * @default - none
   */
  readonly patches?: readonly object[];
  /**
   * The namespace of the charts, and of the objects that need one and name none.
   * @default - the cluster's `namespace`
   */
  readonly namespace?: string;
  /** Makes `namespace`, unless it exists. Several sets may ask for the same one. @default false */
  readonly createNamespace?: boolean;
  /**
   * Replaces `${NAME}` in the manifests' strings and keys, for these names only. A value is text, a number, a boolean
   * or a Terraform reference. A name that nothing uses is an error.
   * @example { IMAGE_TAG: "1.28", REPLICAS: 3 }
   * @default - none
   */
  readonly variables?: Readonly<Record<string, unknown>>;
  /**
   * Called at synth with each object, before it is checked. It may edit the object in place, return another, or return
   * `null` or `false` to drop it.
   * @example (object) => (object.kind === "PodDisruptionBudget" ? null : object)
   * @default - none
   */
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
