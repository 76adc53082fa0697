import { ManifestsError } from "../../common/problem";
import { hasCode, isMissingNamespace } from "../../kube/errors";
import { backoffMs, pause } from "../../kube/requester";
import { keyOf } from "../../manifest/object";
import { missingNamespace } from "../failures";
import { editInventory, ONLY_IF_ABSENT, writeInventory } from "../ownership/inventory";
import { type LeaseOptions, withLease } from "../ownership/lease";
import { instanceOf, inventoryAfter, inventoryDuring } from "../plan/bookkeeping";
import type { Approval } from "../plan/effects";
import { formerContext, hasWork, type Plan, plan as makePlan } from "../plan/plan";
import { isPatch, isRemoval, isWrite, type Step, type Write } from "../plan/steps";
import { groupBy } from "../read/scopes";
import { Snapshot } from "../read/snapshot";
import { labelOf, parseLabel, type Run } from "../set";
import { destroy } from "./destroy";
import { type Approve, type Execution, requireApproved } from "./execution";
import { finishReleases, removeWithReleases, runPostHooks } from "./releases";
import type { Journal } from "./journal";
import { rollBack } from "./roll-back";
import { Rollout } from "./rollout";
import { write } from "./write";

/** How long a kind may take to appear after what the set depends on, such as an operator, has been applied. */
const KIND_ARRIVAL_MS = 20_000;
const LAST_WRITE_MS = 3000;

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
  const { plan, approval } = await withLease(run, shortcuts, async (lease) => {
    let execution = await prepare(shortcuts.snapshot);
    if (isAsRecorded(execution.plan)) await new Rollout(execution).awaitAll();
    else {
      execution = await withHomeNamespace(execution);
      const client = await lease.acquire();
      while (!(await recordIntent({ ...execution, client }))) execution = await prepare();
      await execute({ ...execution, client });
    }
    return execution;
  }).catch((error: unknown) => {
    throw isMissingNamespace(error) ? new ManifestsError(missingNamespace(run.set.namespace)) : error;
  });
  if (run.policy.formerly && plan.former?.basis.phase !== "foreign")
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

/** Gives false if another run has changed the set since the plan was made. */
async function recordIntent({ client, set, plan }: Execution): Promise<boolean> {
  try {
    await writeInventory(client, set, inventoryDuring(plan), plan.basis.inventory ?? ONLY_IF_ABSENT);
    return true;
  } catch (error) {
    if (hasCode(error, 409)) return false;
    throw error;
  }
}

async function execute(execution: Execution): Promise<void> {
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
    const after = inventoryAfter(plan, { members: rollout.members, pending, finished: rollout.finished });
    await writeInventory(
      client.with({ until: Math.max(client.patience.until, Date.now() + LAST_WRITE_MS) }),
      set,
      after,
    );
  } catch (error) {
    if (journal && !client.patience.signal?.aborted) throw await rollBack(execution, journal, error, rollout.finished);
    // Without this, a Job that did complete would run again.
    if (Object.keys(rollout.finished).length > 0) {
      const lastWriter = client.with({ signal: AbortSignal.timeout(LAST_WRITE_MS), until: Infinity });
      await writeInventory(lastWriter, set, { ...inventoryDuring(plan), finished: rollout.finished }).catch(
        () => undefined,
      );
    }
    throw error;
  }
}

/** A set that `takeOver` names must not go on listing what it gave up, or it would take it for a member that lost its mark. */
async function strikeFromFormerSets({ client, set, plan }: Execution): Promise<void> {
  const taken = plan.steps
    .filter((step) => isWrite(step) || step.action === "record")
    .filter(({ grant }) => grant?.by === "takeOver" && grant.from !== labelOf(set));
  await Promise.all(
    [...groupBy(taken, ({ grant }) => grant?.from ?? "")].map(([from, writes]) => {
      const keys = new Set(writes.map(({ ref }) => keyOf(ref)));
      return editInventory(client, parseLabel(from), (inventory) => {
        const members = inventory.members.filter((ref) => !keys.has(keyOf(ref)));
        return members.length + inventory.patches.length > 0 ? { ...inventory, members } : undefined;
      });
    }),
  );
}
