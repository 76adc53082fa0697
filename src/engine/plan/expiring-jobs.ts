import type { KubeClient } from "../../kube/client";
import { ignoring } from "../../kube/errors";
import { valueAt } from "../../common/json";
import { groupKindOf, keyOf, type KubeObject, refOf } from "../../manifest/object";
import { listInventories, type StoredInventory } from "../ownership/inventory";
import { digestOf } from "../ownership/mark";
import type { DeclaredSet } from "../set";

// Once its TTL has removed a Job, only an inventory knows that it ran. That record moves between sets with the Job.

export type FinishedJobs = Readonly<Record<string, string>>;

/** A Job that the cluster deletes once it has finished. */
export function expires(object: KubeObject): boolean {
  return (
    groupKindOf(object) === "Job.batch" && typeof valueAt(object, ["spec", "ttlSecondsAfterFinished"]) === "number"
  );
}

/** What the set's inventory should say: its own Jobs that have run as now declared, and those whose heir has yet to learn so. */
export async function finishedJobs(
  client: KubeClient,
  set: DeclaredSet,
  inventory: StoredInventory | undefined,
): Promise<FinishedJobs> {
  const { terraform } = set;
  const declared = new Map(
    set.manifests.filter(({ object }) => expires(object)).map(({ object }) => [keyOf(refOf(object)), object]),
  );
  const recorded = inventory?.finished ?? {};
  const members = new Set(declared.size > 0 ? inventory?.members.map(keyOf) : []);
  const departed = Object.keys(recorded).filter((key) => !declared.has(key));
  const isMoving = departed.length > 0 || [...declared.keys()].some((key) => !members.has(key));
  const all =
    terraform && isMoving
      ? await listInventories(client.with({ authUntil: 0 }), set.namespace).catch(ignoring(403))
      : [];
  const others = (all ?? []).filter(({ name, stack }) => name !== set.name && stack === terraform?.stack);

  const own = [...declared].flatMap(([key, job]) => {
    const records = members.has(key) ? [recorded] : others.map(({ finished }) => finished);
    return records.some((record) => record[key] === digestOf(job)) ? [[key, digestOf(job)]] : [];
  });
  const isAwaited = (key: string): boolean => {
    const [namespace, name = ""] = key.replace("Job.batch ", "").split("/");
    const heirs = terraform?.neighbours.heirsOf({ apiVersion: "batch/v1", kind: "Job", namespace, name }) ?? [];
    return heirs.length > 0 && !others.some((other) => other.members.some((member) => keyOf(member) === key));
  };
  return Object.fromEntries([...own, ...departed.filter(isAwaited).map((key) => [key, recorded[key]])]) as FinishedJobs;
}
