import type { DeclaredSet, TerraformContext } from "../apply/set";
import { claimOf } from "../stack/claims";
import { Declaration } from "./declaration";
import type { Call } from "./resource";
import type { Session } from "./session";
import type { SetState } from "./set-state";

export interface ConfiguredSet extends DeclaredSet {
  /** False if some objects were left out, since their very names are not known yet. */
  readonly areNamesKnown: boolean;
}

function known(value: unknown): string {
  return typeof value === "string" ? value : "(not known yet)";
}

function contextOf(session: Session, call: Call, state: SetState, prior: SetState | null): TerraformContext {
  const remembered = prior && new Declaration(call, prior, "state");
  return {
    stack: known(state.stack),
    instance: known(state.id),
    isNew: !prior,
    isUnfinished: prior?.result === "unfinished",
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
  const terraform = { ...contextOf(session, call, config, prior), isMigrating: options.migrating ?? false };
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
  const terraform = contextOf(session, call, state, state);
  return {
    name: state.name,
    namespace: known(state.namespace),
    ...declaration.read(),
    options: declaration.options,
    terraform,
  };
}

/** The set to destroy, or undefined if another resource of the stack has it now. */
export function setToDestroy(session: Session, call: Call, state: SetState): DeclaredSet | undefined {
  const claim = claimOf(session.claims, state.name);
  const isStillConfigured = claim !== undefined && state.namespace === session.namespace;
  if (isStillConfigured && state.address !== null && claim.address !== state.address) return undefined;
  const terraform = contextOf(session, call, state, state);
  const { options } = new Declaration(call, state, "state");
  // A set that is destroyed though it is still configured goes with the whole stack, and has nobody to hand over to.
  const neighbours = isStillConfigured ? undefined : terraform.neighbours;
  return {
    name: state.name,
    namespace: known(state.namespace),
    manifests: [],
    patches: [],
    options,
    terraform: { ...terraform, neighbours },
  };
}
