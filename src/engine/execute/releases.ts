import { releaseAsManifest } from "../../helm/chart";
import type { Signature } from "../../helm/history";
import type { Release } from "../../helm/record";
import { keyOf, type ObjectRef } from "../../manifest/object";
import { Failures } from "../failures";
import { OWNER } from "../ownership/mark";
import type { Removal } from "../plan/steps";
import type { Hook, Recording, Uninstall } from "../release/steps";
import { remove } from "./delete";
import type { Execution } from "./execution";
import { runHooks } from "./hooks";

interface Revision extends Recording {
  readonly release: Release;
  readonly signature: Signature;
}

function revisionsOf({ plan }: Execution): Revision[] {
  return plan.steps.flatMap((step) => {
    if (step.action !== "record" || !step.wanted) return [];
    const { release, inputs } = step.wanted;
    return [{ ...step, release, signature: { inputs, annotations: { [OWNER]: step.mark } } }];
  });
}

function hooksOf({ plan }: Execution, release: ObjectRef, event: string): Hook[] {
  const hooks = plan.steps.filter((step) => step.action === "hook");
  return hooks.filter((hook) => hook.event === event && keyOf(hook.release) === keyOf(release));
}

function runEvent(run: Execution, release: ObjectRef, event: string): Promise<void> {
  return runHooks(run, hooksOf(run, release, event));
}

/** Records each new revision as under way, and runs the hooks that come before its objects. */
export async function beginReleases(run: Execution): Promise<void> {
  const failures = new Failures(run.client);
  const revisions = revisionsOf(run).filter(({ change }) => change === "install" || change === "upgrade");
  const recording: Promise<unknown>[] = [];
  for (const revision of revisions) {
    const { ref, change, history, release, signature } = revision;
    recording.push(failures.guard(releaseAsManifest(release), () => history.begin(run.client, release, signature)));
    // A hook that fails leaves the releases after it untouched. Between hooks, records go side by side.
    const hooks = hooksOf(run, ref, `pre-${change}`);
    if (hooks.length === 0 && revision !== revisions.at(-1)) continue;
    await Promise.all(recording);
    failures.throwIfAny();
    await runHooks(run, hooks);
  }
}

/** Runs the hooks that come once the objects are ready. */
export async function runPostHooks(run: Execution): Promise<void> {
  for (const { ref, change } of revisionsOf(run)) await runEvent(run, ref, `post-${change}`);
}

/** Records each revision as the one in use. */
export async function finishReleases(run: Execution): Promise<void> {
  await Promise.all(
    revisionsOf(run).map(({ history, release, signature }) => history.finish(run.client, release, signature)),
  );
}

/** After a rollback, the revision that was in use is so again, and no later one is left to finish. */
export async function abandonReleases(run: Execution): Promise<void> {
  await Promise.all(revisionsOf(run).map(({ history, release }) => history.abandon(run.client, release)));
}

/** Carries out removals between the delete hooks of the releases that go. Gives what has to stay in the inventory. */
export async function removeWithReleases(run: Execution, removals: readonly Removal[]): Promise<ObjectRef[]> {
  const { client, plan, approval } = run;
  const departed = plan.steps.filter((step) => step.action === "uninstall");
  const approved = (action: Uninstall["fate"]["action"]): Uninstall[] =>
    departed.filter((step) => step.fate.action === action && approval.covers(step));
  const uninstalled = approved("delete");
  for (const { ref, history } of uninstalled) {
    await runEvent(run, ref, "pre-delete");
    if (plan.steps.some((step) => step.action === "hook")) await history.noteUninstalling(client);
  }
  // The last hooks and the records need their Namespace.
  const isLate = ({ ref }: Removal): boolean => uninstalled.length > 0 && ref.kind === "Namespace";
  const pending = await remove(
    run,
    removals.filter((removal) => !isLate(removal)),
  );
  const hasLastHooks = ({ ref }: Uninstall): boolean => hooksOf(run, ref, "post-delete").length > 0;
  for (const { ref, history } of uninstalled.filter(hasLastHooks)) {
    await runEvent(run, ref, "post-delete");
    await history.purge(client);
  }
  await Promise.all(uninstalled.filter((step) => !hasLastHooks(step)).map(({ history }) => history.purge(client)));
  await Promise.all(approved("release").map(({ history }) => history.unsign(client, OWNER)));
  const waiting = departed.filter((step) => step.fate.action === "hand over" || !approval.covers(step));
  return [...pending, ...(await remove(run, removals.filter(isLate))), ...waiting.map(({ ref }) => ref)];
}
