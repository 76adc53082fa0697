import { listInventories, readInventory, type StoredInventory } from "./ownership/inventory";
import { currentWriter } from "./ownership/lease";
import { markOf } from "./ownership/mark";
import { podReasons } from "./wait/pod-reasons";
import { readinessOf } from "./wait/readiness";
import { locateAll } from "./read/placement";
import { labelOf, type SetId } from "./set";
import { Snapshot } from "./read/snapshot";
import { isRelease } from "../helm/chart";
import type { KubeClient, LiveObject } from "../kube/client";
import { keyOf, type ObjectRef } from "../manifest/object";

export interface MemberStatus {
  readonly object: ObjectRef;
  /** `finished` is a Job that has run, and that its TTL has removed. */
  readonly state: "ready" | "waiting" | "failed" | "missing" | "finished";
  /** What it lacks, with what its Pods say. */
  readonly detail?: string;
  /** The first of its Pods' reasons alone, such as `ImagePullBackOff`. */
  readonly reason?: string;
}

export interface SetStatus {
  readonly name: string;
  readonly namespace: string;
  readonly managedBy: "terraform" | "client";
  /** `applying` while a run is under way, and after one that stopped short. */
  readonly state: "applying" | "applied";
  /** The holder of the set's lease. */
  readonly writer?: string;
  readonly members: readonly MemberStatus[];
}

/** Each explanation takes a request. */
const EXPLAINED = 20;

/** The sets whose bookkeeping is in a namespace, or anywhere, with their members and how ready each is. */
export async function status(client: KubeClient, { name, namespace }: Partial<SetId>): Promise<SetStatus[]> {
  const found =
    name !== undefined && namespace !== undefined
      ? [(await readInventory(client, { name, namespace })) ?? []].flat()
      : await listInventories(client, namespace);
  return Promise.all(found.filter((each) => (name ?? each.name) === each.name).map((each) => statusOf(client, each)));
}

async function statusOf(client: KubeClient, inventory: StoredInventory): Promise<SetStatus> {
  const { name, namespace, state, stack, members, finished } = inventory;
  const snapshot = new Snapshot(inventory);
  const targets = await locateAll(client, members);
  const [writer] = await Promise.all([currentWriter(client, inventory), snapshot.load(client, targets)]);
  const present = new Map(targets.map((target) => [keyOf(target.ref), snapshot.get(target)]));
  let explanations = EXPLAINED;

  async function memberStatus(object: ObjectRef, live: LiveObject | undefined): Promise<MemberStatus> {
    if (!live || markOf(live)?.set !== labelOf(inventory))
      return { object, state: keyOf(object) in finished ? "finished" : "missing" };
    if (live.metadata.deletionTimestamp)
      return {
        object,
        state: "waiting",
        detail: `It is being deleted. Finalizers: ${live.metadata.finalizers?.join(", ") ?? "none"}.`,
      };
    const verdict = readinessOf(live);
    const reasons = verdict.state !== "ready" && explanations-- > 0 ? await podReasons(client, live) : [];
    const detail = verdict.detail && [verdict.detail, ...reasons.map(({ line }) => line)].join(" ");
    return { object, state: verdict.state, detail, reason: reasons[0]?.reason };
  }

  // One that another set has taken over is listed until this set is next written.
  const hasMoved = (member: ObjectRef): boolean => {
    const live = present.get(keyOf(member));
    const owner = live && markOf(live)?.set;
    return owner !== undefined && owner !== labelOf(inventory);
  };
  const statuses = await Promise.all(
    members
      .filter((member) => !hasMoved(member) && !isRelease(member))
      .map((member) => memberStatus(member, present.get(keyOf(member)))),
  );
  return { name, namespace, managedBy: stack ? "terraform" : "client", state, writer, members: statuses };
}
