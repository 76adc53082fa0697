import type { KubeClient, LiveObject } from "../../kube/client";
import { PODS } from "../../kube/types";
import { childOf, isObject, type Json, listAt, stringAt, valueAt } from "../../common/json";

const PODS_READ = 50;
const REASONS_SHOWN = 3;

export interface PodReason {
  /** Such as `ImagePullBackOff`, with its message. */
  readonly reason: string;
  /** The same, with the Pod and the container. */
  readonly line: string;
}

/** Why the Pods of a workload are not ready. It gives none if they cannot be read. */
export async function podReasons(client: KubeClient, workload: LiveObject): Promise<PodReason[]> {
  const labels = valueAt(workload, ["spec", "selector", "matchLabels"]);
  let pods = workload.kind === "Pod" ? [workload] : [];
  if (isObject(labels)) {
    const labelSelector = Object.entries(labels)
      .map(([name, value]) => `${name}=${String(value)}`)
      .join();
    const scope = { namespace: workload.metadata.namespace, labelSelector, limit: PODS_READ };
    pods = await client
      .with({ authUntil: 0 })
      .list(PODS, scope)
      .then(
        ({ items }) => items,
        () => [],
      );
  }
  const distinct = new Map(
    pods.flatMap((pod) =>
      reasonsOf(pod).map(({ reason, line }) => [line, { reason, line: `Pod ${pod.metadata.name}: ${line}` }]),
    ),
  );
  return [...distinct.values()].slice(0, REASONS_SHOWN);
}

function reasonsOf(pod: LiveObject): PodReason[] {
  const said = (state: Json | undefined): string =>
    [stringAt(state, ["reason"]), stringAt(state, ["message"])].filter(Boolean).join(": ");
  const containers = [
    ...listAt(pod, ["status", "initContainerStatuses"]),
    ...listAt(pod, ["status", "containerStatuses"]),
  ];
  const ofContainers = containers.flatMap((container) => {
    const waiting = valueAt(container, ["state", "waiting"]);
    const ended = valueAt(container, ["state", "terminated"]) ?? valueAt(container, ["lastState", "terminated"]);
    const code = childOf(ended, "exitCode");
    // A termination message is the container's own output, which may hold anything, so it is left out.
    const parts = [said(waiting), code ? `${stringAt(ended, ["reason"])}, exit code ${String(code)}` : ""].filter(
      Boolean,
    );
    const reason = parts.join("; ");
    return childOf(container, "ready") || parts.length === 0
      ? []
      : [{ reason, line: `container ${stringAt(container, ["name"])}: ${reason}` }];
  });
  if (ofContainers.length > 0) return ofContainers;
  const unmet = listAt(pod, ["status", "conditions"]).filter(
    (each) => childOf(each, "status") === "False" && childOf(each, "reason") !== "PodCompleted",
  );
  return unmet
    .map(said)
    .filter(Boolean)
    .slice(0, 1)
    .map((reason) => ({ reason, line: reason }));
}
