import type { LiveObject } from "../../kube/client";
import { describe, type Manifest } from "../../manifest/object";
import { ManifestsError, type Problem } from "../../common/problem";
import { matches } from "../../manifest/selector";
import { memberSelector } from "../ownership/mark";
import { timeoutMs } from "../options";
import { podReasons } from "./pod-reasons";
import { readinessOf } from "./readiness";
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
  onReady: (object: Present) => void = () => undefined,
): Promise<void> {
  const targets = objects.map((object) => {
    const requirements = (run.set.options.waitFor ?? []).filter((each) => matches(each, object.ref));
    const verdict = (live: LiveObject | undefined): Verdict => {
      const found: Verdict = live
        ? readinessOf(live, requirements)
        : { state: "failed", detail: "It was deleted before it was seen to be ready." };
      if (found.state === "ready") {
        onReady(object);
        run.report({ type: "ready", object: object.ref });
      }
      return found;
    };
    return { ...object, verdict };
  });
  const labelSelector = objects.some(({ isPatched }) => isPatched) ? undefined : memberSelector(run.set);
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
    fix = target.ref.kind === "Job" ? "To run it again, delete it and apply." : "Mend the cause and apply again.";
  const lines = [
    `${state === "failed" ? "It failed" : `It is not ready after ${seconds} seconds`}. ${detail}`,
    ...(live ? await podReasons(run.client, live) : []),
    fix,
  ];
  return { where: target.locate() || undefined, object: describe(target.ref), message: lines.join("\n") };
}
