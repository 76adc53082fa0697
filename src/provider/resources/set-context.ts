import { type DeclaredSet, emptySet, labelOf, type Policy, type SetId } from "../../engine";
import { setAddress } from "../../stack/names";
import { Declaration } from "../declaration";
import { outlastsItsSets, type Search } from "../handover/abandoned";
import type { Call } from "../resource";
import type { Session } from "../session";
import { nameOf, type SetState } from "./set-state";

// What the engine is told of a `manifests_set`.

export interface Subject {
  readonly set: DeclaredSet;
  readonly policy: Policy;
}

const NOT_KNOWN = "(not known yet)";

function known(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

function idOf(state: SetState): SetId {
  return { name: nameOf(state), namespace: known(state.namespace) ?? NOT_KNOWN };
}

/** @param prior The declaration in the prior state, if there is one. */
function policyOf({ roster }: Session, state: SetState, prior: Declaration | null): Policy {
  const stateId = known(state.stack);
  // After an import the prior state has the id of whoever applied the set, and none if that was the command line.
  const stateIds = [...(stateId === undefined ? [] : [stateId]), ...(prior ? [known(prior.state.stack)] : [])];
  return {
    stateId,
    owns: (id) => stateIds.includes(id),
    instance: known(state.id) ?? NOT_KNOWN,
    isUnfinished: prior?.state.result === "unfinished",
    hasDependencies: roster.entryOf(idOf(state))?.hasDependencies ?? false,
    isMigrating: false,
    preventsDestroy: false,
    remembered: prior?.refs("objects") ?? [],
    rememberedPatches: prior?.refs("patches") ?? [],
    formerly: undefined,
    neighbours: roster.neighboursOf(idOf(state)),
  };
}

/** The set as the configuration wants it. */
export function configuredSet(session: Session, call: Call, config: SetState, prior: SetState | null): Subject {
  const state = { ...config, namespace: session.namespace ?? known(prior?.namespace) ?? NOT_KNOWN };
  const declaration = new Declaration(call, state, "configuration");
  const { options, unnamed } = declaration;
  const policy = policyOf(session, state, prior && new Declaration(call, prior, "state"));
  const isRenamed = prior !== null && labelOf(idOf(prior)) !== labelOf(idOf(state));
  return {
    set: { ...idOf(state), ...declaration.read(), unnamed, options },
    policy: {
      ...policy,
      isMigrating: options.migrating ?? false,
      preventsDestroy: options.preventDestroy ?? false,
      // If another resource has the former name now, what is left under it is that one's to prune.
      formerly: isRenamed && causeOfGoing(session, prior, config.address) !== "moved" ? idOf(prior) : undefined,
    },
  };
}

/** The set as it was last applied. */
export function appliedSet(session: Session, call: Call, state: SetState): Subject {
  const declaration = new Declaration(call, state, "state");
  return {
    set: { ...idOf(state), ...declaration.read(), options: declaration.options },
    policy: policyOf(session, state, declaration),
  };
}

/** Why a resource would go: it has left the configuration, has `moved` to another address, or is `destroyed` as it is. */
type Cause = "removed" | "moved" | "destroyed";

function causeOfGoing({ roster }: Session, state: SetState, address = state.address): Cause {
  const entry = roster.entryOf(idOf(state));
  if (!entry) return "removed";
  // An imported set has no address yet.
  return address !== null && entry.address !== address ? "moved" : "destroyed";
}

export interface GoingSubject extends Subject {
  readonly cause: Cause;
  /** The sets that have to go first, also those that Terraform has no resource for. */
  dependents(): Search | undefined;
}

/** The set of a resource that is going. */
export function goingSet(session: Session, call: Call, state: SetState): GoingSubject {
  const { roster } = session;
  const entry = roster.entryOf(idOf(state));
  const cause = causeOfGoing(session, state);
  const declaration = new Declaration(call, state, "state");
  const policy = policyOf(session, state, declaration);
  // A set that is destroyed though it is still configured goes with the whole stack. All it hands over is what the
  // clean-up will delete in the end.
  const neighbours = roster.neighboursOf(
    idOf(state),
    (other, ref) => !entry || (outlastsItsSets(ref) && roster.cleanupOf(other.name) === entry.cleanup),
  );
  return {
    set: emptySet(idOf(state), declaration.options),
    // With no set of its name left in the configuration, there is no successor to spare.
    policy: { ...policy, neighbours, instance: cause === "removed" ? undefined : policy.instance },
    cause,
    dependents() {
      const going = state.address === null ? undefined : roster.dependentsOf(setAddress(state.address));
      return going?.size && policy.stateId !== undefined ? { stateId: policy.stateId, going } : undefined;
    },
  };
}
