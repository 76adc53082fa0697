import { ManifestsError } from "../../common/problem";
import { isMissingNamespace } from "../../kube/errors";
import { backoffMs, pause } from "../../kube/requester";
import { keyOf } from "../../manifest/object";
import { missingNamespace } from "../failures";
import type { StoredInventory } from "../ownership/inventory";
import { type LeaseOptions, withLease } from "../ownership/lease";
import { instanceOf, type Outcome } from "../plan/bookkeeping";
import type { Approval } from "../plan/effects";
import { formerContext, hasWork, type Plan, plan as makePlan } from "../plan/plan";
import { isPatch, isRemoval, isWrite, type Step, type Write } from "../plan/steps";
import { Snapshot } from "../read/snapshot";
import type { Run } from "../set";
import { destroy } from "./destroy";
import { type Approve, type Execution, requireApproved } from "./execution";
import { finishReleases, removeWithReleases, runPostHooks } from "./releases";
import type { Journal } from "./journal";
import { recordFinishedJobs, recordIntent, recordOutcome, strikeFromFormerSets } from "./record";
import { rollBack } from "./roll-back";
import { Rollout } from "./rollout";
import { write } from "./write";

/** How long a kind may take to appear after what the set depends on, such as an operator, has been applied. */
const KIND_ARRIVAL_MS = 20_000;

export interface Shortcuts extends LeaseOptions {
  /** What was read a moment ago, to save reading it again. */
  readonly snapshot?: Snapshot;
}

/**
 * Makes the cluster match the set, and gives the plan that it followed. It can be stopped anywhere, and the next run
 * finishes the job.
 */
export async function apply(run: Run, approve: Approve, shortcuts: Shortcuts = {}): Promise<Plan> {
  const prepare = async (from = new Snapshot(run.set)): Promise<Execution> => {
    const plan = await finalPlan(run, from);
    const approval = await approve(plan);
    return { ...run, plan: withinApproval(plan, approval), approval };
  };
  const { plan, approval, isOvertaken } = await withLease(run, shortcuts, async (lease) => {
    let execution = await prepare(shortcuts.snapshot);
    if (isAsRecorded(execution.plan)) {
      await new Rollout(execution).awaitAll();
      return { ...execution, isOvertaken: false };
    }
    execution = await withHomeNamespace(execution);
    const client = await lease.acquire();
    if (lease.followsAnotherRun(execution.plan.basis.inventory)) execution = await prepare();
    let intent: StoredInventory | undefined;
    while (!(intent = await recordIntent({ ...execution, client }))) execution = await prepare();
    const outcome = await execute({ ...execution, client });
    // The last write holds only if the inventory is still as this run left it, so it needs no lease.
    void lease.release();
    return { ...execution, isOvertaken: !(await recordOutcome(execution, intent, outcome)) };
  }).catch((error: unknown) => {
    throw isMissingNamespace(error) ? new ManifestsError(missingNamespace(run.set.namespace)) : error;
  });
  // Someone else has changed the inventory, so the set is compared with the cluster once more.
  if (isOvertaken) await apply(run, () => approval);
  else if (run.policy.formerly && plan.former?.basis.phase !== "foreign")
    await destroy(formerContext(run, run.policy.formerly), () => approval);
  return plan;
}

/** Whether there is nothing to write, not even bookkeeping. */
function isAsRecorded(plan: Plan): boolean {
  const { inventory, policy } = plan.basis;
  return (
    !hasWork(plan) &&
    inventory?.instance === instanceOf(plan) &&
    inventory.stack === (policy.stateId ?? inventory.stack)
  );
}

async function finalPlan(run: Run, first: Snapshot): Promise<Plan> {
  const { client, set, policy } = run;
  const until = policy.hasDependencies ? Math.min(client.patience.until, Date.now() + KIND_ARRIVAL_MS) : 0;
  for (let snapshot = first, attempt = 0; ; snapshot = new Snapshot(set), attempt++) {
    const mayWait = Date.now() < until;
    const plan = await makePlan(run, { snapshot, isFinal: true, awaitsKinds: mayWait });
    // Unlike a plan, an apply cannot do without the inventory, so this throws the refusal that hid it.
    if (plan.basis.phase === "hidden") await snapshot.inventory(client);
    const missing = plan.steps.filter(isWrite).filter(({ source }) => !source.type && !source.isDefinedHere);
    if (missing.length === 0 && plan.basis.phase !== "hidden") return plan;
    for (const { ref } of missing) client.discovery.forget(ref.apiVersion);
    await pause(backoffMs(attempt), client.patience.signal);
  }
}

/** Refuses, before the first write, a plan whose writes go beyond what was approved. An unlisted removal just waits. */
function withinApproval(plan: Plan, approval: Approval): Plan {
  const isSkipped = (step: Step): step is Write =>
    isWrite(step) && step.source.isShared === true && !approval.covers(step);
  const steps = plan.steps.filter((step): boolean => !isSkipped(step));
  const replacesContainer = steps.some(({ action }) => action === "replace");
  requireApproved(
    approval,
    steps.filter(
      (step) =>
        isWrite(step) ||
        isPatch(step) ||
        step.action === "record" ||
        (replacesContainer && isRemoval(step) && step.goesWith === "container"),
    ),
  );
  const skipped = plan.steps
    .filter(isSkipped)
    .map(({ ref, source, live }) => ({ ref, source, live, action: "skip" as const }));
  return { ...plan, steps, settled: [...plan.settled, ...skipped] };
}

/** The lease and the inventory need their namespace, so that alone is written before them. */
async function withHomeNamespace(execution: Execution): Promise<Execution> {
  const { plan, set } = execution;
  const home = plan.steps
    .filter(isWrite)
    .find(({ ref, action }) => action === "create" && keyOf(ref) === `Namespace ${set.namespace}`);
  if (!home) return execution;
  const made = await write(execution, home);
  const settled = { ref: home.ref, source: home.source, live: made?.live, action: made ? "none" : "skip" } as const;
  return {
    ...execution,
    plan: { ...plan, steps: plan.steps.filter((step) => step !== home), settled: [...plan.settled, settled] },
  };
}

async function execute(execution: Execution): Promise<Outcome> {
  const { client, set, plan } = execution;
  let journal: Journal | undefined = set.options.rollbackOnFailure ? new Map() : undefined;
  const rollout = new Rollout({ ...execution, journal });
  try {
    await rollout.writeAll();
    await Promise.all([rollout.awaitAll(), strikeFromFormerSets(execution)]);
    await runPostHooks(execution);
    // The new version is up, and what is pruned from here on could not be brought back.
    journal = undefined;
    await finishReleases(execution);
    // Pruning comes last, so that what is being replaced serves until its successor is ready.
    const pending = await removeWithReleases(execution, plan.steps.filter(isRemoval));
    return { members: rollout.members, pending, finished: rollout.finished };
  } catch (error) {
    if (journal && !client.patience.signal?.aborted) throw await rollBack(execution, journal, error, rollout.finished);
    await recordFinishedJobs(execution, rollout.finished);
    throw error;
  }
}
