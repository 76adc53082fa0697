type Removal = readonly [apiVersion: string, release: string, replacement: string, kinds?: readonly string[]];

const POD_SECURITY = "Pod Security Admission labels on the Namespace";

/** From Kubernetes' deprecated API migration guide. The first row that fits counts. */
const REMOVALS: readonly Removal[] = [
  ["extensions/v1beta1", "1.22", "networking.k8s.io/v1", ["Ingress"]],
  ["extensions/v1beta1", "1.16", "networking.k8s.io/v1", ["NetworkPolicy"]],
  ["extensions/v1beta1", "1.16", POD_SECURITY, ["PodSecurityPolicy"]],
  ["extensions/v1beta1", "1.16", "apps/v1"],
  ["apps/v1beta1", "1.16", "apps/v1"],
  ["apps/v1beta2", "1.16", "apps/v1"],
  [
    "admissionregistration.k8s.io/v1beta1",
    "1.22",
    "admissionregistration.k8s.io/v1",
    ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"],
  ],
  ["apiextensions.k8s.io/v1beta1", "1.22", "apiextensions.k8s.io/v1"],
  ["apiregistration.k8s.io/v1beta1", "1.22", "apiregistration.k8s.io/v1"],
  ["certificates.k8s.io/v1beta1", "1.22", "certificates.k8s.io/v1", ["CertificateSigningRequest"]],
  ["coordination.k8s.io/v1beta1", "1.22", "coordination.k8s.io/v1", ["Lease"]],
  ["networking.k8s.io/v1beta1", "1.22", "networking.k8s.io/v1", ["Ingress", "IngressClass"]],
  ["rbac.authorization.k8s.io/v1beta1", "1.22", "rbac.authorization.k8s.io/v1"],
  ["scheduling.k8s.io/v1beta1", "1.22", "scheduling.k8s.io/v1", ["PriorityClass"]],
  ["storage.k8s.io/v1beta1", "1.22", "storage.k8s.io/v1", ["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"]],
  ["autoscaling/v2beta1", "1.25", "autoscaling/v2"],
  ["batch/v1beta1", "1.25", "batch/v1"],
  ["discovery.k8s.io/v1beta1", "1.25", "discovery.k8s.io/v1"],
  ["events.k8s.io/v1beta1", "1.25", "events.k8s.io/v1"],
  ["node.k8s.io/v1beta1", "1.25", "node.k8s.io/v1"],
  ["policy/v1beta1", "1.25", POD_SECURITY, ["PodSecurityPolicy"]],
  ["policy/v1beta1", "1.25", "policy/v1"],
  ["autoscaling/v2beta2", "1.26", "autoscaling/v2"],
  ["flowcontrol.apiserver.k8s.io/v1beta1", "1.26", "flowcontrol.apiserver.k8s.io/v1"],
  ["storage.k8s.io/v1beta1", "1.27", "storage.k8s.io/v1", ["CSIStorageCapacity"]],
  ["flowcontrol.apiserver.k8s.io/v1beta2", "1.29", "flowcontrol.apiserver.k8s.io/v1"],
  ["flowcontrol.apiserver.k8s.io/v1beta3", "1.32", "flowcontrol.apiserver.k8s.io/v1"],
];

/** What to tell the user if Kubernetes no longer serves this kind in this version. */
export function removalOf({ apiVersion, kind }: { apiVersion: string; kind: string }): string | undefined {
  const removal = REMOVALS.find(([version, , , kinds]) => version === apiVersion && (kinds?.includes(kind) ?? true));
  return removal && `${apiVersion} ${kind} was removed in Kubernetes ${removal[1]}. Use ${removal[2]}.`;
}
