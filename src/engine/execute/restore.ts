import { isObject, toJson, withValueAt } from "../../common/json";
import { ManifestsError } from "../../common/problem";
import type { LiveObject } from "../../kube/client";
import { hasCode } from "../../kube/errors";
import { groupKindOf, type KubeObject } from "../../manifest/object";
import { holdsData, isContainer } from "../ownership/kinds";
import { hasSameMarks, markOf, OWNER, PART_OF } from "../ownership/mark";
import { isWrite, type Write } from "../plan/steps";
import { labelOf } from "../set";
import { contentOf } from "../update/fields";
import { entriesOf, ownershipPatch } from "../update/managed-fields";
import { REWRITER } from "../update/managers";
import { reverted, revertedEntries } from "../update/revert";
import { fieldsToReplace } from "../update/trials";
import type { Execution } from "./execution";
import type { JournalEntry } from "./journal";
import { makeWay } from "./write";

/** Whether the object came from another set, which may be gone by now. It then stays this set's, with its old content. */
export function isHandedOver({ set }: Execution, { step }: JournalEntry): boolean {
  return isWrite(step) && step.grant?.from !== undefined && step.grant.from !== labelOf(set);
}

/** Makes an object that the run changed or replaced as it was before. Gives nothing if someone has deleted it since. */
export async function restore(
  run: Execution,
  entry: JournalEntry,
  original: LiveObject,
): Promise<LiveObject | undefined> {
  const { type, step, written } = entry;
  const before = isWrite(step) && isHandedOver(run, entry) ? withMarksOf(step.body, original) : original;
  for (;;) {
    const current = await run.client.get(type, step.ref);
    const isSameObject = current?.metadata.uid === before.metadata.uid;
    // An update can turn out to need a replacement.
    const isReplaced = step.action === "replace" || (written && written.metadata.uid !== before.metadata.uid);
    if (isWrite(step) && isReplaced && (!isSameObject || current?.metadata.deletionTimestamp))
      return recreate(run, { type, step }, before, current);
    if (!current || !isSameObject) return undefined;
    try {
      const content = reverted(contentOf(before), contentOf(written ?? current), contentOf(current));
      const unchanged = [["metadata", "resourceVersion"], current.metadata.resourceVersion] as const;
      const result = await run.client.replaceFields(type, step.ref, [...fieldsToReplace(current, content), unchanged], {
        fieldManager: REWRITER,
      });
      await setOwners(run, entry, result, revertedEntries(before, written ?? current, current));
      return result;
    } catch (error) {
      if (!hasCode(error, 409) || Date.now() > run.client.patience.until) throw error;
    }
  }
}

/** The old digest stays, so that the next plan sees that the declaration is yet to be written. */
function withMarksOf(body: KubeObject, live: LiveObject): LiveObject {
  const mark = toJson({ ...markOf(body as LiveObject), digest: markOf(live)?.digest ?? "" });
  const labelled = withValueAt(live, ["metadata", "labels", PART_OF], body.metadata.labels?.[PART_OF]);
  return withValueAt(labelled, ["metadata", "annotations", OWNER], mark);
}

async function recreate(
  run: Execution,
  { type, step }: { readonly type: JournalEntry["type"]; readonly step: Write },
  before: LiveObject,
  current: LiveObject | undefined,
): Promise<LiveObject> {
  const { ref } = step;
  if (groupKindOf(ref) === "Job.batch") throw new ManifestsError("It was replaced, and the old Job would run again.");
  if (holdsData(ref) || isContainer(ref))
    throw new ManifestsError("It was replaced, and what the old one held is gone.");
  if (current && current.metadata.uid !== before.metadata.uid && !hasSameMarks(step.body, current))
    throw new ManifestsError("Someone else has made an object of this name.");
  const { metadata, ...content } = contentOf(before);
  const { apiVersion, kind, name, namespace } = ref;
  const body = { ...content, apiVersion, kind, metadata: { ...(isObject(metadata) && metadata), name, namespace } };
  if (current) await makeWay(run, type, { ...step, action: "replace", body, live: current });
  const made = await run.client.create(type, body, { fieldManager: REWRITER });
  return setOwners(run, { type, step }, made, entriesOf(before));
}

/** A workload's controller is writing its status by now, so this holds for the object and not for one version of it. */
function setOwners(
  { client }: Execution,
  { type, step }: Pick<JournalEntry, "type" | "step">,
  live: LiveObject,
  entries: ReturnType<typeof entriesOf>,
): Promise<LiveObject> {
  const patch = withValueAt(ownershipPatch(live, entries), ["metadata", "resourceVersion"], undefined);
  return client.mergePatch(type, step.ref, withValueAt(patch, ["metadata", "uid"], live.metadata.uid));
}
