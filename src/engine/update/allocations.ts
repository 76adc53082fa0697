import { childOf, type FieldPath, type Json, listAt, stringAt, valueAt, withValueAt } from "../../common/json";
import { hasCode } from "../../kube/errors";
import { findValues } from "../../manifest/jsonpath";
import { groupKindOf, isSecret, type KubeObject } from "../../manifest/object";
import { pairItems } from "./managed-fields";

// What the cluster picks for an object once. A dry run picks stand-ins, and a backup holds them as if they were
// declared, so these few cannot be learnt from the server.

const JOB_LABELS = ["controller-uid", "job-name"].flatMap((name) => [name, `batch.kubernetes.io/${name}`]);

const ASSIGNED = new Map<string, readonly FieldPath[]>([
  ["PersistentVolumeClaim", [["spec", "volumeName"]]],
  ["PersistentVolume", [["spec", "claimRef"]]],
  ["Pod", [["spec", "nodeName"]]],
  ["Job.batch", [["spec", "selector"], ...JOB_LABELS.map((name) => ["spec", "template", "metadata", "labels", name])]],
]);

/** The places in a live object that the cluster filled in, and that keep their values unless they are declared. */
export function assignedIn(live: KubeObject): FieldPath[] {
  return (ASSIGNED.get(groupKindOf(live)) ?? []).filter((path) => valueAt(live, path) !== undefined);
}

/** The places that an update which leaves them out inherits, where a new object would get a default. */
export function inheritedIn(live: KubeObject): FieldPath[] {
  const isDualStack = groupKindOf(live) === "Service" && /Dual/.test(stringAt(live, ["spec", "ipFamilyPolicy"]) ?? "");
  return isDualStack
    ? [
        ["spec", "ipFamilyPolicy"],
        ["spec", "ipFamilies"],
      ]
    : [];
}

const PORTS = ["spec", "ports"];
const HEALTH_PORT = ["spec", "healthCheckNodePort"];

/** A dry run's Service, with the addresses and ports that the live one has in place of stand-ins. */
export function withLiveAllocations<T extends KubeObject>(result: T, declared: KubeObject, live: KubeObject): T {
  if (groupKindOf(live) !== "Service") return result;
  const isAsked = (name: string): boolean => Boolean(childOf(declared.spec, name));
  const addresses = listAt(live, ["spec", "clusterIPs"]).slice(0, listAt(result, ["spec", "clusterIPs"]).length);
  const allocations = new Map(
    nodePortsFor(result, declared, live).map((port, index): [FieldPath, Json | undefined] => [
      [...PORTS, index, "nodePort"],
      port,
    ]),
  );
  if (!isAsked("healthCheckNodePort")) allocations.set(HEALTH_PORT, valueAt(live, HEALTH_PORT));
  if (!isAsked("clusterIP") && !isAsked("clusterIPs"))
    allocations
      .set(["spec", "clusterIP"], addresses[0])
      .set(["spec", "clusterIPs"], addresses[0] ? addresses : undefined);
  return [...allocations]
    .filter(([path]) => valueAt(result, path) !== undefined)
    .reduce((service, [path, value]) => withValueAt(service, path, value), result);
}

/** A port keeps its node port if it keeps its name or its number, unless the manifest gives that to another. */
function nodePortsFor(result: KubeObject, declared: KubeObject, live: KubeObject): (Json | undefined)[] {
  const [ports, livePorts] = [listAt(result, PORTS), listAt(live, PORTS)];
  const nodePorts = ports.map<Json | undefined>(
    (_port, index) => valueAt(declared, [...PORTS, index, "nodePort"]) || undefined,
  );
  for (const keyNames of [["name"], ["port", "protocol"]]) {
    const taken = new Set(nodePorts);
    pairItems(ports, livePorts, keyNames).forEach((at, index) => {
      const former = valueAt(livePorts, [at ?? -1, "nodePort"]);
      if (!taken.has(former)) nodePorts[index] ??= former;
    });
  }
  return nodePorts;
}

/** What a Service holds, or asks for, that no other can have at the same time. */
export function allocationsOf(service: KubeObject): string[] {
  if (groupKindOf(service) !== "Service") return [];
  const named = (noun: string, ...paths: string[]): string[] =>
    paths
      .flatMap((path) => findValues(service, path))
      .flatMap((value) => (value && value !== "None" ? [`the ${noun} ${String(value)}`] : []));
  const ports = named("node port", ".spec.ports[*].nodePort", ".spec.healthCheckNodePort");
  return [...new Set([...named("address", ".spec.clusterIP", ".spec.clusterIPs[*]"), ...ports])];
}

export function isAllocationRefusal(error: unknown): boolean {
  return (
    hasCode(error, 422) &&
    error.causes.length > 0 &&
    error.causes.every(({ message }) => message?.includes("already allocated"))
  );
}

const ACCOUNT = ["metadata", "annotations", "kubernetes.io/service-account.name"];

/** A field whose change the server accepts, though it only acts on it in a new object. */
export function fixedAtCreation(declared: KubeObject, live: KubeObject): FieldPath | undefined {
  if (isSecret(live) && live.type === "kubernetes.io/service-account-token")
    return stringAt(declared, ACCOUNT) === stringAt(live, ACCOUNT) ? undefined : ACCOUNT;
  const isHeadless = (service: KubeObject): boolean =>
    [["clusterIP"], ["clusterIPs", 0]].some((path) => valueAt(service.spec, path) === "None");
  const needsAddress = !isHeadless(declared) && valueAt(declared, ["spec", "type"]) !== "ExternalName";
  return groupKindOf(live) === "Service" && isHeadless(live) && needsAddress ? ["spec", "clusterIP"] : undefined;
}
