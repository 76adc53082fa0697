import { ManifestsError } from "../../common/problem";
import type { LiveObject } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { hasCode, KubeError } from "../../kube/errors";
import { backoffMs, pause } from "../../kube/requester";
import { CRD } from "../../manifest/kinds";
import { groupKindOf } from "../../manifest/object";
import { ONLY_IF_ABSENT } from "../ownership/inventory";
import { requireReplaceable } from "../plan/immutable";
import { isWrite, type Settled, type Write } from "../plan/steps";
import { awaitType } from "../read/placement";
import type { Existing } from "../set";
import { requireCreatable } from "../update/obstacle";
import { sendUpdate } from "../update/send";
import { awaitGone } from "../wait/await-gone";
import { isRedefined, letCollectorForget } from "../wait/collector";
import { startDeletion } from "./delete";
import { type Execution, requireApproved } from "./execution";
import { journalled, noteDisplaced } from "./journal";
import { sparingClaims } from "./spare-claims";

/** How long the server may take to act on a Role, a CRD or a quota that this run has just written. */
const SETTLING_MS = 4000;
const CONFLICT_ATTEMPTS = 30;
const EVENTS = { create: "created", update: "updated", replace: "replaced" } as const;

/**
 * Writes one object, on the condition that it is still as it was when we judged it ours. If it is not, it is judged
 * again. Gives nothing if it turns out not to be ours to write.
 */
export async function write(run: Execution, planned: Write): Promise<Existing | undefined> {
  const { client, plan, approval } = run;
  const type = await awaitType(client, planned.source, client.patience.until);
  const settledAt = Date.now() + SETTLING_MS;
  const compareAgain = async (): Promise<Write | Settled> =>
    plan.comparer.compare({ ...planned.source, type }, await client.get(type, planned.ref));
  for (const step of planned.displaces ?? []) noteDisplaced(run.journal, step);
  const displaced = await Promise.all(
    (planned.displaces ?? []).map((step) => startDeletion(run, step.type, step, false)),
  );
  await awaitGone(
    run,
    displaced.filter((each) => each !== undefined),
  );
  // Until its CRD served the declared version, the object could only be read in another.
  const isOtherVersion = planned.subject && planned.subject.type.apiVersion !== type.apiVersion;
  for (let step = isOtherVersion ? await compareAgain() : planned, attempt = 0; ; attempt++) {
    if (step.action === "refuse") throw new ManifestsError(step.reason ?? "");
    if (step.action === "skip" || (isWrite(step) && step.source.isShared && !approval.covers(step))) return undefined;
    try {
      const live = isWrite(step)
        ? await journalled(run.journal, type, step, (each) => send(run, type, each))
        : step.live;
      run.report({ type: EVENTS[planned.action], object: step.ref });
      return live && { type, live };
    } catch (error) {
      const isSettling = planned.isUnchecked && Date.now() < settledAt && maySettle(error, planned);
      if (!isSettling && !(hasCode(error, 409) && attempt < CONFLICT_ATTEMPTS)) throw error;
      if (attempt > 0 || isSettling) await pause(backoffMs(Math.min(attempt, 3)), client.patience.signal);
      step = await compareAgain();
    }
  }
}

function maySettle(error: unknown, { source }: Write): boolean {
  if (!(error instanceof KubeError) || error.said.includes("denied the request") || error.isWebhookFailure)
    return false;
  return source.isDefinedHere || error.code === 403 || error.code === 404;
}

async function send(run: Execution, type: ResourceType, step: Write): Promise<LiveObject> {
  const { client, plan } = run;
  const { action, live, subject, body } = step;
  requireApproved(run.approval, [step]);
  if (subject && action === "update") {
    const update = await plan.basis.snapshot.updater.methodFor(client, subject);
    if (update.method !== "recreate") return sendUpdate(client, subject, update);
    requireReplaceable(run, subject.live, update.obstacle);
    await requireCreatable(client, subject);
    return send(run, type, { ...step, action: "replace" });
  }
  if (live) await makeWay(run, type, { ...step, live });
  return client.apply(type, { ...body, metadata: { ...body.metadata, resourceVersion: ONLY_IF_ABSENT } });
}

/** Deletes the object that is being replaced, or waits for one that is going anyway. */
export async function makeWay(
  run: Execution,
  type: ResourceType,
  step: Write & { readonly live: LiveObject },
): Promise<void> {
  const { ref, live, body } = step;
  await sparingClaims(run, live.metadata.deletionTimestamp ? [] : [live], async () => {
    const lingering = await startDeletion(run, type, step, false);
    if (lingering) await awaitGone(run, [lingering]);
  });
  if (isRedefined(live, body)) await letCollectorForget(run, ref);
  // What the old CRD served may differ from what the new one will.
  if (groupKindOf(live) === CRD) run.client.discovery.forget();
}
