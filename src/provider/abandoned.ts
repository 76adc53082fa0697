import { destroySet, planDestroy } from "../engine/execute/destroy";
import { listInventories } from "../engine/ownership/inventory";
import type { Removal } from "../engine/plan/removals";
import type { DeclaredSet, Run } from "../engine/set";
import type { KubeClient } from "../kube/client";
import { ignoring } from "../kube/errors";
import { groupKindOf, type ObjectRef } from "../manifest/object";
import { claimOf } from "../stack/claims";
import type { Session } from "./session";

// Terraform has no resource for a set whose first apply failed, nor for a destroyed one whose objects are still waiting
// for their heir. Once such a set is no longer configured, or the stack is destroyed, other resources delete what it has.

export interface Abandoned {
  readonly set: DeclaredSet;
  /** What no other set is about to take. */
  readonly removals: readonly Removal[];
}

export interface Search {
  /** The id of the Terraform state. Another's sets are never touched. */
  readonly stack: string;
  /** Sets that are configured, but that this run destroys. */
  readonly going?: ReadonlySet<string>;
  /** Whether those have all been emptied, so that no Namespace has to wait for them. */
  readonly isLast?: boolean;
}

/** A Namespace that several sets declare has to outlast them all, so it is handed over even to one that is going. */
export function outlastsItsSets(ref: ObjectRef): boolean {
  return groupKindOf(ref) === "Namespace";
}

/** In an apply, one set of the stack prunes for those that are abandoned. */
export function looksAfterAbandoned({ claims }: Session, { name }: DeclaredSet): boolean {
  return Object.keys(claims).sort()[0] === name;
}

/** In the order in which they were left. Terraform lets go of a set's dependents first, so they also go first. */
export async function findAbandoned(session: Session, client: KubeClient, search: Search): Promise<Abandoned[]> {
  const { stack, going = new Set(), isLast } = search;
  const { namespace, claims, claimIndex, otherSets } = session;
  if (namespace === undefined) return [];
  const inventories = await listInventories(client.with({ authUntil: 0 }), namespace, { unclaimed: true }).catch(
    ignoring(403),
  );
  const isWanted = (name: string): boolean =>
    otherSets.includes(name) || (claimOf(claims, name) !== undefined && !going.has(name));
  const canInherit = (name: string, ref: ObjectRef): boolean => !going.has(name) || (!isLast && outlastsItsSets(ref));
  const abandoned = (inventories ?? [])
    .filter((inventory) => !inventory.instance && inventory.stack === stack && !isWanted(inventory.name))
    .sort((left, right) => Number(left.resourceVersion) - Number(right.resourceVersion));
  return Promise.all(
    abandoned.map(async ({ name }) => {
      const terraform = { ...STATELESS, stack, neighbours: claimIndex.neighboursOf(name, canInherit) };
      const options = { forceDestroy: claimOf(claims, name)?.forceDestroy };
      const set = { name, namespace, manifests: [], patches: [], options, terraform };
      const { removals } = await planDestroy({ client, set });
      return { set, removals: removals.filter(({ action }) => action !== "hand over") };
    }),
  );
}

const STATELESS = {
  // No resource has this id, so a set that one takes up in the meantime is left alone.
  instance: "none",
  isNew: false,
  isUnfinished: false,
  hasDependencies: false,
  isMigrating: false,
  remembered: [],
  rememberedPatches: [],
};

let sweeping: Promise<unknown> = Promise.resolve();

/** @param mayDelete Only a resource whose plan said so deletes objects. Any tidies away an inventory with none left. */
export function sweepAbandoned(
  session: Session,
  run: Pick<Run, "client" | "report">,
  search: Search,
  mayDelete = true,
): Promise<void> {
  const sweep = async (): Promise<void> => {
    for (const { set, removals } of await findAbandoned(session, run.client, search)) {
      // Tidying may well wait for the lease of a set that this same apply is destroying, which is no news.
      if (removals.length === 0) await destroySet({ ...run, set, report: () => undefined });
      else if (mayDelete) await destroySet({ ...run, set });
    }
  };
  // One at a time, or they would queue for each other's leases.
  const turn = sweeping.then(sweep);
  sweeping = turn.catch(() => undefined);
  return turn;
}
