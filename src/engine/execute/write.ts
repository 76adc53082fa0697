import type { KubeClient, LiveObject } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { hasCode, KubeError } from "../../kube/errors";
import { backoffMs, pause } from "../../kube/requester";
import { CRD } from "../../manifest/kinds";
import { groupKindOf } from "../../manifest/object";
import { ManifestsError } from "../../common/problem";
import { awaitGone } from "../wait/await-gone";
import type { Present } from "../wait/await-ready";
import { type Change, type Comparer, isWrite } from "../plan/compare";
import { isRedefined, letCollectorForget } from "./collector";
import { startDeletion } from "./delete";
import { ONLY_IF_ABSENT } from "../ownership/inventory";
import { inheritFields } from "../ownership/may-write";
import { awaitType } from "../read/placement";
import type { Run } from "../set";

/** How long the server may take to act on a Role, a CRD or a quota that this run has just written. */
const SETTLING_MS = 4000;
const CONFLICT_ATTEMPTS = 30;
const EVENTS = { create: "created", replace: "replaced" } as const;

/**
 * Writes one object, on the condition that it is still as it was when we judged it ours. If it is not, it is judged
 * again. Gives nothing if it turns out not to be ours to write.
 */
export async function writeChange(run: Run, comparer: Comparer, planned: Change): Promise<Present | undefined> {
  const { client } = run;
  const type = await awaitType(client, planned, client.patience.until);
  const settledAt = Date.now() + SETTLING_MS;
  for (let change = planned, attempt = 0; ; attempt++) {
    if (change.title?.by === "nothing" && change.action === "refuse") throw new ManifestsError(change.title.reason);
    if (change.action === "skip") return undefined;
    try {
      const live = isWrite(change) ? await send(run, type, change) : change.live;
      run.report({
        type: planned.action === "update" ? "updated" : EVENTS[planned.action as keyof typeof EVENTS],
        object: change.ref,
      });
      return live && { ...change, type, live };
    } catch (error) {
      const isSettling = planned.isUnchecked && Date.now() < settledAt && maySettle(error, planned);
      if (!isSettling && !(hasCode(error, 409) && attempt < CONFLICT_ATTEMPTS)) throw error;
      if (attempt > 0 || isSettling) await pause(backoffMs(Math.min(attempt, 3)), client.patience.signal);
      change = await comparer.compare({ ...planned, type }, await client.get(type, change.ref));
    }
  }
}

function maySettle(error: unknown, { isDefinedHere }: Change): boolean {
  if (!(error instanceof KubeError) || error.said.includes("denied the request") || error.isWebhookFailure)
    return false;
  return isDefinedHere || error.code === 403 || error.code === 404;
}

async function send(run: Run, type: ResourceType, { action, ref, live, title, body }: Change): Promise<LiveObject> {
  if (live && title && action === "update") {
    const current = await inheritFields(run.client, { type, live }, title);
    return applyAt(run.client, type, body, current.metadata.resourceVersion);
  }
  const lingering = live && (await startDeletion(run, { type, live }));
  if (lingering) await awaitGone(run, [lingering]);
  if (live && isRedefined(live, body)) await letCollectorForget(run, ref);
  // What the old CRD served may differ from what the new one will.
  if (live && groupKindOf(live) === CRD) run.client.discovery.forget();
  return applyAt(run.client, type, body, ONLY_IF_ABSENT);
}

function applyAt(
  client: KubeClient,
  type: ResourceType,
  body: Change["body"],
  resourceVersion: string,
): Promise<LiveObject> {
  return client.apply(type, { ...body, metadata: { ...body.metadata, resourceVersion } });
}
