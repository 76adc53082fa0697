import type { LiveObject } from "../../kube/client";
import {
  childOf,
  type FieldPath,
  isObject,
  type Json,
  listAt,
  stringAt,
  valueAt,
  withValueAt,
} from "../../common/json";
import { findPaths } from "../../manifest/jsonpath";
import { groupKindOf, isSecret, type KubeObject, refOf } from "../../manifest/object";
import { matches } from "../../manifest/selector";
import { entriesOf, ownersOf } from "./managed-fields";
import { isOurs } from "./managers";
import type { ApplyOptions } from "../options";

/** While this annotation stays the same, a Secret keeps the values that it has. */
const SECRET_VERSION = "cdktf-manifests/secret-version";

const REPLICAS = ["spec", "replicas"];
const CA_BUNDLES = [
  ".webhooks[*].clientConfig.caBundle",
  ".spec.conversion.webhook.clientConfig.caBundle",
  ".spec.caBundle",
];

export interface YieldContext {
  readonly options: ApplyOptions;
  /** Whether another set of the stack declares an autoscaler for it, which may be yet to arrive. */
  readonly hasComingAutoscaler: boolean;
  /** The autoscalers, declared and live, that could have a say. Undefined if the live ones cannot be seen. */
  autoscalersIn(namespace: string): Promise<readonly KubeObject[] | undefined>;
}

export interface Yielded {
  /** The declaration as it should be sent now: the fields that are another writer's keep their live values. */
  readonly wanted: KubeObject;
  /** Those fields' places in the live object, and those of the fields that others may add. */
  readonly yielded: readonly FieldPath[];
}

export async function yieldFields(declared: KubeObject, live: LiveObject, context: YieldContext): Promise<Yielded> {
  const ignored = (context.options.ignoreFields ?? [])
    .filter((rule) => matches(rule, refOf(declared)))
    .flatMap(({ paths }) => paths);
  const paths = [
    ...ignored.flatMap((path) => [
      ...findPaths(declared, path),
      ...findPaths(live, path).flatMap((found) => ownedCounterpart(found, live, declared)),
    ]),
    ...filledByControllers(declared, live),
    ...((await isAutoscaled(declared, live, context)) ? [REPLICAS] : []),
  ];
  // From the back, so that dropping a list item does not shift the paths that follow.
  const distinct = [...new Map(paths.map((path) => [JSON.stringify(path), path])).values()].reverse();
  const pairs = distinct.map((path) => [path, counterpart(path, declared, live)] as const);
  const injected = injectsCa(declared) ? CA_BUNDLES.flatMap((path) => findPaths(live, path)) : [];
  return {
    wanted: pairs.reduce((object, [path, livePath]) => yieldField(object, path, live, livePath), declared),
    yielded: [
      ...pairs.flatMap(([, livePath]) => (livePath ? [livePath] : [])),
      ...ignored.flatMap((path) => findPaths(live, path)),
      ...injected.filter((path) => !ownersOf(live, path).some(isOurs)),
    ],
  };
}

function yieldField(
  object: KubeObject,
  path: FieldPath,
  live: LiveObject,
  livePath: FieldPath | undefined,
): KubeObject {
  if (!livePath) return object;
  const [wanted, current] = [valueAt(object, path), valueAt(live, livePath)];
  const owners = ownersOf(live, livePath);
  if (
    isObject(wanted) &&
    isObject(current) &&
    Object.keys(current).some((key) => ownersOf(live, [...livePath, key]).length > 0)
  ) {
    const keys = new Set([
      ...Object.keys(wanted),
      ...Object.keys(current).filter((key) => ownersOf(live, [...livePath, key]).some(isOurs)),
    ]);
    return [...keys].reduce((result, key) => yieldField(result, [...path, key], live, [...livePath, key]), object);
  }
  // Leaving a field out gives it up, which is safe only if someone else holds it. Otherwise it would be reset.
  const canLeaveOut = owners.length > 0 && !owners.some(isOurs);
  return withValueAt(object, path, canLeaveOut ? undefined : current);
}

/** The same place in another object, where list items may have moved. Undefined if it lacks such an item. */
function counterpart(path: FieldPath, from: Json, to: Json): FieldPath | undefined {
  const mapped: (string | number)[] = [];
  for (const [depth, step] of path.entries()) {
    if (typeof step === "string") {
      mapped.push(step);
      continue;
    }
    const name = valueAt(from, [...path.slice(0, depth + 1), "name"]);
    const index = listAt(to, mapped).findIndex((item, at) =>
      name === undefined ? at === step : childOf(item, "name") === name,
    );
    if (index < 0) return undefined;
    mapped.push(index);
  }
  return mapped;
}

function ownedCounterpart(livePath: FieldPath, live: LiveObject, declared: KubeObject): FieldPath[] {
  const path = ownersOf(live, livePath).some(isOurs) ? counterpart(livePath, live, declared) : undefined;
  return path ? [path] : [];
}

function injectsCa({ apiVersion }: KubeObject): boolean {
  return /^(admissionregistration|apiextensions|apiregistration)\.k8s\.io\//.test(apiVersion);
}

function filledByControllers(declared: KubeObject, live: LiveObject): FieldPath[] {
  const isTaken = (path: FieldPath): boolean => {
    const livePath = counterpart(path, declared, live);
    return livePath !== undefined && ownersOf(live, livePath).some((entry) => !isOurs(entry));
  };
  if (isSecret(declared)) {
    const version = declared.metadata.annotations?.[SECRET_VERSION];
    const isPinned = version !== undefined && version === live.metadata.annotations?.[SECRET_VERSION];
    const isYielded = (path: FieldPath): boolean =>
      isPinned ? valueAt(live, path) !== undefined : !valueAt(declared, path) && isTaken(path);
    return findPaths(declared, ".data.*").filter(isYielded);
  }
  if (declared.aggregationRule && groupKindOf(declared) === "ClusterRole.rbac.authorization.k8s.io") return [["rules"]];
  if (!injectsCa(declared)) return [];
  const asksForInjection = Object.keys(declared.metadata.annotations ?? {}).some((name) =>
    /\/inject-(ca|apiserver-ca)/.test(name),
  );
  const isStandIn = (path: FieldPath): boolean =>
    !Buffer.from(stringAt(declared, path) ?? "", "base64").includes("CERTIFICATE");
  return CA_BUNDLES.flatMap((path) => findPaths(declared, path)).filter(
    (path) => (asksForInjection || isStandIn(path)) && isTaken(path),
  );
}

async function isAutoscaled(declared: KubeObject, live: LiveObject, context: YieldContext): Promise<boolean> {
  const [wanted, current] = [valueAt(declared, REPLICAS), valueAt(live, REPLICAS)];
  const { namespace, name } = declared.metadata;
  if (current === undefined || wanted === current || namespace === undefined) return false;
  const owners = ownersOf(live, REPLICAS);
  // A count that is not declared only changes if we, a person or a former tool hold it.
  if (
    wanted === undefined &&
    entriesOf(live).length > 0 &&
    owners.every(({ manager }) => manager === "kube-controller-manager")
  )
    return false;
  // KEDA scales to and from zero itself, and the cluster-proportional autoscaler has no HorizontalPodAutoscaler.
  if (owners.some(({ manager = "" }) => /keda|autoscaler/.test(manager))) return true;
  // An autoscaler leaves a workload at zero alone, so zero is never its doing.
  const isRunning = current !== 0 && wanted !== 0;
  if (context.hasComingAutoscaler) return isRunning;
  const autoscalers = await context.autoscalersIn(namespace);
  if (!autoscalers) return owners.some(({ manager }) => manager === "kube-controller-manager");
  const targets = autoscalers.map((autoscaler) => valueAt(autoscaler, ["spec", "scaleTargetRef"]));
  return (
    isRunning && targets.some((target) => childOf(target, "kind") === declared.kind && childOf(target, "name") === name)
  );
}
