import { ManifestsError } from "../../common/problem";
import type { LiveObject } from "../../kube/client";
import { hasCode, ignoring } from "../../kube/errors";
import { comparePatch, patchManager, patchManagerPrefix, sendPatch } from "../plan/patches";
import { isPatch, type Patch } from "../plan/steps";
import { awaitType } from "../read/placement";
import type { Target } from "../read/scopes";
import type { Existing, Run } from "../set";
import { entriesOf, ownershipPatch } from "../update/managed-fields";
import { READY, type Verdict, waitUntil } from "../wait/wait";
import { type Execution, requireApproved } from "./execution";
import { journalled } from "./journal";

export async function patch(run: Execution, step: Patch): Promise<Existing> {
  const { ref, source, live: seen } = step;
  const type = await awaitType(run.client, source, run.client.patience.until);
  const verdict = (live: LiveObject | undefined): Verdict =>
    live ? READY : { state: "waiting", detail: "It does not exist, and a patch never creates its object." };
  const [outcome] = await waitUntil(run, [{ type, ref, verdict }]);
  if (!outcome?.live)
    throw new ManifestsError(
      "The object to patch did not appear within the timeout. Check its name, or what should make it.",
    );
  if (!seen) requireApproved(run.approval, [comparePatch(run.set, source, outcome.live)].filter(isPatch));
  const live = await journalled(run.journal, type, { ...step, live: outcome.live }, ({ live: current }) =>
    sendPatch(run.client, run.set, source, { type, live: current }),
  );
  await giveUpFields(run, { type, ref }, live, patchManager(run.set, source));
  run.report({ type: "patched", object: ref });
  return { type, live };
}

export async function unpatch(run: Run, target: Target): Promise<void> {
  await giveUpFields(run, target, await run.client.get(target.type, target.ref));
}

/** Gives up the fields of this set's patches to an object, but for those of the current one. */
async function giveUpFields(run: Run, target: Target, seen: LiveObject | undefined, current?: string): Promise<void> {
  if (!seen) return;
  const kept = entriesOf(seen).filter(
    ({ manager }) => manager === current || !manager?.startsWith(patchManagerPrefix(run.set)),
  );
  if (kept.length === entriesOf(seen).length) return;
  try {
    await run.client.mergePatch(target.type, target.ref, ownershipPatch(seen, kept)).catch(ignoring(404));
  } catch (error) {
    if (!hasCode(error, 409) || Date.now() > run.client.patience.until) throw error;
    await giveUpFields(run, target, await run.client.get(target.type, target.ref), current);
  }
}
