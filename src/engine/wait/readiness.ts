import { stringAt, toJson, valueAt } from "../../common/json";
import { findValues } from "../../manifest/jsonpath";
import { CRD, isBuiltIn } from "../../manifest/kinds";
import { groupKindOf, isSecret, type KubeObject } from "../../manifest/object";
import type { WaitFor } from "../options";
import { type Condition, conditionOf, isBehind } from "./conditions";
import { READY, type Verdict } from "./wait";

type Rule = (object: KubeObject, earlier?: KubeObject) => Verdict;

const waiting = (detail: string): Verdict => ({ state: "waiting", detail });
const failed = (detail: string): Verdict => ({ state: "failed", detail });

function count(object: KubeObject, section: "spec" | "status", field: string, absent = 0): number {
  return Number(valueAt(object, [section, field]) ?? absent);
}

function requireCondition(object: KubeObject, type: string, status = "True"): Verdict {
  const condition = conditionOf(object, type);
  if (!condition) return waiting(`It has no ${type} condition yet.`);
  if (condition.isStale) return UNSEEN;
  return condition.status?.toLowerCase() === status.toLowerCase() ? READY : waiting(condition.text);
}

const UNSEEN = waiting("Its controller has not seen the change yet.");

/** Ready once each of these status counts has reached what is wanted. */
function reaches(
  object: KubeObject,
  counts: readonly (readonly [field: string, wanted: number, word: string])[],
): Verdict {
  if (isBehind(object, count(object, "status", "observedGeneration"))) return UNSEEN;
  const short = counts.find(([field, wanted]) => count(object, "status", field) < wanted);
  if (!short) return READY;
  const obstacle = conditionOf(object, "ReplicaFailure");
  return waiting(
    `${count(object, "status", short[0])} of ${short[1]} Pods are ${short[2]}.${obstacle ? ` ${obstacle.text}` : ""}`,
  );
}

/** Its controller has been told to leave it alone, so there is nothing to wait for. */
export function isSuspended(object: KubeObject): boolean {
  return valueAt(object, ["spec", "suspend"]) === true;
}

const replicasOf = (object: KubeObject): number => count(object, "spec", "replicas", 1);
const updatesOnDelete = (object: KubeObject): boolean =>
  stringAt(object, ["spec", "updateStrategy", "type"]) === "OnDelete";

/** A controller leaves a failure standing until it gets further, so one from before the wait may be mended by now. */
function failedIfNew(condition: Condition, earlier: KubeObject | undefined, detail: string): Verdict {
  const isOld = earlier && toJson(conditionOf(earlier, condition.type)?.source) === toJson(condition.source);
  return isOld ? waiting(detail) : failed(detail);
}

const deployment: Rule = (object, earlier) => {
  if (valueAt(object, ["spec", "paused"])) return READY;
  const wanted = replicasOf(object);
  let verdict = reaches(object, [
    ["updatedReplicas", wanted, "updated"],
    ["availableReplicas", wanted, "available"],
  ]);
  if (verdict === UNSEEN) return verdict;
  const old = count(object, "status", "replicas") - count(object, "status", "updatedReplicas");
  if (verdict === READY && old > 0) verdict = waiting(`${old} old Pods are still running.`);
  const progress = conditionOf(object, "Progressing");
  const hasGivenUp = verdict !== READY && progress?.reason === "ProgressDeadlineExceeded";
  return hasGivenUp ? failedIfNew(progress, earlier, `${progress.text} ${verdict.detail}`) : verdict;
};

const statefulSet: Rule = (object) => {
  const wanted = replicasOf(object);
  const heldBack = updatesOnDelete(object)
    ? wanted
    : Number(valueAt(object, ["spec", "updateStrategy", "rollingUpdate", "partition"]) ?? 0);
  return reaches(object, [
    ["updatedReplicas", wanted - heldBack, "updated"],
    ["readyReplicas", wanted, "ready"],
  ]);
};

const daemonSet: Rule = (object) => {
  const wanted = count(object, "status", "desiredNumberScheduled");
  return reaches(object, [
    ["updatedNumberScheduled", updatesOnDelete(object) ? 0 : wanted, "updated"],
    ["numberAvailable", wanted, "available"],
  ]);
};

const replicaSet: Rule = (object) => reaches(object, [["availableReplicas", replicasOf(object), "available"]]);

function jobFailureOf(object: KubeObject): Condition | undefined {
  return [conditionOf(object, "Failed"), conditionOf(object, "FailureTarget")].find((each) => each?.status === "True");
}

/** Undefined while a Job has not ended. */
export function jobOutcomeOf(object: KubeObject): "complete" | "failed" | undefined {
  if (jobFailureOf(object)) return "failed";
  return conditionOf(object, "Complete")?.status === "True" ? "complete" : undefined;
}

const job: Rule = (object) => {
  const failure = jobFailureOf(object);
  if (failure) return failed(failure.text);
  if (jobOutcomeOf(object) || isSuspended(object)) return READY;
  const [active, succeeded, failures] = ["active", "succeeded", "failed"].map((field) =>
    count(object, "status", field),
  );
  return waiting(`It has not completed: ${active} Pods active, ${succeeded} succeeded, ${failures} failed.`);
};

const pod: Rule = (object) => {
  const phase = stringAt(object, ["status", "phase"]);
  if (phase === "Failed") return failed("Its phase is Failed.");
  return phase === "Succeeded" ? READY : requireCondition(object, "Ready");
};

const definition: Rule = (object) => {
  const names = conditionOf(object, "NamesAccepted");
  return names?.status === "False" ? failed(names.text) : requireCondition(object, "Established");
};

/** By the conventions that most controllers follow. One that reports nothing leaves nothing to wait for. */
const customResource: Rule = (object, earlier) => {
  if (isSuspended(object)) return READY;
  if (isBehind(object, valueAt(object, ["status", "observedGeneration"]))) return UNSEEN;
  const [stalled, reconciling] = [conditionOf(object, "Stalled"), conditionOf(object, "Reconciling")];
  if (stalled?.status === "True" && !stalled.isStale) return failedIfNew(stalled, earlier, stalled.text);
  if (reconciling?.status === "True") return waiting(reconciling.text);
  const summary = ["Ready", "Available", "Programmed"].find((type) => conditionOf(object, type));
  return summary ? requireCondition(object, summary) : READY;
};

// Claims and Services are absent on purpose: a claim may bind only once a Pod uses it, and a Service may never get
// an address. `waitFor` and `.status()` wait for those where it matters.
const RULES = new Map<string, Rule>([
  ["Deployment.apps", deployment],
  ["StatefulSet.apps", statefulSet],
  ["DaemonSet.apps", daemonSet],
  ["ReplicaSet.apps", replicaSet],
  ["ReplicationController", replicaSet],
  ["Job.batch", job],
  ["Pod", pod],
  [CRD, definition],
  ["APIService.apiregistration.k8s.io", (object) => requireCondition(object, "Available")],
]);

function ruleFor(type: { apiVersion: string; kind: string }): Rule | undefined {
  return RULES.get(groupKindOf(type)) ?? (isBuiltIn(type.apiVersion) ? undefined : customResource);
}

export function hasReadiness(type: { apiVersion: string; kind: string }): boolean {
  return ruleFor(type) !== undefined;
}

function requirement(object: KubeObject, { condition, path = "", value }: WaitFor): Verdict {
  if (isBehind(object, valueAt(object, ["status", "observedGeneration"]))) return UNSEEN;
  if (condition) return requireCondition(object, ...(condition.split("=") as [string, string?]));
  const found = findValues(object, path).filter((each) => each !== null && each !== "");
  if (found.length === 0) return waiting(`${path} has no value yet.`);
  if (value === undefined || found.every((each) => String(each) === String(value))) return READY;
  return waiting(
    isSecret(object)
      ? `${path} has another value.`
      : `${path} is ${found.map(toJson).join(", ")}, not ${toJson(value)}.`,
  );
}

/**
 * @param requirements These take the place of the kind's own rule, though a final failure stays one.
 * @param earlier The object as it was when the wait began.
 */
export function readinessOf(object: KubeObject, requirements: readonly WaitFor[] = [], earlier?: KubeObject): Verdict {
  const own = ruleFor(object)?.(object, earlier) ?? READY;
  if (requirements.length === 0) return own;
  const unmet = requirements.map((each) => requirement(object, each)).find((verdict) => verdict !== READY);
  return unmet && own.state === "failed" ? own : (unmet ?? READY);
}
