import type { DeclaredSet, TerraformContext } from "../engine/set";
import type { ObjectRef } from "../manifest/object";
import { claimOf, dependentsOf } from "../stack/claims";
import { setAddress } from "../stack/names";
import { outlastsItsSets, type Search } from "./abandoned";
import { Declaration } from "./declaration";
import type { Call } from "./resource";
import type { Session } from "./session";
import type { SetState } from "./set-state";

export interface ConfiguredSet extends DeclaredSet {
  readonly terraform: TerraformContext;
  /** False if some objects were left out, since their very names are not known yet. */
  readonly areNamesKnown: boolean;
}

function known(value: unknown): string {
  return typeof value === "string" ? value : "(not known yet)";
}

/** @param remembered The declaration in the prior state, if there is one. */
function contextOf(session: Session, state: SetState, remembered: Declaration | null): TerraformContext {
  return {
    stack: known(state.stack),
    instance: known(state.id),
    isNew: !remembered,
    isUnfinished: remembered?.state.result === "unfinished",
    hasDependencies: claimOf(session.claims, state.name)?.hasDependencies ?? false,
    isMigrating: false,
    remembered: remembered?.refs("objects") ?? [],
    rememberedPatches: remembered?.refs("patches") ?? [],
    neighbours: session.claimIndex.neighboursOf(state.name),
  };
}

/** The set as the configuration wants it. */
export function configuredSet(session: Session, call: Call, config: SetState, prior: SetState | null): ConfiguredSet {
  const declaration = new Declaration(call, config, "configuration");
  const { options } = declaration;
  const remembered = prior && new Declaration(call, prior, "state");
  const terraform = { ...contextOf(session, config, remembered), isMigrating: options.migrating ?? false };
  return {
    name: config.name,
    namespace: known(session.namespace),
    ...declaration.read(),
    options,
    terraform,
    areNamesKnown: !declaration.hasUnknownNames,
  };
}

/** The set as it was last applied. */
export function appliedSet(session: Session, call: Call, state: SetState): DeclaredSet {
  const declaration = new Declaration(call, state, "state");
  const terraform = contextOf(session, state, declaration);
  return {
    name: state.name,
    namespace: known(state.namespace),
    ...declaration.read(),
    options: declaration.options,
    terraform,
  };
}

export interface DoomedSet extends DeclaredSet {
  readonly terraform: TerraformContext;
  /** Why its resource goes: it has left the configuration, has `moved` to another address, or is `destroyed` as it is. */
  readonly cause: "removed" | "moved" | "destroyed";
}

/** The set of a resource that is going. */
export function doomedSet(session: Session, call: Call, state: SetState): DoomedSet {
  const claim = state.namespace === session.namespace ? claimOf(session.claims, state.name) : undefined;
  const isMoved = state.address !== null && claim?.address !== state.address;
  // A set that is destroyed though it is still configured goes with the whole stack. All it hands over is what the
  // clean-up will delete in the end.
  const canInherit = (heir: string, ref: ObjectRef): boolean =>
    !claim || (outlastsItsSets(ref) && claimOf(session.claims, heir)?.cleanup === claim.cleanup);
  const neighbours = session.claimIndex.neighboursOf(state.name, canInherit);
  const declaration = new Declaration(call, state, "state");
  return {
    name: state.name,
    namespace: known(state.namespace),
    manifests: [],
    patches: [],
    options: declaration.options,
    terraform: { ...contextOf(session, state, declaration), neighbours },
    cause: claim ? (isMoved ? "moved" : "destroyed") : "removed",
  };
}

/** The sets that depend on one that is destroyed have to go first, also those that Terraform has no resource for. */
export function searchForDependents({ claims }: Session, { address }: SetState, set: DoomedSet): Search | undefined {
  // An imported set has no address yet.
  const going = address === null ? undefined : dependentsOf(claims, setAddress(address));
  return going?.size ? { stack: set.terraform.stack, going } : undefined;
}
