import { planDestroy } from "../engine/execute/destroy";
import { checkPlan } from "../engine/plan/dry-run";
import { timeoutMs } from "../engine/options";
import { hasWork, makePlan, type Plan } from "../engine/plan/plan";
import type { DeclaredSet } from "../engine/set";
import type { Snapshot } from "../engine/read/snapshot";
import { ConnectionError, isAccessFailure, KubeError } from "../kube/errors";
import { keyOf, refOf } from "../manifest/object";
import { messageOf } from "../common/problem";
import { findAbandoned, looksAfterAbandoned } from "./abandoned";
import { type ConfiguredSet, doomedSet, searchForDependents } from "./declared-set";
import { announce, announceAbandoned, announceDeletions, announceSpared, UNLESS_ALL_GOES } from "./notices";
import type { Call } from "./resource";
import type { Session } from "./session";
import type { SetState } from "./set-state";

/** Checks the configuration against the cluster, as far as that can be done at plan. Gives whether to apply. */
export async function survey(session: Session, call: Call, set: ConfiguredSet): Promise<boolean> {
  try {
    if (session.isConnected) return await surveyCluster(session, call, set);
  } catch (error) {
    if (session.reads.refreshed.has(set.name) || !mayPass(error, set)) throw error;
    call.warn(
      `The set ${set.name} could not be checked against the cluster yet`,
      `It is checked before its first write. ${messageOf(error)}`,
    );
  }
  const declared = new Set(set.manifests.map(({ object }) => keyOf(refOf(object))));
  const departed = set.terraform.remembered.filter((ref) => !declared.has(keyOf(ref)));
  announceDeletions(call, set.name, departed, false);
  return true;
}

async function surveyCluster(session: Session, call: Call, set: ConfiguredSet): Promise<boolean> {
  const client = session.forReading(timeoutMs(set.options)).with(set.terraform.isNew ? { firstContactUntil: 0 } : {});
  const check = async (snapshot: Snapshot): Promise<Plan> =>
    checkPlan(client, set, snapshot, await makePlan(client, set, snapshot), { isFinal: false });
  const [plan, abandoned] = await Promise.all([
    session.reads.borrow(set, check),
    looksAfterAbandoned(session, set) ? findAbandoned(session, client, { stack: set.terraform.stack }) : [],
  ]);
  const leftovers = abandoned.flatMap(({ removals }) => removals);
  announce(call, set, { ...plan, removals: [...plan.removals, ...leftovers] });
  return hasWork(set, plan) || leftovers.length > 0;
}

/** A cluster that is still coming up gets its time during the apply. A wrong certificate will not mend. */
function mayPass(error: unknown, { terraform }: DeclaredSet): boolean {
  if (error instanceof ConnectionError) return error.isTransient;
  // A failing plugin may be one that a dependency installs.
  return isAccessFailure(error) && (error instanceof KubeError || terraform?.hasDependencies === true);
}

/** Says which objects a destroy would leave, and which it would delete beyond the set's own. */
export async function surveyDestroy(session: Session, call: Call, state: SetState): Promise<void> {
  const set = doomedSet(session, call, state);
  if (set.cause === "moved")
    return call.warn(`The objects of the set ${set.name} move to another resource`, UNLESS_ALL_GOES);
  if (!session.reads.refreshed.has(set.name)) return;
  const client = session.forReading();
  const { removals } = await session.reads.borrow(set, (snapshot) => planDestroy({ client, set }, snapshot));
  // A shared Namespace only waits for the other sets to go.
  announceSpared(
    call,
    set.name,
    removals.filter(({ action }) => set.cause === "removed" || action !== "hand over"),
  );
  const dependents = searchForDependents(session, state, set);
  if (dependents) announceAbandoned(call, await findAbandoned(session, client, dependents));
}
