import { type Problem, refuseIfAny } from "../../common/problem";
import { keyOf, type ObjectRef, refOf } from "../../manifest/object";
import { inventoryTarget } from "../ownership/inventory";
import { isUnfinished } from "../ownership/phase";
import { claimsNear } from "../read/claims";
import { place, type Placed } from "../read/placement";
import type { Target } from "../read/scopes";
import { Snapshot } from "../read/snapshot";
import { releasesOf } from "../release/releases";
import { type Context, type Declared, declaredRefs, emptySet, type SetId } from "../set";
import { type Basis, readBasis } from "./basis";
import { membersOf } from "./bookkeeping";
import { Comparer } from "./compare";
import { isLikelyOwner, withDependents } from "./dependents";
import { type CheckOptions, dryRun } from "./dry-run";
import { type Effect, effectsOf } from "./effects";
import { type FinishedJobs, finishedJobs } from "./expiring-jobs";
import { deniedWrites, isOthersSet, nameInUse, oversizedInventory, protectedObjects } from "./guards";
import { comparePatch } from "./patches";
import { departed, removalJudge, sparingUsed } from "./removals";
import { isPatch, isWrite, type Settled, type Step } from "./steps";

/** What a run would do. Making one only reads. */
export interface Plan {
  readonly basis: Basis;
  readonly steps: readonly Step[];
  readonly settled: readonly Settled[];
  readonly settledPatches: readonly Settled[];
  readonly finished: FinishedJobs;
  /** For comparing an object again when it has changed during the run. */
  readonly comparer: Comparer;
  /** For a set whose name has changed: the plan for what is left under the former one. */
  readonly former?: Plan;
}

export interface PlanOptions extends CheckOptions {
  /** What was read a moment ago, to save reading it again. */
  readonly snapshot?: Snapshot;
}

/** Works out every step, has the server check them, and throws all refusals together. */
export async function plan(context: Context, options: PlanOptions): Promise<Plan> {
  const refusals: Problem[] = [];
  const [compared, former] = await Promise.all([
    compare(context, options.snapshot ?? new Snapshot(context.set), {
      refusals,
      readsClaims: true,
      isFinal: options.isFinal,
    }),
    context.policy.formerly && planDestroy(formerContext(context, context.policy.formerly)),
  ]);
  const { basis } = compared;
  if (isOthersSet(basis)) refuseIfAny([nameInUse(basis)]);
  const checked = await dryRun(compared, options, [...refusals.splice(0), ...deniedWrites(compared)]);
  const whole = { ...checked, steps: await withDependents(basis, checked.steps, refusals), former };
  refuseIfAny([...refusals, ...protectedObjects(whole), ...oversizedInventory(whole)]);
  return whole;
}

/** The plan for applying nothing. It has no steps if the set is someone else's. */
export async function planDestroy(context: Context, snapshot = new Snapshot(context.set)): Promise<Plan> {
  const refusals: Problem[] = [];
  const compared = await compare(emptied(context), snapshot, { refusals, readsClaims: true });
  const whole = { ...compared, steps: await withDependents(compared.basis, compared.steps, refusals) };
  refuseIfAny([...refusals, ...protectedObjects(whole)]);
  return whole;
}

export interface Forecast {
  readonly effects: readonly Effect[];
  readonly refusals: readonly Problem[];
}

/** What a destroy would do, for a refresh: it throws no refusal, and looks only where dependents are likely. */
export async function forecastDestroy(context: Context, snapshot = new Snapshot(context.set)): Promise<Forecast> {
  const refusals: Problem[] = [];
  const compared = await compare(emptied(context), snapshot);
  const whole = { ...compared, steps: await withDependents(compared.basis, compared.steps, refusals, isLikelyOwner) };
  return { effects: effectsIn(whole), refusals: [...refusals, ...protectedObjects(whole)] };
}

function emptied({ client, set, policy }: Context): Context {
  // `takeOver` is for what the set declares, and must not make another's set fit to destroy.
  return { client, policy, set: emptySet(set, { ...set.options, takeOver: undefined }) };
}

/** The set under its former name, which leaves to its present self all that this declares. */
export function formerContext<T extends Context>(context: T, formerly: SetId): T {
  const { set, policy } = context;
  const declared = new Set(declaredRefs(set).map(keyOf));
  const neighbours = {
    ...policy.neighbours,
    declarersOf: (ref: ObjectRef, declaredAs?: string) =>
      declared.has(keyOf(ref)) ? [set] : policy.neighbours.declarersOf(ref, declaredAs),
  };
  return {
    ...context,
    set: emptySet(formerly, set.options),
    policy: { ...policy, instance: undefined, formerly: undefined, neighbours },
  };
}

/** How the cluster differs from a declaration, with nothing checked or refused. */
export async function compare(
  context: Context,
  snapshot: Snapshot,
  { refusals = [] as Problem[], readsClaims = false, isFinal = false } = {},
): Promise<Plan> {
  const { client, policy } = context;
  const reading = readBasis(context, snapshot);
  const releasing = releasesOf(context, snapshot, reading, { isFinal, refusals });
  // Only a set with charts has to wait for its list of objects.
  const set = context.set.charts?.length ? (await releasing).basis.set : context.set;
  const loadDeclared = async (placing: Promise<Placed[]>): Promise<Placed[]> => {
    const placed = await placing;
    const targets = placed.flatMap(({ readType, object }) =>
      readType ? [{ type: readType, ref: refOf(object) }] : [],
    );
    await snapshot.load(client, targets, [...policy.remembered, ...policy.rememberedPatches]);
    return placed;
  };
  const placing = place(client, set.manifests, refusals);
  const loadDeparted = async (known: readonly ObjectRef[]): Promise<Target[]> => {
    const targets = await departed(context, known, keysOf(await placing));
    const refs = readsClaims ? targets.map(({ ref }) => ref) : [];
    await Promise.all([snapshot.load(client, targets), claimsNear(client, snapshot, refs)]);
    return targets;
  };
  // What the front remembers is read beside the inventory, which seldom lists anything else.
  const [releases, members, patched] = await Promise.all([
    releasing,
    loadDeclared(placing),
    loadDeclared(place(client, set.patches, refusals)),
    loadDeparted(policy.remembered),
  ]);
  const { basis } = releases;
  const { inventory } = basis;
  const [finished, targets, unpatched] = await Promise.all([
    finishedJobs(basis),
    isOthersSet(basis)
      ? []
      : loadDeparted([...policy.remembered, ...(inventory?.members ?? []), ...releases.installed]),
    isOthersSet(basis)
      ? []
      : departed(context, [...policy.rememberedPatches, ...(inventory?.patches ?? [])], keysOf(patched)),
  ]);

  const comparer = new Comparer(basis, finished);
  const judge = removalJudge(basis);
  const [compared, removals] = await Promise.all([
    comparer.compareAll(members),
    Promise.all(targets.map((target) => judge(target, snapshot.get(target)))),
  ]);
  const patches = patched.map((patch) =>
    comparePatch(set, patch, patch.readType && snapshot.get({ type: patch.readType, ref: refOf(patch.object) })),
  );
  const writes = compared.filter(isWrite);
  const settled = compared.filter((each): each is Settled => !isWrite(each));
  const isEmptied = set.manifests.length + set.patches.length + (set.charts?.length ?? 0) === 0;
  const steps = [
    ...releases.steps,
    ...writes,
    ...patches.filter(isPatch),
    ...unpatched.map((target) => ({ ...target, action: "unpatch" as const })),
    ...sparingUsed(
      removals.flatMap((removal) => (removal && !releases.isDoubtful(removal) ? [removal] : [])),
      isEmptied ? [] : [...membersOf({ steps: writes, settled }), inventoryTarget(set).ref],
    ),
  ];
  return {
    basis,
    steps,
    settled,
    settledPatches: patches.filter((each): each is Settled => !isPatch(each)),
    finished,
    comparer,
  };
}

function keysOf(declared: readonly Declared[]): Set<string> {
  return new Set(declared.map(({ object }) => keyOf(refOf(object))));
}

/** What a reviewer has to know of a plan. */
export function effectsIn({ steps, former }: Plan): Effect[] {
  // What the former name hands over is listed as taken over.
  return [...steps, ...(former?.steps.filter((step) => fateOf(step) !== "hand over") ?? [])].flatMap(effectsOf);
}

/** Whether applying the plan would write anything. */
export function hasWork({ steps, basis }: Plan): boolean {
  return (
    steps.some((step) => fateOf(step) !== "hand over") ||
    isUnfinished(basis.phase, basis.policy) ||
    basis.phase === "foreign"
  );
}

function fateOf(step: Step): Step["action"] {
  return step.action === "uninstall" ? step.fate.action : step.action;
}
