import { hasCode, ignoring } from "../../kube/errors";
import { keyOf } from "../../manifest/object";
import { editInventory, ONLY_IF_ABSENT, type StoredInventory, writeInventory } from "../ownership/inventory";
import { inventoryAfter, inventoryDuring, type Outcome } from "../plan/bookkeeping";
import { isWrite } from "../plan/steps";
import { groupBy } from "../read/scopes";
import { labelOf, parseLabel } from "../set";
import type { Execution } from "./execution";

// What an apply writes to inventories.

/** The last write gets this long, even when the timeout has passed. */
const LAST_WRITE_MS = 3000;

/** Gives undefined if another run has changed the set since the plan was made. */
export function recordIntent({ client, set, plan }: Execution): Promise<StoredInventory | undefined> {
  return writeInventory(client, set, inventoryDuring(plan), plan.basis.inventory ?? ONLY_IF_ABSENT).catch(
    ignoring(409),
  );
}

/** Gives false if someone has changed the inventory since the intent was recorded. */
export async function recordOutcome(execution: Execution, intent: StoredInventory, outcome: Outcome): Promise<boolean> {
  const { client, set, plan } = execution;
  const until = Math.max(client.patience.until, Date.now() + LAST_WRITE_MS);
  try {
    await writeInventory(client.with({ until }), set, inventoryAfter(plan, outcome), intent);
    return true;
  } catch (error) {
    await recordFinishedJobs(execution, outcome.finished);
    if (hasCode(error, 409)) return false;
    throw error;
  }
}

/** For a run that stops short. Without this, a Job that did complete would run again. */
export async function recordFinishedJobs({ client, set }: Execution, finished: Outcome["finished"]): Promise<void> {
  if (Object.keys(finished).length === 0) return;
  const lastWriter = client.with({ signal: AbortSignal.timeout(LAST_WRITE_MS), until: Infinity });
  await editInventory(lastWriter, set, (inventory) => ({
    ...inventory,
    finished: { ...inventory.finished, ...finished },
  })).catch(() => undefined);
}

/** A set that `takeOver` names must not go on listing what it gave up, or it would take it for a member that lost its mark. */
export async function strikeFromFormerSets({ client, set, plan }: Execution): Promise<void> {
  const taken = plan.steps
    .filter((step) => isWrite(step) || step.action === "record")
    .filter(({ grant }) => grant?.by === "takeOver" && grant.from !== labelOf(set));
  await Promise.all(
    [...groupBy(taken, ({ grant }) => grant?.from ?? "")].map(([from, writes]) => {
      const keys = new Set(writes.map(({ ref }) => keyOf(ref)));
      return editInventory(client, parseLabel(from), (inventory) => {
        const members = inventory.members.filter((ref) => !keys.has(keyOf(ref)));
        return members.length + inventory.patches.length > 0 ? { ...inventory, members } : undefined;
      });
    }),
  );
}
