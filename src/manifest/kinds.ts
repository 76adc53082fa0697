import { stringAt } from "../common/json";
import { groupKindOf, groupOf, type KubeObject } from "./object";

export const CRD = "CustomResourceDefinition.apiextensions.k8s.io";

/** Every API group that Kubernetes itself serves, with its cluster-scoped kinds. */
const CLUSTER_SCOPED_KINDS = new Map<string, readonly string[]>([
  ["", ["ComponentStatus", "Namespace", "Node", "PersistentVolume"]],
  [
    "admissionregistration.k8s.io",
    [
      "MutatingAdmissionPolicy",
      "MutatingAdmissionPolicyBinding",
      "MutatingWebhookConfiguration",
      "ValidatingAdmissionPolicy",
      "ValidatingAdmissionPolicyBinding",
      "ValidatingWebhookConfiguration",
    ],
  ],
  ["apiextensions.k8s.io", ["CustomResourceDefinition"]],
  ["apiregistration.k8s.io", ["APIService"]],
  ["apps", []],
  ["autoscaling", []],
  ["batch", []],
  ["certificates.k8s.io", ["CertificateSigningRequest", "ClusterTrustBundle"]],
  ["coordination.k8s.io", []],
  ["discovery.k8s.io", []],
  ["events.k8s.io", []],
  ["extensions", ["PodSecurityPolicy"]],
  ["flowcontrol.apiserver.k8s.io", ["FlowSchema", "PriorityLevelConfiguration"]],
  ["networking.k8s.io", ["IngressClass", "IPAddress", "ServiceCIDR"]],
  ["node.k8s.io", ["RuntimeClass"]],
  ["policy", ["PodSecurityPolicy"]],
  ["rbac.authorization.k8s.io", ["ClusterRole", "ClusterRoleBinding"]],
  ["resource.k8s.io", ["DeviceClass", "DeviceTaintRule", "ResourceSlice"]],
  ["scheduling.k8s.io", ["PriorityClass"]],
  ["storage.k8s.io", ["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"]],
]);

export function isBuiltIn(apiVersion: string): boolean {
  return CLUSTER_SCOPED_KINDS.has(groupOf(apiVersion));
}

/** The CRDs among some objects, by the kind that each defines, such as `Certificate.cert-manager.io`. */
export function definitionsIn(objects: readonly KubeObject[]): Map<string, KubeObject> {
  const definitions = objects.filter((object) => groupKindOf(object) === CRD);
  return new Map(definitions.map((definition) => [definedKind(definition), definition]));
}

export function definedKind(definition: KubeObject): string {
  return `${stringAt(definition, ["spec", "names", "kind"])}.${stringAt(definition, ["spec", "group"])}`;
}

/** Whether an object lives in a namespace, or undefined where only the cluster can tell. */
export function isNamespaced(
  type: { readonly apiVersion: string; readonly kind: string },
  definitions: ReadonlyMap<string, KubeObject>,
): boolean | undefined {
  const definition = definitions.get(groupKindOf(type));
  if (definition) return stringAt(definition, ["spec", "scope"]) !== "Cluster";
  const clusterScoped = CLUSTER_SCOPED_KINDS.get(groupOf(type.apiVersion));
  return clusterScoped && !clusterScoped.includes(type.kind);
}
