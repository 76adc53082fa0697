import { hasCode, isMissingNamespace } from "../../kube/errors";
import { backoffMs, pause } from "../../kube/requester";
import { CONFIG_MAPS } from "../../kube/types";
import { keyOf, type ObjectRef } from "../../manifest/object";
import { hasPlaceholder } from "../../common/placeholders";
import { ManifestsError } from "../../common/problem";
import { removeAll } from "./delete";
import { checkPlan } from "../plan/dry-run";
import { missingNamespace } from "../failures";
import { type Inventory, ONLY_IF_ABSENT, writeInventory } from "../ownership/inventory";
import { withLease } from "../ownership/lease";
import { inventoryName } from "../ownership/mark";
import { hasWork, makePlan, type Plan, sweptAwayBy, uniqueRefs } from "../plan/plan";
import { awaitingHeirs, planRemovals, type Removal } from "../plan/removals";
import { Rollout } from "./rollout";
import type { Run } from "../set";
import { Snapshot } from "../read/snapshot";
import { writeChange } from "./write";

/** How long a kind may take to appear after what the set depends on, such as an operator, has been applied. */
const KIND_ARRIVAL_MS = 20_000;
const LAST_WORDS_MS = 3000;

export interface ApplyHooks {
  /** What was read a moment ago, to save reading it again. */
  readonly snapshot?: Snapshot;
  /** Sees each plan before it is acted on, and may throw to stop it. */
  readonly approve?: (plan: Plan) => Promise<void>;
}

/** Makes the cluster match the set. It can be stopped anywhere, and the next run finishes the job. */
export async function applySet(
  run: Run,
  { snapshot = new Snapshot(run.set), approve }: ApplyHooks = {},
): Promise<Plan> {
  const prepare = async (from: Snapshot): Promise<Plan> => {
    const prepared = await finalPlan(run, from);
    await approve?.(prepared);
    return prepared;
  };
  let plan = await prepare(snapshot);
  if (!hasWork(run.set, plan) && plan.inventory?.instance === instanceOf(run, plan)) {
    await new Rollout(run, plan).awaitAll();
    return plan;
  }

  // The lease and the inventory need their namespace, so that alone is written before them.
  const home = plan.changes.find(
    ({ ref, action }) => action === "create" && keyOf(ref) === `Namespace ${run.set.namespace}`,
  );
  const madeHome = home && (await writeChange(run, plan.comparer, home));
  if (home)
    plan = {
      ...plan,
      changes: plan.changes.map((change) =>
        change === home ? { ...home, action: madeHome ? "none" : "skip", live: madeHome?.live } : change,
      ),
    };

  try {
    return await withLease(run, async (leased) => {
      while (!(await recordIntent(leased, plan))) plan = await prepare(new Snapshot(run.set));
      await carryOut(leased, plan);
      return plan;
    });
  } catch (error) {
    throw isMissingNamespace(error) ? new ManifestsError(missingNamespace(run.set.namespace)) : error;
  }
}

async function finalPlan({ client, set }: Run, first: Snapshot): Promise<Plan> {
  const until = set.terraform?.hasDependencies ? Math.min(client.patience.until, Date.now() + KIND_ARRIVAL_MS) : 0;
  for (let snapshot = first, attempt = 0; ; snapshot = new Snapshot(set), attempt++) {
    const plan = await makePlan(client, set, snapshot);
    // Unlike a plan, an apply cannot do without the inventory, so this throws the refusal that hid it.
    if (plan.isInventoryHidden) await snapshot.inventory(client);
    const missing = plan.changes.filter(({ type, isDefinedHere }) => !type && !isDefinedHere);
    if (missing.length === 0 || Date.now() > until) return checkPlan(client, set, snapshot, plan, { isFinal: true });
    for (const { ref } of missing) client.discovery.forget(ref.apiVersion);
    await pause(backoffMs(attempt), client.patience.signal);
  }
}

function instanceOf({ set }: Run, { inventory }: Plan): string {
  return set.terraform?.instance ?? inventory?.instance ?? "client";
}

function membersOf({ changes }: Plan): ObjectRef[] {
  return changes.filter(({ action, isShared }) => action !== "skip" || !isShared).map(({ ref }) => ref);
}

/** The inventory while a run is under way: everything that the set had, and everything that it is about to have. */
function inventoryDuring({ set }: Run, plan: Plan): Inventory {
  const { inventory, changes, removals, patches, unpatched } = plan;
  const migrating = changes.filter(({ title }) => title?.by === "migration").map(({ ref }) => ref);
  return {
    state: "applying",
    instance: inventory?.instance,
    stack: set.terraform?.stack ?? inventory?.stack,
    members: uniqueRefs([...removals.map(({ ref }) => ref), ...membersOf(plan)]),
    patches: [...patches, ...unpatched].map(({ ref }) => ref),
    migrated: uniqueRefs([...(inventory?.migrated ?? []), ...migrating]),
    finished: plan.finished,
    resolved: inventory?.resolved ?? [],
  };
}

/** Gives false if another run has changed the set since the plan was made. */
async function recordIntent(run: Run, plan: Plan): Promise<boolean> {
  try {
    await writeInventory(run.client, run.set, inventoryDuring(run, plan), plan.inventory ?? ONLY_IF_ABSENT);
    return true;
  } catch (error) {
    if (hasCode(error, 409)) return false;
    throw error;
  }
}

async function carryOut(run: Run, plan: Plan): Promise<void> {
  const { client, set } = run;
  const rollout = new Rollout(run, plan);
  const during = { ...inventoryDuring(run, plan), finished: rollout.finished };
  // After a CRD has changed its kind, the address of an old resource leads to the new one.
  const isSweptAway = sweptAwayBy(plan.changes);
  const departed = plan.removals.filter(({ ref }) => !isSweptAway(ref));
  let removals: Removal[];
  try {
    await rollout.writeAll();
    await rollout.awaitAll();
    // Pruning comes last, so that what is being replaced serves until its successor is ready. That may have taken a while.
    removals = await planRemovals(client, set, new Snapshot(set), departed, plan.inventory);
    await removeAll(run, removals, [
      ...membersOf(plan),
      { ...CONFIG_MAPS, name: inventoryName(set), namespace: set.namespace },
    ]);
  } catch (error) {
    // Without this, a Job that did complete would run again.
    const hasNews = Object.keys(rollout.finished).length > 0;
    if (hasNews)
      await writeInventory(
        client.with({ signal: AbortSignal.timeout(LAST_WORDS_MS), until: Infinity }),
        set,
        during,
      ).catch(() => undefined);
    throw error;
  }
  await writeInventory(client.with({ until: Math.max(client.patience.until, Date.now() + LAST_WORDS_MS) }), set, {
    ...during,
    state: "applied",
    instance: instanceOf(run, plan),
    members: [...membersOf(plan), ...awaitingHeirs(removals)],
    patches: plan.patches.map(({ ref }) => ref),
    migrated: [],
    resolved: set.manifests.flatMap(({ declaredAs }) => (declaredAs && hasPlaceholder(declaredAs) ? [declaredAs] : [])),
  });
}
