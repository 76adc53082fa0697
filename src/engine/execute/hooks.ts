import { stringAt, valueAt } from "../../common/json";
import { ManifestsError, problemsOf } from "../../common/problem";
import { isDeletedOn, isHook, runsToCompletion } from "../../helm/hooks";
import type { LiveObject } from "../../kube/client";
import { ignoring } from "../../kube/errors";
import { foldStringData } from "../../manifest/normalize";
import { CRD } from "../../manifest/kinds";
import { describe, groupKindOf, refOf } from "../../manifest/object";
import { Failures } from "../failures";
import { holdsData, isContainer } from "../ownership/kinds";
import { markOf } from "../ownership/mark";
import { awaitType, locateAll, place } from "../read/placement";
import type { Hook } from "../release/steps";
import { type Existing, labelOf, type Run } from "../set";
import { awaitGone } from "../wait/await-gone";
import { podReasons } from "../wait/pod-reasons";
import { readinessOf } from "../wait/readiness";
import { reportingReasons } from "../wait/report-reasons";
import { READY, type Verdict, waitUntil } from "../wait/wait";
import type { Execution } from "./execution";

/** How long the server may take to serve a kind whose CRD was just written. */
const KIND_ARRIVAL_MS = 20_000;

/** Runs the hooks of one event as Helm does: each when the one before it has ended, and none after one has failed. */
export async function runHooks(run: Run, hooks: readonly Hook[]): Promise<void> {
  const failures = new Failures(run.client);
  const succeeded: Existing[] = [];
  for (const hook of hooks) {
    const ran = await failures.guard(hook.manifest, () => runHook(run, hook));
    if (!ran) break;
    succeeded.push(ran);
  }
  const cleaning = deleteHooks(
    run,
    succeeded.filter(({ live }) => isDeletedOn("hook-succeeded", live)),
  );
  // Why a hook failed matters more than why the cleaning did.
  await cleaning.finally(() => failures.throwIfAny());
}

async function runHook(run: Run, hook: Hook): Promise<Existing> {
  const { client } = run;
  const [placed] = await place(client, [hook.manifest], []);
  if (!placed) throw new Error("A hook was lost.");
  const type = await awaitType(client, placed, Math.min(client.patience.until, Date.now() + KIND_ARRIVAL_MS));
  const { object } = placed;
  const earlier = await client.get(type, object.metadata);
  if (earlier) requireOwn(run, hook, earlier);
  // A Job that is left from a run that failed would not run again.
  if (earlier && (isDeletedOn("before-hook-creation", object) || runsToCompletion(object)))
    await deleteHooks(run, [{ type, live: earlier }]);

  const made = { type, live: await client.apply(type, foldStringData(object)) };
  run.report({ type: "created", object: refOf(object) });
  const target = { ...made, ref: refOf(object), verdict: (live?: LiveObject) => verdictOn(made.live, live) };
  const [outcome] = await reportingReasons(run, [target], (reporting) => waitUntil(reporting, [target]));
  if (outcome?.state === "ready") {
    run.report({ type: "ready", object: target.ref });
    return made;
  }

  const reasons = outcome?.live ? await podReasons(client, outcome.live) : [];
  if (isDeletedOn("hook-failed", object)) await deleteHooks(run, [made]).catch(problemsOf);
  const cause = outcome?.state === "failed" ? "failed" : "did not end within the timeout";
  const fix = hook.event.endsWith("delete")
    ? "Mend the cause and run again. To go on without it, first run helm uninstall --no-hooks."
    : "Mend the cause and apply again, which runs it again.";
  throw new ManifestsError(
    [`This ${hook.event} hook ${cause}. ${outcome?.detail ?? ""}`, ...reasons.map(({ line }) => line), fix].join("\n"),
  );
}

/** What the hooks of the releases that go have left. It is the set's own, and so does not hold a Namespace. */
export async function hookLeftovers({ client, plan }: Execution): Promise<LiveObject[]> {
  const refs = plan.steps.flatMap((step) =>
    step.action === "uninstall" && step.fate.action === "delete" ? step.leftovers : [],
  );
  const targets = await locateAll(
    client,
    refs.filter((ref) => !holdsData(ref)),
  );
  const found = await Promise.all(targets.map(({ type, ref }) => client.get(type, ref)));
  return found.flatMap((live) => (live && isHook(live) ? [live] : []));
}

/** Helm would delete whatever has a hook's name. */
function requireOwn({ set }: Run, { event }: Hook, live: LiveObject): void {
  const holder = markOf(live)?.set;
  if (isHook(live) && (holder === undefined || holder === labelOf(set))) return;
  const owner = holder ? `belongs to the set ${holder}` : "is no hook";
  throw new ManifestsError(
    `This ${event} hook would replace ${describe(refOf(live))}, which ${owner}. Delete that, or turn the hook off in values.`,
  );
}

function verdictOn(made: LiveObject, live: LiveObject | undefined): Verdict {
  if (!runsToCompletion(made) && groupKindOf(made) !== CRD) return READY;
  // Only a Job that has ended is removed by its TTL, and the watch shows first if it had failed.
  if (!live && valueAt(made, ["spec", "ttlSecondsAfterFinished"]) !== undefined) return READY;
  if (!live) return { state: "failed", detail: "It was deleted before it was seen to end." };
  const verdict = readinessOf(live);
  const isRunning =
    live.kind === "Pod" ? stringAt(live, ["status", "phase"]) !== "Succeeded" : valueAt(live, ["spec", "suspend"]);
  return verdict.state === "ready" && isRunning ? { state: "waiting", detail: "It has not ended." } : verdict;
}

/** Claims and Namespaces stay whatever their policy says, as everywhere: they may hold data, or what others own. */
async function deleteHooks(run: Run, hooks: readonly Existing[]): Promise<void> {
  const disposable = hooks.filter(({ live }) => !holdsData(refOf(live)) && !isContainer(refOf(live)));
  const lingering = await Promise.all(
    disposable.map(async ({ type, live: { metadata } }): Promise<Existing[]> => {
      const options = { preconditions: { uid: metadata.uid }, propagationPolicy: "Background" } as const;
      const live = await run.client.delete(type, metadata, options).catch(ignoring(409));
      return live ? [{ type, live }] : [];
    }),
  );
  await awaitGone(run, lingering.flat());
}
