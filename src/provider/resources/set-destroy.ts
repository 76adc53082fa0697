import { refuseIfAny } from "../../common/problem";
import {
  Approval,
  destroy,
  disown,
  type Effect,
  type Forecast,
  forecastDestroy,
  isSuperseded,
  labelOf,
  type Plan,
  protectionOf,
  readInventory,
  type Run,
} from "../../engine";
import { describe, keyOf, type ObjectRef } from "../../manifest/object";
import { Declaration } from "../declaration";
import { forecastAbandoned, outlastsItsSets, sweepAbandoned } from "../handover/abandoned";
import type { Call } from "../resource";
import { announce } from "../review/listing";
import type { Session } from "../session";
import { type GoingSubject, goingSet } from "./set-context";
import type { SetPrivate, SetState } from "./set-state";

// The plan of a destroy shows the prior state and nothing else. So what it lists is the objects in that state, with
// the exceptions and additions that the refresh has put into `on_destroy`.

function shownIn(call: Call, state: SetState): ObjectRef[] {
  return new Declaration(call, state, "state").refs("objects");
}

/** Synth gives a namespace to every kind that it does not know, also to one that turns out to have none. */
function keysOf(refs: readonly ObjectRef[]): Set<string> {
  return new Set(refs.flatMap((ref) => [keyOf(ref), keyOf({ ...ref, namespace: undefined })]));
}

/** How a destroy would differ from deleting the objects that the state shows. */
export async function forecastSet(
  session: Session,
  call: Call,
  state: SetState,
  shown: SetState,
  { basis: { client, snapshot }, settled }: Plan,
): Promise<Forecast> {
  const going = goingSet(session, call, state);
  const search = going.dependents();
  const [own, dependents] = await Promise.all([
    forecastDestroy({ ...going, client }, snapshot),
    search && forecastAbandoned(session, client, search),
  ]);
  const keys = keysOf(shownIn(call, shown));
  const handedOver = ({ object }: Effect): Effect => ({
    action: "hand over",
    object,
    note: "the set moves to another resource",
  });
  const effects =
    going.cause === "moved"
      ? own.effects.filter(({ action }) => action === "delete").map(handedOver)
      : own.effects.filter(({ action, object }) => action !== "delete" || !keys.has(keyOf(object)));
  // Such as a Namespace that `createNamespace` found in place.
  const others = settled
    .filter(({ action, live }) => action === "skip" && live)
    .map(({ ref }): Effect => ({ action: "keep", object: ref, note: "it is not this set's" }));
  return {
    effects: [...effects, ...others, ...(dependents?.effects ?? [])],
    refusals: going.cause === "moved" ? [] : [...own.refusals, ...(dependents?.refusals ?? [])],
  };
}

function listedDeletions(call: Call, shown: SetState, forecast: Forecast | undefined): ObjectRef[] {
  const excepted = new Set(forecast?.effects.map(({ object }) => keyOf(object)));
  return shownIn(call, shown).filter((ref) => ![...keysOf([ref])].some((key) => excepted.has(key)));
}

/** It needs no cluster, so a destroy plans at once, and also when the cluster cannot be read. */
export function planDestroy(session: Session, call: Call, shown: SetState, { onDestroy }: SetPrivate): void {
  const { set, policy, cause } = goingSet(session, call, shown);
  refuseIfAny(onDestroy?.refusals ?? []);
  announce(call, `The set ${set.name}`, onDestroy?.effects.filter(({ action }) => action !== "delete") ?? []);
  if (cause === "moved" || !set.options.protect) return;
  // With no refresh there is no forecast to say so.
  refuseIfAny(
    listedDeletions(call, shown, onDestroy).flatMap((ref) => {
      const protection =
        policy.neighbours.declarersOf(ref).length === 0 && protectionOf(ref, undefined, set.options, false);
      return protection ? [{ object: describe(ref), message: `This plan would delete it, but ${protection}` }] : [];
    }),
  );
}

const UNTOUCHED = {
  absent:
    "The cluster has no such set, so nothing was deleted. If it was applied to another cluster, its objects are still there.",
  foreign: "The cluster's set of this name is another Terraform state's, so nothing was deleted.",
  superseded:
    "Another instance of the resource has applied it since this one did. Its objects stay, unless the whole stack is being destroyed.",
};

export async function destroySet(
  session: Session,
  call: Call,
  run: Run & GoingSubject,
  shown: SetState,
  { onDestroy, applied: drifted }: SetPrivate,
): Promise<void> {
  const { client, set, policy, cause } = run;
  const deletion = (object: ObjectRef): Effect[] =>
    [object, { ...object, namespace: undefined }].map((each) => ({ action: "delete", object: each }));
  const exceptions = onDestroy?.effects ?? [];
  const handedOver = exceptions.filter(({ action }) => action === "hand over").map(({ object }) => object);
  const listed = [...listedDeletions(call, shown, onDestroy).flatMap(deletion), ...exceptions];
  // What is handed over goes after all if the whole stack does.
  session.listedForDestroy.push(...listed, ...handedOver.flatMap(deletion));
  const sharedNamespaces = cause === "destroyed" ? handedOver.filter(outlastsItsSets).flatMap(deletion) : [];

  // The clean-up comes last, and would take a round trip of its own to ask this.
  if (!session.mayHaveChangedUnclaimed) session.unclaimedSets(client).catch(() => undefined);
  const dependents = run.dependents();
  if (dependents && !isSuperseded(await readInventory(client, set), policy))
    await sweepAbandoned(session, run, dependents, new Approval(session.listedForDestroy));
  if (cause === "moved") return disown(run).finally(() => (session.mayHaveChangedUnclaimed = true));
  const { outcome, pending, plan } = await destroy(run, () => new Approval([...listed, ...sharedNamespaces]), {
    // A set that has gone or become another's shows as drift, and its lease is none of this run's business.
    isWorkExpected: !drifted,
    inBackground: session.inBackground,
  });
  if (pending.length + Object.keys(plan.finished).length > 0) session.mayHaveChangedUnclaimed = true;
  if (outcome === "superseded") session.superseded.add(set.name);
  if (outcome !== "destroyed") call.warn(`The set ${labelOf(set)} was not deleted`, UNTOUCHED[outcome]);
  // The other set may have taken the objects while this one was noting that it waits for that.
  if (cause === "removed" && policy.stateId !== undefined)
    await sweepAbandoned(session, run, { stateId: policy.stateId });
}
