import { hasCode, ignoring } from "../../kube/errors";
import { type JsonObject, withValueAt } from "../../common/json";
import { isBuiltIn } from "../../manifest/kinds";
import { describe, type ObjectRef, refOf } from "../../manifest/object";
import { stagesOf } from "../../manifest/order";
import { abridge } from "../../common/problem";
import { selects } from "../../manifest/selector";
import { awaitGone } from "../wait/await-gone";
import { contains, contentsOf, isContainer } from "../read/contents";
import { Failures } from "../failures";
import { OWNER, PART_OF } from "../ownership/mark";
import type { Removal } from "../plan/removals";
import type { Existing, Run } from "../set";

/**
 * Carries out removals, in an order that keeps controllers running until what they finalize has gone.
 * @param staying What the set still has, or needs. No Namespace or CRD goes from under it.
 */
export async function removeAll(run: Run, removals: readonly Removal[], staying: readonly ObjectRef[]): Promise<void> {
  const failures = new Failures(run.client);
  const subjects = removals.map((removal) => ({ ...removal, object: removal.live, locate: () => "" }));
  const spared = removals.filter(({ action }) => action !== "delete");
  const reasons = spared
    .filter(({ action }) => action !== "hand over")
    .map(({ ref, reason }) => `${describe(ref)}: ${reason}`);
  const inUse = [...staying, ...spared.filter(({ action }) => action !== "keep").map(({ ref }) => ref)];

  const doomed = subjects.filter(({ action }) => action === "delete");
  await Promise.all([
    ...subjects
      .filter(({ action }) => action === "release")
      .map((each) => failures.guard(each, () => release(run, each))),
    // The aggregation controller writes a deleted role back if one of the roles that feed it goes at the same time.
    ...doomed
      .filter(({ live }) => live.kind === "ClusterRole" && live.aggregationRule)
      .map((each) => failures.guard(each, () => patchIfSame(run, each, { aggregationRule: null }))),
  ]);
  for (const stage of stagesOf(doomed, "delete")) {
    failures.throwIfAny();
    if (stage.some(({ ref }) => isContainer(ref))) run.client.discovery.forget();
    const lingering = await Promise.all(
      stage.map((removal) =>
        failures.guard(removal, async () => {
          const contents = isContainer(removal.ref) ? await missedContents(run, removal, inUse) : [];
          if (contents.length === 0) return startDeletion(run, removal);
          reasons.push(
            `${describe(removal.ref)}: it holds ${abridge(contents)}. forceDestroy deletes it with what other owners have in it`,
          );
          return undefined;
        }),
      ),
    );
    failures.throwIfAny();
    await awaitGone(
      run,
      lingering.flatMap((each) => each ?? []),
    );
  }
  failures.throwIfAny();
  if (reasons.length > 0)
    run.report({ type: "notice", summary: "Some objects stay in the cluster", detail: listOf(reasons) });
}

export function listOf(lines: readonly string[]): string {
  return lines.map((line) => `- ${line}`).join("\n");
}

async function missedContents(run: Run, { live, ref }: Removal, inUse: readonly ObjectRef[]): Promise<string[]> {
  const own = inUse.filter((each) => contains(live, each)).map(describe);
  if (own.length > 0 || live.metadata.deletionTimestamp || selects(run.set.options.forceDestroy, ref))
    return [...new Set(own)];
  return contentsOf(run.client, live, () => false);
}

async function release(run: Run, removal: Removal): Promise<void> {
  await patchIfSame(run, removal, { metadata: { labels: { [PART_OF]: null }, annotations: { [OWNER]: null } } });
  run.report({ type: "released", object: removal.ref });
}

/** Patches this very object, and does nothing if it has gone or another has its name. */
async function patchIfSame(run: Run, { type, live }: Existing, patch: JsonObject): Promise<void> {
  try {
    await run.client
      .mergePatch(type, live.metadata, withValueAt(patch, ["metadata", "uid"], live.metadata.uid))
      .catch(ignoring(404, 409));
  } catch (error) {
    const isAnotherObject = hasCode(error, 422) && error.causes.some(({ field }) => field === "metadata.uid");
    if (!isAnotherObject) throw error;
  }
}

/** Deletes this very object, and never a later one of the same name. Gives it if it is still there. */
export async function startDeletion(run: Run, { type, live }: Existing): Promise<Existing | undefined> {
  // What a controller made for a custom resource may need that controller to go, so it is waited for too.
  const propagationPolicy = isBuiltIn(type.apiVersion) ? "Background" : "Foreground";
  const options = { preconditions: { uid: live.metadata.uid }, propagationPolicy } as const;
  const remaining = live.metadata.deletionTimestamp
    ? live
    : await run.client.delete(type, live.metadata, options).catch(ignoring(409));
  if (!remaining) run.report({ type: "deleted", object: refOf(live) });
  return remaining && { type, live: remaining };
}
