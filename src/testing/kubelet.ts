import type { KubeClient, LiveObject } from "../kube/client";
import { ignoring } from "../kube/errors";
import { PODS } from "../kube/types";
import { follow } from "../kube/watch";
import { listAt, stringAt } from "../common/json";

const NODE = "stand-in";
const NODES = { apiVersion: "v1", kind: "Node", plural: "nodes", namespaced: false };

/**
 * Stands in for the kubelet: it runs nothing, and only writes the status that Pods would get. A Pod becomes ready,
 * or succeeds if it runs to completion. The image tags `:missing` and `:failing` make it fail to pull, or exit with 1.
 */
export async function runKubelet(client: KubeClient): Promise<void> {
  // DaemonSets need a node to want a Pod. Pods are never bound to it, so that deleting one takes no grace period.
  const labels = { "kubernetes.io/hostname": NODE, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64" };
  await client.apply(NODES, { apiVersion: "v1", kind: "Node", metadata: { name: NODE, labels } });
  await client.mergePatch(NODES, { name: NODE }, { spec: { taints: null } });

  const start = (pod: LiveObject): void => {
    if (pod.metadata.deletionTimestamp || listAt(pod, ["status", "containerStatuses"]).length > 0) return;
    const patch = { metadata: { uid: pod.metadata.uid }, status: statusFor(pod) };
    // The Pod may be gone by now, and the control plane may be stopping.
    client
      .mergePatch(PODS, pod.metadata, patch, "/status")
      .catch(ignoring(404, 409))
      .catch(() => undefined);
  };
  await follow(
    client,
    PODS,
    {},
    { listed: (pods) => pods.forEach(start), changed: (pod, isDeleted) => isDeleted || start(pod) },
  );
}

function statusFor(pod: LiveObject): object {
  const now = new Date().toISOString();
  const containers = listAt(pod, ["spec", "containers"]).map((container) => ({
    name: stringAt(container, ["name"]),
    image: stringAt(container, ["image"]) ?? "",
  }));
  const hasTag = (tag: string): boolean => containers.some(({ image }) => image.endsWith(`:${tag}`));
  const status = (phase: string, state: object): object => {
    const ready = "running" in state;
    return {
      phase,
      startTime: now,
      conditions: [{ type: "Ready", status: ready ? "True" : "False", lastTransitionTime: now }],
      containerStatuses: containers.map((container) => ({ ...container, imageID: "", restartCount: 0, ready, state })),
    };
  };
  const runsForEver = stringAt(pod, ["spec", "restartPolicy"]) === "Always";
  if (hasTag("missing"))
    return status("Pending", { waiting: { reason: "ImagePullBackOff", message: "Back-off pulling image" } });
  if (hasTag("failing") && runsForEver) return status("Running", { waiting: { reason: "CrashLoopBackOff" } });
  if (hasTag("failing")) return status("Failed", { terminated: { exitCode: 1, reason: "Error", finishedAt: now } });
  if (runsForEver) return status("Running", { running: { startedAt: now } });
  return status("Succeeded", { terminated: { exitCode: 0, reason: "Completed", finishedAt: now } });
}
