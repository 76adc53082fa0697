import type { LiveObject } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { KubeError } from "../../kube/errors";
import { keyOf } from "../../manifest/object";
import { NO_DIFF, type Patch, type Removal, type Write } from "../plan/steps";

export interface JournalEntry {
  readonly type: ResourceType;
  /** Its `live` is the object as it was just before the run first wrote it. */
  readonly step: Write | Patch;
  /** What the server made of the write. Undefined if no answer came, so that it may or may not have happened. */
  readonly written: LiveObject | undefined;
  /** Whether it is a former member that had to go before its successor could be made. */
  readonly isDisplaced?: boolean;
}

/** What a run has written, by key, for undoing it. It holds Secrets' values, and so never leaves memory. */
export type Journal = Map<string, JournalEntry>;

/** Makes a write, and notes it if there is a journal. */
export async function journalled<Step extends Write | Patch>(
  journal: Journal | undefined,
  type: ResourceType,
  step: Step,
  send: (step: Step) => Promise<LiveObject>,
): Promise<LiveObject> {
  const key = keyOf(step.ref);
  const earlier = journal?.get(key);
  const entry = { type, step: earlier?.step ?? step, written: undefined };
  journal?.set(key, entry);
  try {
    const written = await send(step);
    journal?.set(key, { ...entry, written });
    return written;
  } catch (error) {
    // A refusal changed nothing, unless a deletion came before it. After a conflict, the object may be a stranger's.
    const isRefused = error instanceof KubeError && error.code < 500 && step.action !== "replace";
    if (isRefused && !earlier) journal?.delete(key);
    throw error;
  }
}

/** To a rollback, it is an object that was replaced by nothing. */
export function noteDisplaced(journal: Journal | undefined, { type, ref, live }: Removal): void {
  const source = { object: live, locate: () => "", type, readType: type, isDefinedHere: false, changesScope: false };
  const step = { action: "replace", ref, source, live, body: live, diff: NO_DIFF } as const;
  journal?.set(keyOf(ref), { type, step, written: undefined, isDisplaced: true });
}
