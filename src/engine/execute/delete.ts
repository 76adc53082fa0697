import { type JsonObject, withValueAt } from "../../common/json";
import { abridge } from "../../common/problem";
import { mapInSlices } from "../../common/slices";
import { hasCode, ignoring } from "../../kube/errors";
import { isBuiltIn } from "../../manifest/kinds";
import { describe, type Manifest, type ObjectRef, refOf } from "../../manifest/object";
import { stagesOf } from "../../manifest/order";
import { selects } from "../../manifest/selector";
import { Failures } from "../failures";
import { isContainer } from "../ownership/kinds";
import { OWNER, PART_OF } from "../ownership/mark";
import { removalJudge } from "../plan/removals";
import { type Destruction, isRemoval, type Removal } from "../plan/steps";
import { contentsOf } from "../read/contents";
import type { Existing } from "../set";
import { awaitGone } from "../wait/await-gone";
import { type Execution, listOf, requireApproved } from "./execution";
import { hookLeftovers } from "./hooks";
import { sparingClaims } from "./spare-claims";

/** After this many changes to an object that stayed ours, it is deleted by its UID alone. */
const CONFLICT_ATTEMPTS = 5;

function subjectOf({ live }: Removal): Manifest {
  return { object: live, locate: () => "" };
}

/**
 * Carries out removals, in an order that keeps controllers running until what they finalize has gone.
 * Gives the members that have to stay in the inventory.
 */
export async function remove(run: Execution, removals: readonly Removal[]): Promise<ObjectRef[]> {
  const members = removals.filter(({ goesWith }) => !goesWith);
  const unlisted = members.filter((step) => !run.approval.covers(step));
  const approved = members.filter((step) => run.approval.covers(step));
  const deletions = approved.filter(({ action }) => action === "delete");
  const stay = approved
    .filter(({ action }) => action === "keep" || action === "release")
    .map(({ ref, reason }) => `${describe(ref)}: ${reason}`);

  const failures = new Failures(run.client);
  await Promise.all(approved.map((step) => failures.guard(subjectOf(step), () => prepare(run, step))));
  failures.throwIfAny();
  const deleteAll = async (): Promise<void> => {
    for (const stage of stagesOf(
      deletions.map((step) => ({ ...subjectOf(step), step })),
      "delete",
    )) {
      const steps = stage.map(({ step }) => step);
      const held = await heldContainers(run, steps);
      for (const [step, contents] of held) {
        if (selects(run.set.options.forceDestroy, step.ref)) unlisted.push(step);
        else
          stay.push(
            `${describe(step.ref)}: it holds ${abridge(contents)}. forceDestroy deletes it with what other owners have in it`,
          );
      }
      const lingering = await mapInSlices(
        steps.filter((step) => !held.has(step)),
        (step) => failures.guard(subjectOf(step), () => deleteMember(run, step)),
      );
      failures.throwIfAny();
      await awaitGone(
        run,
        lingering.flatMap((each) => each ?? []),
      );
    }
  };
  if (deletions.length > 0)
    stay.push(
      ...(await sparingClaims(
        run,
        deletions.map(({ live }) => live),
        deleteAll,
      )),
    );

  if (stay.length > 0)
    run.report({ type: "notice", summary: "Some objects stay in the cluster", detail: listOf(stay) });
  if (unlisted.length > 0) {
    const detail = `${listOf(unlisted.map(({ ref }) => describe(ref)))}\nThe next plan lists them, with all that would go along.`;
    run.report({ type: "notice", summary: "Some objects were not removed, since the plan did not list that", detail });
  }
  return [...unlisted, ...approved.filter(({ action }) => action === "hand over")].map(({ ref }) => ref);
}

async function prepare(run: Execution, step: Removal): Promise<void> {
  if (step.action === "release") {
    await patchIfSame(run, step, { metadata: { labels: { [PART_OF]: null }, annotations: { [OWNER]: null } } });
    run.report({ type: "released", object: step.ref });
  }
  // The aggregation controller writes a deleted role back if one of the roles that feed it goes at the same time.
  if (step.action === "delete" && step.live.kind === "ClusterRole" && step.live.aggregationRule)
    await patchIfSame(run, step, { aggregationRule: null });
}

/** The Namespaces and CRDs among these that hold something whose deletion the plan did not list, with what that is. */
async function heldContainers(run: Execution, steps: readonly Removal[]): Promise<Map<Removal, string[]>> {
  const containers = steps.filter(({ ref, live }) => isContainer(ref) && !live.metadata.deletionTimestamp);
  if (containers.length === 0) return new Map();
  const listed = run.plan.steps
    .filter(isRemoval)
    .filter((step) => step.goesWith && step.action === "delete" && run.approval.covers(step));
  const going = [...listed.map(({ live }) => live), ...(await hookLeftovers(run))];
  const goingToo = new Set(going.map(({ metadata }) => metadata.uid));
  run.client.discovery.forget();
  const found = await contentsOf(
    run.client,
    containers.map(({ live }) => live),
    going,
  );
  const entries = containers.map((step, index): [Removal, string[]] => {
    const { objects = [], unseen = [] } = found[index] ?? {};
    const missed = objects
      .filter(({ live }) => !goingToo.has(live.metadata.uid))
      .map(({ live }) => describe(refOf(live)));
    return [step, selects(run.set.options.forceDestroy, step.ref) ? missed : [...missed, ...unseen]];
  });
  return new Map(entries.filter(([, contents]) => contents.length > 0));
}

/** Deletes a member as it was judged. If it has changed since, as when another set took it, it is judged again. */
async function deleteMember(run: Execution, planned: Removal): Promise<Existing | undefined> {
  for (let step: Removal | undefined = planned, attempt = 0; step?.action === "delete"; attempt++) {
    try {
      return await startDeletion(run, planned.type, step, attempt < CONFLICT_ATTEMPTS);
    } catch (error) {
      if (!hasCode(error, 409)) throw error;
      const live = await run.client.get(planned.type, planned.ref);
      step =
        live?.metadata.uid === planned.live.metadata.uid
          ? await removalJudge(run.plan.basis)(planned, live)
          : undefined;
    }
  }
  return undefined;
}

/**
 * The one place where a member is deleted. It deletes this very object, never a later one of the same name, and only
 * if the plan listed it. Gives the object if it is still there.
 * @param ifUnchanged Whether any change since it was read makes it fail with a 409.
 */
export async function startDeletion(
  run: Execution,
  type: Existing["type"],
  step: Destruction,
  ifUnchanged: boolean,
): Promise<Existing | undefined> {
  const { live } = step;
  if (live.metadata.deletionTimestamp) return { type, live };
  requireApproved(run.approval, [step]);
  // What a controller made for a custom resource may need that controller to go, so it is waited for too.
  const propagationPolicy = isBuiltIn(type.apiVersion) ? "Background" : "Foreground";
  const { uid, resourceVersion } = live.metadata;
  const preconditions = ifUnchanged ? { uid, resourceVersion } : { uid };
  const remaining = await run.client.delete(type, live.metadata, { preconditions, propagationPolicy });
  if (!remaining) run.report({ type: "deleted", object: step.ref });
  return remaining && { type, live: remaining };
}

/** Patches this very object, and does nothing if it has gone or another has its name. */
async function patchIfSame(run: Execution, { type, live }: Existing, patch: JsonObject): Promise<void> {
  try {
    await run.client
      .mergePatch(type, live.metadata, withValueAt(patch, ["metadata", "uid"], live.metadata.uid))
      .catch(ignoring(404, 409));
  } catch (error) {
    const isAnotherObject = hasCode(error, 422) && error.causes.some(({ field }) => field === "metadata.uid");
    if (!isAnotherObject) throw error;
  }
}
