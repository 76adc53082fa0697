import { isNamespaced } from "../manifest/kinds";
import { groupKindOf } from "../manifest/object";
import type { ResourceType } from "./discovery";

/** The common kinds that every supported cluster serves. Knowing them saves a command the round trip of discovery. */
const STABLE_KINDS = {
  v1: "ConfigMap LimitRange Namespace PersistentVolume PersistentVolumeClaim Pod ResourceQuota Secret Service ServiceAccount",
  "admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
  "apiextensions.k8s.io/v1": "CustomResourceDefinition",
  "apiregistration.k8s.io/v1": "APIService",
  "apps/v1": "DaemonSet Deployment ReplicaSet StatefulSet",
  "autoscaling/v2": "HorizontalPodAutoscaler",
  "batch/v1": "CronJob Job",
  "networking.k8s.io/v1": "Ingress IngressClass NetworkPolicy",
  "policy/v1": "PodDisruptionBudget",
  "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding Role RoleBinding",
  "scheduling.k8s.io/v1": "PriorityClass",
  "storage.k8s.io/v1": "CSIDriver StorageClass",
};

function typeOf(apiVersion: string, kind: string): ResourceType {
  const plural = `${kind.toLowerCase().replace(/y$/, "ie").replace(/s$/, "se")}s`;
  return { apiVersion, kind, plural, namespaced: isNamespaced({ apiVersion, kind }, new Map()) ?? true };
}

/** By `Kind.group`. */
export const STABLE_TYPES: ReadonlyMap<string, ResourceType> = new Map(
  Object.entries(STABLE_KINDS)
    .flatMap(([apiVersion, kinds]) => kinds.split(" ").map((kind) => typeOf(apiVersion, kind)))
    .map((type) => [groupKindOf(type), type]),
);
