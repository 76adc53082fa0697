import { destroySet, planDestroy } from "../apply/destroy";
import { listInventories } from "../apply/inventory";
import type { Removal } from "../apply/removals";
import type { DeclaredSet, Run } from "../apply/set";
import type { KubeClient } from "../kube/client";
import { ignoring } from "../kube/errors";
import { claimOf } from "../stack/claims";
import type { Session } from "./session";

// Terraform has no resource for a set whose first apply failed, nor for a destroyed one whose objects are still waiting
// for their heir. If such a set is no longer configured, nothing would ever delete what it has. So one set of the
// stack looks after them.

export interface Abandoned {
  readonly set: DeclaredSet;
  /** What no other set is about to take. */
  readonly removals: readonly Removal[];
}

export function looksAfterAbandoned({ claims }: Session, { name }: DeclaredSet): boolean {
  return Object.keys(claims).sort()[0] === name;
}

/** The abandoned sets of the same Terraform state as `own`. */
export async function findAbandoned(session: Session, client: KubeClient, own: DeclaredSet): Promise<Abandoned[]> {
  const { terraform, namespace } = own;
  const inventories = await listInventories(client.with({ authUntil: 0 }), namespace, { unclaimed: true }).catch(
    ignoring(403),
  );
  const isConfigured = (name: string): boolean =>
    claimOf(session.claims, name) !== undefined || session.otherSets.includes(name);
  const abandoned = (inventories ?? []).filter(
    ({ name, stack, instance }) => !instance && stack === terraform?.stack && !isConfigured(name),
  );
  return Promise.all(
    abandoned.map(async ({ name }) => {
      const context = terraform && {
        ...terraform,
        isNew: false,
        remembered: [],
        rememberedPatches: [],
        neighbours: session.claimIndex.neighboursOf(name),
      };
      const set = { name, namespace, manifests: [], patches: [], options: {}, terraform: context };
      const { removals } = await planDestroy({ client, set });
      return { set, removals: removals.filter(({ action }) => action !== "hand over") };
    }),
  );
}

let sweeping: Promise<unknown> = Promise.resolve();

/** Any set tidies away an inventory with nothing left to delete. Only the one whose plan said so deletes objects. */
export function sweepAbandoned(session: Session, run: Run): Promise<void> {
  const sweep = async (): Promise<void> => {
    for (const { set, removals } of await findAbandoned(session, run.client, run.set)) {
      if (removals.length === 0 || looksAfterAbandoned(session, run.set))
        await destroySet({ ...run, set, report: () => undefined });
    }
  };
  // One at a time, or they would queue for each other's leases.
  const turn = sweeping.then(sweep);
  sweeping = turn.catch(() => undefined);
  return turn;
}
