import type { KubeClient, LiveObject } from "../../kube/client";
import { hasCode, ignoring } from "../../kube/errors";
import { foldStringData } from "../../manifest/normalize";
import { type ObjectRef, refOf } from "../../manifest/object";
import { ManifestsError } from "../../common/problem";
import { changedSecretKeys, type Difference, driftOf } from "../update/drift";
import { entriesOf, isAppliedBy, ownershipPatch } from "../update/managed-fields";
import { digestOf, shortHash } from "../ownership/mark";
import { awaitType, type Placed } from "../read/placement";
import type { Target } from "../read/scopes";
import { labelOf, type Run, type SetId } from "../set";
import { READY, waitUntil } from "../wait/wait";

// A patched object carries no mark. Each version of a patch has its own field manager instead: its name tells whether
// this version was applied, and dropping the entry of an old one gives its fields up without changing their values.

export interface PatchChange extends Placed {
  readonly ref: ObjectRef;
  readonly action: "update" | "none";
  readonly live: LiveObject | undefined;
  readonly manager: string;
  readonly drift: readonly Difference[];
  readonly secretKeys: readonly string[];
  readonly preview?: LiveObject;
}

function managerPrefix(set: SetId): string {
  return `cdktf-manifests-patch/${shortHash(labelOf(set))}/`;
}

export function comparePatch(set: SetId, placed: Placed, live: LiveObject | undefined): PatchChange {
  const manager = managerPrefix(set) + digestOf(placed.object);
  const declared = foldStringData(placed.object);
  const drift = live && placed.lacks !== "values" ? driftOf(declared, live, manager) : [];
  const secretKeys = live && !placed.lacks ? changedSecretKeys(declared, live) : [];
  const entries = live ? entriesOf(live) : [];
  const hasOlder = entries.some((entry) => entry.manager?.startsWith(managerPrefix(set)) && entry.manager !== manager);
  const isInPlace = entries.some(isAppliedBy(manager)) && !hasOlder && drift.length + secretKeys.length === 0;
  return { ...placed, ref: refOf(declared), live, manager, drift, secretKeys, action: isInPlace ? "none" : "update" };
}

/** The UID keeps the server from creating the object. */
export function sendPatch(
  client: KubeClient,
  type: Target["type"],
  patch: PatchChange,
  live: LiveObject,
  dryRun = false,
): Promise<LiveObject> {
  const body = foldStringData(patch.object);
  return client.apply(
    type,
    { ...body, metadata: { ...body.metadata, uid: live.metadata.uid } },
    { fieldManager: patch.manager, dryRun },
  );
}

export async function writePatch(run: Run, patch: PatchChange): Promise<Target & { live: LiveObject }> {
  const type = await awaitType(run.client, patch, run.client.patience.until);
  const target = { type, ref: patch.ref };
  const verdict = (live: LiveObject | undefined): typeof READY =>
    live ? READY : { state: "waiting", detail: "It does not exist, and a patch never creates its object." };
  const [outcome] = await waitUntil(run, [{ ...target, verdict }]);
  if (!outcome?.live)
    throw new ManifestsError(
      "The object to patch did not appear within the timeout. Check its name, or what should make it.",
    );
  const live = await sendPatch(run.client, type, patch, outcome.live);
  await giveUpFields(run, target, live, patch.manager);
  run.report({ type: "patched", object: patch.ref });
  return { ...target, live };
}

/** Gives up the fields of this set's patches to an object, but for those of the current one. */
export async function giveUpFields(
  run: Run,
  target: Target,
  seen: LiveObject | undefined,
  current?: string,
): Promise<void> {
  if (!seen) return;
  const kept = entriesOf(seen).filter(
    ({ manager }) => manager === current || !manager?.startsWith(managerPrefix(run.set)),
  );
  if (kept.length === entriesOf(seen).length) return;
  try {
    await run.client.mergePatch(target.type, target.ref, ownershipPatch(seen, kept)).catch(ignoring(404));
  } catch (error) {
    if (!hasCode(error, 409) || Date.now() > run.client.patience.until) throw error;
    await giveUpFields(run, target, await run.client.get(target.type, target.ref), current);
  }
}
