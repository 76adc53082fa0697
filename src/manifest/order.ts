import { stringAt } from "../common/json";
import { CRD, definedKind, isBuiltIn } from "./kinds";
import { describe, groupKindOf, keyOf, type KubeObject, type Manifest, refOf } from "./object";
import { ManifestsError } from "../common/problem";

const DEPENDS_ON = "config.kubernetes.io/depends-on";

/** Objects are applied in this order, and deleted in the opposite one. */
enum Rank {
  /** Only for deleting: what a Namespace still holds can best be told once the CRDs have gone. */
  Last,
  Foundation,
  Configuration,
  Binding,
  Workload,
  /** What makes the API server call a workload, and so must not be there before it. */
  Registration,
  /** What a controller acts on, and so needs that controller to come and to go. */
  Managed,
}

const RANKS = new Map<string, Rank>([
  ["Namespace", Rank.Foundation],
  [CRD, Rank.Foundation],
  ["IngressClass.networking.k8s.io", Rank.Foundation],
  ["PriorityClass.scheduling.k8s.io", Rank.Foundation],
  ["StorageClass.storage.k8s.io", Rank.Foundation],
  ["ClusterRoleBinding.rbac.authorization.k8s.io", Rank.Binding],
  ["RoleBinding.rbac.authorization.k8s.io", Rank.Binding],
  ["CronJob.batch", Rank.Workload],
  ["DaemonSet.apps", Rank.Workload],
  ["Deployment.apps", Rank.Workload],
  ["Job.batch", Rank.Workload],
  ["Pod", Rank.Workload],
  ["ReplicaSet.apps", Rank.Workload],
  ["ReplicationController", Rank.Workload],
  ["StatefulSet.apps", Rank.Workload],
  ["APIService.apiregistration.k8s.io", Rank.Registration],
  ["MutatingAdmissionPolicyBinding.admissionregistration.k8s.io", Rank.Registration],
  ["MutatingWebhookConfiguration.admissionregistration.k8s.io", Rank.Registration],
  ["ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io", Rank.Registration],
  ["ValidatingWebhookConfiguration.admissionregistration.k8s.io", Rank.Registration],
]);

export type Direction = "apply" | "delete";

function rankOf(object: KubeObject, direction: Direction): Rank {
  if (!isBuiltIn(object.apiVersion)) return Rank.Managed;
  // The token controller deletes such a Secret if its ServiceAccount is not there yet.
  if (object.type === "kubernetes.io/service-account-token") return Rank.Binding;
  const holdsLoadBalancer =
    object.kind === "Ingress" || (object.kind === "Service" && stringAt(object, ["spec", "type"]) === "LoadBalancer");
  if (direction === "delete" && object.kind === "Namespace") return Rank.Last;
  if (direction === "delete" && holdsLoadBalancer) return Rank.Managed;
  return RANKS.get(groupKindOf(object)) ?? Rank.Configuration;
}

/** Whether it runs nothing, and waits for nothing. */
export function isPassive(manifest: Manifest): boolean {
  return rankOf(manifest.object, "apply") < Rank.Workload && explicitDependencies(manifest).length === 0;
}

/** The keys of the objects that an object's depends-on annotation names. */
export function explicitDependencies({ object, locate }: Manifest): string[] {
  const path = ["metadata", "annotations", DEPENDS_ON];
  const entries = (stringAt(object, path) ?? "").split(",").map((entry) => entry.trim());
  return entries.filter(Boolean).map((entry) => {
    const [, group, namespace, kind, name] = /^([^/]*)\/(?:namespaces\/([^/]+)\/)?([^/]+)\/([^/]+)$/.exec(entry) ?? [];
    if (kind && name) return keyOf({ apiVersion: `${group}/`, kind, name, namespace });
    const message = `${DEPENDS_ON} holds "${entry}". Write GROUP/namespaces/NAMESPACE/KIND/NAME, or GROUP/KIND/NAME for a cluster-scoped object.`;
    throw new ManifestsError([{ where: locate(path), object: describe(refOf(object)), message }]);
  });
}

/** Groups objects into stages, in the order to work through them. Within a stage, all can go at once. */
export function stagesOf<T extends Manifest>(manifests: readonly T[], direction: Direction): T[][] {
  const byKey = new Map(manifests.map((manifest) => [keyOf(refOf(manifest.object)), manifest]));
  const definers = new Map(
    manifests.filter(({ object }) => groupKindOf(object) === CRD).map((crd) => [definedKind(crd.object), crd]),
  );
  const depths = new Map<T, number>();
  const needsOf = (manifest: T): T[] => {
    const { object } = manifest;
    return [
      byKey.get(`Namespace ${object.metadata.namespace}`),
      definers.get(groupKindOf(object)),
      ...explicitDependencies(manifest).map((key) => byKey.get(key)),
    ].flatMap((need) => need ?? []);
  };

  // With a stack of its own, since a chain of dependencies can be longer than the call stack allows.
  function depthOf(start: T): number {
    const [trail, isOnTrail] = [[start], new Set([start])];
    for (let manifest = trail.at(-1); manifest && !depths.has(start); manifest = trail.at(-1)) {
      const needs = needsOf(manifest);
      const next = needs.find((need) => !depths.has(need));
      if (next && isOnTrail.has(next)) throw cycle([...trail.slice(trail.indexOf(next)), next]);
      if (next) {
        trail.push(next);
        isOnTrail.add(next);
      } else {
        depths.set(
          manifest,
          Math.max(rankOf(manifest.object, direction), ...needs.map((need) => (depths.get(need) ?? 0) + 1)),
        );
        trail.pop();
      }
    }
    return depths.get(start) ?? 0;
  }

  const stages: T[][] = [];
  for (const manifest of manifests) (stages[depthOf(manifest)] ??= []).push(manifest);
  const ordered = stages.filter(Boolean);
  return direction === "apply" ? ordered : ordered.reverse();
}

function cycle(members: readonly Manifest[]): ManifestsError {
  const chain = members.map(({ object }) => describe(refOf(object))).join(" -> ");
  return new ManifestsError([
    { where: members[0]?.locate(), message: `${DEPENDS_ON} makes a cycle: ${chain}. Break it.` },
  ]);
}

export function isWorkload(object: KubeObject): boolean {
  return RANKS.get(groupKindOf(object)) === Rank.Workload;
}
