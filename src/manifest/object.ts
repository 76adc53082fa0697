import type { FieldPath, JsonObject } from "../common/json";

export type ObjectMetadata = JsonObject & {
  name: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
};

/** A Kubernetes object as raw JSON. */
export type KubeObject = JsonObject & { apiVersion: string; kind: string; metadata: ObjectMetadata };

/** An object that was read and checked, and remembers where it came from. */
export interface Manifest {
  readonly object: KubeObject;
  /** Such as `k8s/web.yaml:31`: the line of a field where it is known, else that of the object. */
  locate(path?: FieldPath): string;
  /** Whether the cluster may get something else, as with the preview of a chart. What is wrong with it is no error. */
  readonly isTentative?: boolean;
}

/** What it takes to address an object. */
export interface ObjectRef {
  /** Such as `v1` or `apps/v1`. */
  readonly apiVersion: string;
  /** Such as `Service`. */
  readonly kind: string;
  /** Its `metadata.name`. */
  readonly name: string;
  /** Its namespace, if its kind has one. @default - the cluster's `namespace` */
  readonly namespace?: string;
}

export function refOf({ apiVersion, kind, metadata }: KubeObject): ObjectRef {
  return { apiVersion, kind, name: metadata.name, namespace: metadata.namespace };
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

/** `Deployment.apps`, or `ConfigMap` in the core group. */
export function groupKindOf({ apiVersion, kind }: { readonly apiVersion: string; readonly kind: string }): string {
  const group = groupOf(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

function qualifiedName({ namespace, name }: ObjectRef): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** An object's identity, such as `Deployment.apps shop/web`. It is the same in every API version. */
export function keyOf(ref: ObjectRef): string {
  return `${groupKindOf(ref)} ${qualifiedName(ref)}`;
}

/** How every message names an object: `Deployment shop/web`. */
export function describe(ref: ObjectRef): string {
  return `${ref.kind} ${qualifiedName(ref)}`;
}

export function isSecret(object: { readonly apiVersion: string; readonly kind: string }): boolean {
  return object.kind === "Secret" && object.apiVersion === "v1";
}
