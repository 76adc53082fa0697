import type { V1ManagedFieldsEntry } from "@kubernetes/client-node";
import { FIELD_MANAGER, type KubeClient, type LiveObject } from "../../kube/client";
import { hasCode, KubeError } from "../../kube/errors";
import { backoffMs, pause } from "../../kube/requester";
import { toJson } from "../../common/json";
import { contentOf } from "./fields";
import { combined, entriesOf, fieldsAt, fieldsOf, isLeaf, ownershipPatch, unionOf } from "./managed-fields";
import { REWRITER } from "./managers";
import type { InPlace } from "./prepare";
import { holdersOf, type Subject } from "./subject";
import { fieldsToReplace } from "./trials";

export interface PlainApply {
  readonly method: "apply";
  readonly result?: undefined;
}

/** Changes every value in one write, which holds only if the live object is still the one that was looked at. */
export async function sendUpdate(
  client: KubeClient,
  subject: Subject,
  { method, result }: InPlace | PlainApply,
): Promise<LiveObject> {
  const { type, live, body } = subject;
  const { resourceVersion } = live.metadata;
  const written =
    method === "apply"
      ? await client.apply(type, { ...body, metadata: { ...body.metadata, resourceVersion } })
      : await client.replaceFields(
          type,
          live.metadata,
          [
            ...fieldsToReplace(live, contentOf(result)),
            [["metadata", "resourceVersion"], resourceVersion],
            [["metadata", "managedFields"], inVersionOf(live)],
          ],
          { fieldManager: REWRITER },
        );
  return recordOwnership(client.with({ onWarning: undefined }), subject, written, method === "apply");
}

/** An entry of an earlier API version can make every apply fail, once the object has a field which that version lacks. */
function inVersionOf(live: LiveObject): V1ManagedFieldsEntry[] {
  return combined(entriesOf(live).map((entry) => ({ ...entry, apiVersion: live.apiVersion })));
}

/** Leaves `managedFields` as if the object had only ever been applied. People keep just the fields that are left to them. */
async function recordOwnership(
  client: KubeClient,
  subject: Subject,
  written: LiveObject,
  isApplied: boolean,
): Promise<LiveObject> {
  const { type, live } = subject;
  const { isEditor, kept } = holdersOf(subject);
  const trimmed = (entry: V1ManagedFieldsEntry): V1ManagedFieldsEntry[] => {
    if (!isEditor(entry)) return [entry];
    const fieldsV1 = kept.map((path) => fieldsAt(fieldsOf(entry), live, path) ?? {}).reduce(unionOf, {});
    return isLeaf(fieldsV1) || entry.manager === REWRITER ? [] : [{ ...entry, fieldsV1 }];
  };
  for (let seen = written, attempt = 0; ; attempt++) {
    const owned = isApplied ? seen : await asIfApplied(client, subject, seen);
    const entries = entriesOf(owned).flatMap(trimmed);
    if (toJson(entries) === toJson(entriesOf(seen))) return seen;
    try {
      return await client.mergePatch(type, live.metadata, ownershipPatch(owned, entries));
    } catch (error) {
      // A workload's controller writes its status several times after a change.
      if (!hasCode(error, 409) || Date.now() > client.patience.until) throw error;
      if (attempt > 0) await pause(backoffMs(Math.min(attempt, 3)), client.patience.signal);
      const current = await client.get(type, live.metadata);
      if (current?.metadata.uid !== live.metadata.uid) return seen;
      seen = current;
    }
  }
}

async function asIfApplied(client: KubeClient, { type, body }: Subject, seen: LiveObject): Promise<LiveObject> {
  try {
    return await client.apply(type, body, { dryRun: true, metadataOnly: true });
  } catch (error) {
    if (!(error instanceof KubeError) || error.isTransient || error.isAuthFailure) throw error;
    // The server will not say what an apply would hold, so we hold what the rewrite changed.
    const managedFields = combined(
      inVersionOf(seen).map((entry) =>
        entry.manager === REWRITER ? { ...entry, manager: FIELD_MANAGER, operation: "Apply" } : entry,
      ),
    );
    return { ...seen, metadata: Object.assign({}, seen.metadata, { managedFields }) };
  }
}
