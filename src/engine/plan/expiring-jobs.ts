import { valueAt } from "../../common/json";
import { groupKindOf, keyOf, type KubeObject, refOf } from "../../manifest/object";
import { digestOf } from "../ownership/mark";
import type { Basis } from "./basis";

// Once its TTL has removed a Job, only an inventory knows that it ran. That record moves between sets with the Job.

export type FinishedJobs = Readonly<Record<string, string>>;

/** A Job that the cluster deletes once it has finished. */
export function expires(object: KubeObject): boolean {
  return (
    groupKindOf(object) === "Job.batch" && typeof valueAt(object, ["spec", "ttlSecondsAfterFinished"]) === "number"
  );
}

/** What the set's inventory should say: its own Jobs that have run as now declared, and those whose next set has yet to learn so. */
export async function finishedJobs({ client, set, policy, snapshot, inventory }: Basis): Promise<FinishedJobs> {
  const declared = new Map(
    set.manifests.filter(({ object }) => expires(object)).map(({ object }) => [keyOf(refOf(object)), object]),
  );
  const recorded = inventory?.finished ?? {};
  const members = new Set(declared.size > 0 ? inventory?.members.map(keyOf) : []);
  const departed = Object.keys(recorded).filter((key) => !declared.has(key));
  const isMoving = departed.length > 0 || [...declared.keys()].some((key) => !members.has(key));
  const all = policy.stateId !== undefined && isMoving ? await snapshot.inventoriesIn(client, set.namespace) : [];
  const others = all.filter(({ name, stack }) => name !== set.name && policy.owns(stack));

  const own = [...declared].flatMap(([key, job]) => {
    const records = members.has(key) ? [recorded] : others.map(({ finished }) => finished);
    return records.some((record) => record[key] === digestOf(job)) ? [[key, digestOf(job)]] : [];
  });
  const isAwaited = (key: string): boolean => {
    const [namespace, name = ""] = key.replace("Job.batch ", "").split("/");
    const declarers = policy.neighbours.declarersOf({ apiVersion: "batch/v1", kind: "Job", namespace, name });
    return declarers.length > 0 && !others.some((other) => other.members.some((member) => keyOf(member) === key));
  };
  return Object.fromEntries([...own, ...departed.filter(isAwaited).map((key) => [key, recorded[key]])]) as FinishedJobs;
}
