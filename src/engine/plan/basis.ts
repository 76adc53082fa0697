import { hasCode } from "../../kube/errors";
import { keyOf } from "../../manifest/object";
import type { StoredInventory } from "../ownership/inventory";
import { type Phase, phaseOf } from "../ownership/phase";
import type { Membership } from "../ownership/standing";
import type { Snapshot } from "../read/snapshot";
import type { Context } from "../set";

/** What every judgement of a plan rests on. An object that changes during a run is judged on it again. */
export interface Basis extends Context {
  readonly snapshot: Snapshot;
  readonly phase: Phase;
  readonly inventory: StoredInventory | undefined;
  readonly membership: Membership;
}

export async function readBasis({ client, set, policy }: Context, snapshot: Snapshot): Promise<Basis> {
  const found = await snapshot.inventory(client).catch((error: unknown) => {
    // Read rights on the set's own kinds are enough to plan.
    if (hasCode(error, 403) && error.deniedUser !== undefined) return "hidden" as const;
    throw error;
  });
  const inventory = found === "hidden" ? undefined : found;
  const members = found === "hidden" ? policy.remembered : (inventory?.members ?? []);
  const membership = { keys: new Set(members.map(keyOf)), uids: inventory?.uids };
  return { client, set, policy, snapshot, phase: phaseOf(found, policy), inventory, membership };
}
