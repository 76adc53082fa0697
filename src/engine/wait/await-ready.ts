import type { LiveObject } from "../../kube/client";
import { describe, type Manifest, type ObjectRef } from "../../manifest/object";
import { ManifestsError, type Problem } from "../../common/problem";
import { matches } from "../../manifest/selector";
import { memberSelector } from "../ownership/mark";
import { timeoutMs, type WaitFor } from "../options";
import { awaitFirstStatus, dueForStatus } from "./first-status";
import { podReasons } from "./pod-reasons";
import { readinessOf } from "./readiness";
import { reportingReasons } from "./report-reasons";
import type { Target } from "../read/scopes";
import type { Run } from "../set";
import { type Outcome, type Verdict, waitUntil } from "./wait";

/** An object of the set, as it was just written or read. */
export interface Present extends Target, Manifest {
  readonly live: LiveObject;
  /** Whether it is only patched, and so lacks the set's label. */
  readonly isPatched?: boolean;
}

const EXPLAINED = 20;

/** Waits until the objects are ready, and says which is not and why. */
export async function awaitReady(
  run: Run,
  objects: readonly Present[],
  onReady?: (object: Present) => void,
): Promise<void> {
  if (objects.length > 0) await reportingReasons(run, objects, (reporting) => awaitInTurn(reporting, objects, onReady));
}

async function awaitInTurn(
  run: Run,
  objects: readonly Present[],
  onReady: (object: Present) => void = () => undefined,
): Promise<void> {
  const labelSelector = objects.some(({ isPatched }) => isPatched) ? undefined : memberSelector(run.set);
  const ready = (object: Present): void => {
    onReady(object);
    run.report({ type: "ready", object: object.ref });
  };
  const due = await dueForStatus(
    run,
    objects.filter((object) => requirementsOf(run, object).length === 0),
  );
  const isDue = new Set(due);
  // The controller that owes a status may be among the others, so its time starts once those are ready.
  await awaitAll(
    run,
    objects.filter((object) => !isDue.has(object)),
    ready,
    labelSelector,
  );
  await awaitAll(
    run,
    await awaitFirstStatus(run, due, labelSelector),
    ready,
    labelSelector,
    new Map(due.map(({ ref, live }) => [ref, live])),
  );
}

function requirementsOf({ set }: Run, { ref }: Present): WaitFor[] {
  return (set.options.waitFor ?? []).filter((each) => matches(each, ref));
}

/** @param earlier How the objects were when the wait began, where that is not how they are given. */
async function awaitAll(
  run: Run,
  objects: readonly Present[],
  onReady: (object: Present) => void,
  labelSelector: string | undefined,
  earlier?: ReadonlyMap<ObjectRef, LiveObject>,
): Promise<void> {
  const targets = objects.map((object) => {
    const requirements = requirementsOf(run, object);
    const verdict = (live: LiveObject | undefined): Verdict => {
      const found: Verdict = live
        ? readinessOf(live, requirements, earlier?.get(object.ref) ?? object.live)
        : { state: "failed", detail: "It was deleted before it was seen to be ready." };
      if (found.state === "ready") onReady(object);
      return found;
    };
    return { ...object, verdict };
  });
  const outcomes = await waitUntil(run, targets, { labelSelector });
  const failures = outcomes.filter(({ state }) => state === "failed");
  const unready = failures.length > 0 ? failures : outcomes.filter(({ state }) => state === "waiting");
  if (unready.length === 0) return;
  const problems = await Promise.all(unready.slice(0, EXPLAINED).map((outcome) => explain(run, outcome)));
  if (unready.length > EXPLAINED)
    problems.push({ message: `${unready.length - EXPLAINED} more objects are not ready.` });
  throw new ManifestsError(problems);
}

async function explain(run: Run, { target, live, state, detail }: Outcome<Present>): Promise<Problem> {
  const seconds = timeoutMs(run.set.options) / 1000;
  let fix = "Mend the cause and apply again; if it only needs longer, raise timeout.";
  if (state === "failed")
    fix =
      target.ref.kind === "Job" ? "Mend the cause. The next apply runs it again." : "Mend the cause and apply again.";
  const lines = [
    `${state === "failed" ? "It failed" : `It is not ready after ${seconds} seconds`}. ${detail}`,
    ...(live ? await podReasons(run.client, live) : []).map(({ line }) => line),
    fix,
  ];
  return { where: target.locate() || undefined, object: describe(target.ref), message: lines.join("\n") };
}
