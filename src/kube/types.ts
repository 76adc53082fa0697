import type { ResourceType } from "./discovery";

// Kinds that every cluster has, so that using them takes no discovery.

function namespaced(apiVersion: string, kind: string): ResourceType {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced: true };
}

function clusterScoped(apiVersion: string, kind: string): ResourceType {
  return { ...namespaced(apiVersion, kind), namespaced: false };
}

export const AUTOSCALERS = namespaced("autoscaling/v1", "HorizontalPodAutoscaler");
export const CONFIG_MAPS = namespaced("v1", "ConfigMap");
export const LEASES = namespaced("coordination.k8s.io/v1", "Lease");
export const PODS = namespaced("v1", "Pod");
export const SECRETS = namespaced("v1", "Secret");
export const NAMESPACES = clusterScoped("v1", "Namespace");
export const ACCESS_REVIEWS = clusterScoped("authorization.k8s.io/v1", "SelfSubjectAccessReview");
export const SELF_REVIEWS = clusterScoped("authentication.k8s.io/v1", "SelfSubjectReview");
export const WEBHOOK_CONFIGURATIONS = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"].map((kind) =>
  clusterScoped("admissionregistration.k8s.io/v1", kind),
);
