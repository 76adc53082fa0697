import {
  Approval,
  type Context,
  destroy,
  emptySet,
  type Forecast,
  forecastDestroy,
  repeatedNameOf,
  type Run,
  STANDALONE,
} from "../../engine";
import type { KubeClient } from "../../kube/client";
import { groupKindOf, type ObjectRef } from "../../manifest/object";
import type { Session } from "../session";

// Terraform has no resource for a set whose first apply failed, nor for a destroyed one whose objects are still waiting
// for another set. Once such a set is no longer configured, or the stack is destroyed, other resources delete what it has.

export interface Search {
  /** The id of the Terraform state. Another's sets are never touched. */
  readonly stateId: string;
  /** Sets that are configured, but that this run destroys. */
  readonly going?: ReadonlySet<string>;
  /** Whether those have all been emptied, so that no Namespace has to wait for them. */
  readonly isLast?: boolean;
  /** Tells the instances that a set with `count` or `forEach` no longer has. */
  readonly isFormerInstance?: (name: string) => boolean;
}

/** A Namespace that several sets declare has to outlast them all, so it is handed over even to one that is going. */
export function outlastsItsSets(ref: ObjectRef): boolean {
  return groupKindOf(ref) === "Namespace";
}

/** Terraform lets go of a set's dependents first, so they also come first here. */
async function findAbandoned(session: Session, client: KubeClient, search: Search): Promise<Context[]> {
  const { stateId, going = new Set(), isLast, isFormerInstance } = search;
  const { namespace, roster, otherSets } = session;
  if (namespace === undefined) return [];
  const entryOf = (name: string): ReturnType<typeof roster.entryOf> => roster.entryOf({ name, namespace });
  const isGoing = (name: string): boolean => going.has(entryOf(name)?.name ?? "");
  const isWanted = (name: string): boolean =>
    [name, repeatedNameOf(name)].some((each) => otherSets.includes(each ?? "")) ||
    (entryOf(name) !== undefined && !isGoing(name) && !isFormerInstance?.(name));
  const unclaimed = (await session.unclaimedSets(client)).filter(
    (set) => set.stateId === stateId && !isWanted(set.name),
  );
  const names = new Set([...unclaimed.map(({ name }) => name), ...[...session.superseded].filter(isGoing)]);
  return [...names].map((name) => ({
    client,
    set: emptySet({ name, namespace }, { forceDestroy: entryOf(name)?.forceDestroy }),
    policy: {
      ...STANDALONE,
      stateId,
      owns: (id) => id === stateId,
      // No resource has this id, so a set that one takes up in the meantime is left alone.
      instance: session.superseded.has(name) ? undefined : "none",
      neighbours: roster.neighboursOf(
        { name, namespace },
        (set, ref) => !going.has(set.name) || (!isLast && outlastsItsSets(ref)),
      ),
    },
  }));
}

/** What sweeping would do, but for what only waits for another set. */
export async function forecastAbandoned(
  session: Session,
  client: KubeClient,
  search: Search,
): Promise<Forecast & { names: string[] }> {
  const abandoned = await findAbandoned(session, client, search);
  const forecasts = await Promise.all(abandoned.map((context) => forecastDestroy(context)));
  return {
    names: abandoned.map(({ set }) => set.name),
    effects: forecasts.flatMap(({ effects }) => effects).filter(({ action }) => action !== "hand over"),
    refusals: forecasts.flatMap(({ refusals }) => refusals),
  };
}

let sweeping: Promise<unknown> = Promise.resolve();

/**
 * Destroys abandoned sets, as far as the plan listed that. Gives the objects that are still waiting.
 * @param approval With none, it only tidies away the inventories that have nothing left.
 */
export function sweepAbandoned(
  session: Session,
  { client, report }: Pick<Run, "client" | "report">,
  search: Search,
  approval?: Approval,
): Promise<ObjectRef[]> {
  const sweep = async (): Promise<ObjectRef[]> => {
    const pending: ObjectRef[] = [];
    for (const context of await findAbandoned(session, client, search)) {
      const { effects } = await forecastDestroy(context);
      const isEmpty = effects.every(({ action }) => action === "hand over");
      if (!isEmpty && !approval) continue;
      session.mayHaveChangedUnclaimed = true;
      // Tidying may well wait for the lease of a set that this same apply is destroying, which is no news.
      const run = { ...context, report: isEmpty ? () => undefined : report };
      pending.push(...(await destroy(run, () => approval ?? new Approval([]))).pending);
    }
    return pending;
  };
  // One at a time, or they would queue for each other's leases.
  const turn = sweeping.then(sweep);
  sweeping = turn.catch(() => undefined);
  return turn;
}
