import { type FieldPath, isObject, type Json, type JsonObject } from "../common/json";
import { placeholder } from "../common/placeholders";
import type { KubeObject, Manifest, ObjectRef } from "../manifest/object";
import type { VariableValue } from "../manifest/variables";
import type { Edit } from "./edits";

/** What names a Helm release. */
export interface ReleaseId {
  readonly name: string;
  readonly namespace: string;
}

/** All that a chart's objects follow from, besides the cluster. */
export interface ChartInputs {
  /** Stands for the chart's files. */
  readonly digest: string;
  /** Those of `valuesFiles` and then `values`. Later ones win. */
  readonly values: readonly Json[];
  /** Those that the chart mentions. */
  readonly variables?: Readonly<Record<string, VariableValue>>;
  /** What `transform` did to the preview, if there is one. */
  readonly edits?: readonly Edit[];
}

/** A chart that is ready to be rendered. */
export interface PackedChart extends ChartInputs {
  archive(): Buffer;
}

/** Stands in a preview for a value that is random, or is computed from a reference. */
export const UNKNOWN_TEXT = "(known after apply)";
/** The same once the preview is read. No check judges a placeholder, and no plan shows the live value of one. */
export const UNKNOWN_VALUE = placeholder("known after apply");

const RELEASE_NAME = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE = "meta.helm.sh/release-namespace";

/** A release in the form of an object, so that it is named, claimed and listed as objects are. */
export function releaseRef({ name, namespace }: ReleaseId): ObjectRef {
  return { apiVersion: "helm.sh/v3", kind: "Release", name, namespace };
}

export function releaseAsManifest(id: ReleaseId): Manifest {
  const { apiVersion, kind, ...metadata } = releaseRef(id);
  return { object: { apiVersion, kind, metadata }, locate: () => chartLabel(id.name) };
}

/** What messages call a chart. */
export function chartLabel(releaseName: string): string {
  return `helm ${releaseName}`;
}

export function isRelease({ apiVersion, kind }: Pick<ObjectRef, "apiVersion" | "kind">): boolean {
  return kind === "Release" && apiVersion === "helm.sh/v3";
}

/** The release that Helm's annotations put an object in. */
export function releaseOf({ metadata: { annotations } }: KubeObject): ObjectRef | undefined {
  const [name, namespace] = [annotations?.[RELEASE_NAME], annotations?.[RELEASE_NAMESPACE]];
  return name && namespace ? releaseRef({ name, namespace }) : undefined;
}

/** Helm adds these to what it installs, and touches no object that lacks them. */
export function withReleaseMetadata(object: KubeObject, { name, namespace }: ReleaseId): KubeObject {
  const labels = { ...object.metadata.labels, "app.kubernetes.io/managed-by": "Helm" };
  const annotations = { ...object.metadata.annotations, [RELEASE_NAME]: name, [RELEASE_NAMESPACE]: namespace };
  return { ...object, metadata: { ...object.metadata, labels, annotations } };
}

export function hasKeepPolicy({ metadata }: KubeObject): boolean {
  return /^\s*keep\s*$/i.test(metadata.annotations?.["helm.sh/resource-policy"] ?? "");
}

/** As Helm merges its `--values`: maps key by key, and anything else whole. A null stays, to remove a default. */
export function mergeValues(layers: readonly Json[]): JsonObject {
  const merge = (base: JsonObject, over: JsonObject): JsonObject => {
    const entries = Object.entries(over).map(([key, value]) => {
      const under = base[key];
      return [key, isObject(under) && isObject(value) ? merge(under, value) : value];
    });
    return { ...base, ...(Object.fromEntries(entries) as JsonObject) };
  };
  return layers.filter(isObject).reduce(merge, {});
}

/** Whether a field may hold a digest of a Secret, by which its value could be guessed. */
export function isChecksum(path: FieldPath, text: string): boolean {
  const isNamedSo = /^(annotations|labels)$/.test(String(path.at(-2))) && /checksum|hash/i.test(String(path.at(-1)));
  return isNamedSo || (path.at(-1) !== "name" && /^[\da-f]{32,}$/.test(text));
}
