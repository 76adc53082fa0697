import type { LiveObject } from "../../kube/client";
import { CRD, definedKind } from "../../manifest/kinds";
import { groupKindOf, type KubeObject, type ObjectRef, refOf } from "../../manifest/object";
import { markOf, PART_OF } from "./mark";

// The objects that the rules on deletion treat apart.

const SYSTEM_NAMESPACES = new Set(["default", "kube-system", "kube-public", "kube-node-lease"]);
/** What a mesh or a distribution copies into every Namespace. */
const ROOT_CERTIFICATES = /^(istio-ca-(root-cert|crl)(-.+)?|openshift-service-ca\.crt|linkerd-identity-trust-roots)$/;
const TRUST_BUNDLE_LABEL = "trust.cert-manager.io/bundle";
const LEADER_ANNOTATION = "control-plane.alpha.kubernetes.io/leader";

/** A claim or a volume. */
export function holdsData(ref: ObjectRef): boolean {
  return /^PersistentVolume(Claim)?$/.test(groupKindOf(ref));
}

export function isSystemNamespace(ref: ObjectRef): boolean {
  return groupKindOf(ref) === "Namespace" && SYSTEM_NAMESPACES.has(ref.name);
}

/** Whether deleting it deletes other objects too. */
export function isContainer(ref: ObjectRef): boolean {
  return groupKindOf(ref) === "Namespace" || groupKindOf(ref) === CRD;
}

export function contains(container: KubeObject, ref: ObjectRef): boolean {
  return container.kind === "Namespace"
    ? ref.namespace === container.metadata.name
    : groupKindOf(ref) === definedKind(container);
}

/** What Kubernetes itself makes in every Namespace. */
export function comesWithNamespace(ref: ObjectRef): boolean {
  return /^(ServiceAccount default|ConfigMap kube-root-ca\.crt)$/.test(`${groupKindOf(ref)} ${ref.name}`);
}

/** Whether nobody would miss it if its Namespace went: a controller made it, and it holds nothing of its own. */
export function isIncidental(object: LiveObject): boolean {
  const { name, labels = {}, annotations = {} } = object.metadata;
  if (markOf(object)) return false;
  if (comesWithNamespace(refOf(object)) || LEADER_ANNOTATION in annotations) return true;
  switch (groupKindOf(object)) {
    case "Lease.coordination.k8s.io":
      return true;
    case "Endpoints":
      return "endpoints.kubernetes.io/managed-by" in labels || PART_OF in labels;
    case "ConfigMap":
      return ROOT_CERTIFICATES.test(name) || TRUST_BUNDLE_LABEL in labels;
    default:
      return false;
  }
}
