import type { KubeClient, LiveObject } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { foldStringData } from "../../manifest/normalize";
import { refOf } from "../../manifest/object";
import { digestOf, shortHash } from "../ownership/mark";
import type { Placed } from "../read/placement";
import { labelOf, type SetId } from "../set";
import { changedSecretKeys, driftOf } from "../update/drift";
import { entriesOf, isAppliedBy } from "../update/managed-fields";
import type { Patch, Settled } from "./steps";

// A patched object carries no mark. Each version of a patch has its own field manager instead: its name tells whether
// this version was applied, and dropping the entry of an old one gives its fields up without changing their values.

export function patchManagerPrefix(set: SetId): string {
  return `cdktf-manifests-patch/${shortHash(labelOf(set))}/`;
}

export function patchManager(set: SetId, { object }: Placed): string {
  return patchManagerPrefix(set) + digestOf(object);
}

export function comparePatch(set: SetId, source: Placed, live: LiveObject | undefined): Patch | Settled {
  const manager = patchManager(set, source);
  const declared = foldStringData(source.object);
  const drift = live && source.lacks !== "values" ? driftOf(declared, live, manager) : [];
  const secretKeys = live && !source.lacks ? changedSecretKeys(declared, live) : [];
  const entries = live ? entriesOf(live) : [];
  const hasOlder = entries.some(
    (entry) => entry.manager?.startsWith(patchManagerPrefix(set)) && entry.manager !== manager,
  );
  const isInPlace = entries.some(isAppliedBy(manager)) && !hasOlder && drift.length + secretKeys.length === 0;
  const compared = { ref: refOf(declared), source, live };
  return isInPlace ? { ...compared, action: "none" } : { ...compared, action: "patch", diff: { drift, secretKeys } };
}

/** The UID keeps the server from creating the object. */
export function sendPatch(
  client: KubeClient,
  set: SetId,
  source: Placed,
  { type, live }: { readonly type: ResourceType; readonly live: LiveObject },
  dryRun = false,
): Promise<LiveObject> {
  const body = foldStringData(source.object);
  return client.apply(
    type,
    { ...body, metadata: { ...body.metadata, uid: live.metadata.uid } },
    { fieldManager: patchManager(set, source), dryRun },
  );
}
