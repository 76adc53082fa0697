import { isRelease, releaseRef } from "../../helm/chart";
import { groupKindOf, isSecret, keyOf, type ObjectRef, refOf } from "../../manifest/object";
import { selects } from "../../manifest/selector";
import { mayRemove, protectionOf } from "../ownership/may-remove";
import { withHooks } from "../release/steps";
import { type Context, type Declared, declaredRefs } from "../set";
import type { Effect } from "./effects";
import { effectsIn, type Plan } from "./plan";
import { isWrite, type Settled, type Step } from "./steps";

// A run has only the effects that its plan listed. So where a plan cannot tell, it lists what may happen.

/** What the front has on record of a declaration. */
export type History = (declared: Declared) => "new" | "edited" | "same";

type Subject = Pick<Context, "set" | "policy">;

const possibly = (action: Effect["action"], object: ObjectRef, note: string): Effect => ({
  action,
  object,
  note,
  isPossible: true,
});

function releasesOf({ charts = [], unnamed = [] }: Subject["set"]): ObjectRef[] {
  return [...charts.map(releaseRef), ...unnamed.map(({ object }) => refOf(object)).filter(isRelease)];
}

function asksToTake({ set, policy }: Subject, ref: ObjectRef): boolean {
  return selects(set.options.adopt, ref) || policy.isMigrating || Boolean(set.options.takeOver?.length);
}

function replacement({ set, policy }: Subject, ref: ObjectRef): Effect[] {
  const isAllowed = selects(set.options.replaceImmutable, ref) || groupKindOf(ref) === "Job.batch";
  return isAllowed && !protectionOf(ref, undefined, set.options, policy.preventsDestroy)
    ? [possibly("replace", ref, "if an immutable field changes")]
    : [];
}

function newValues(ref: ObjectRef): Effect[] {
  return isSecret(ref) ? [possibly("change", ref, "if its values turn out to differ")] : [];
}

function takeover(subject: Subject, ref: ObjectRef): Effect[] {
  return [possibly("take over", ref, "if it exists by then"), ...newValues(ref), ...replacement(subject, ref)];
}

/** What may become of an object that was looked up, once its values are known and the set's dependencies have run. */
function foreseeCompared(subject: Subject, compared: Step | Settled): Effect[] {
  if (!("source" in compared) || compared.action === "skip") return [];
  const { ref, live, source } = compared;
  if (!live && compared.action === "patch") return newValues(ref);
  if (!live) return subject.policy.hasDependencies && asksToTake(subject, ref) ? takeover(subject, ref) : [];
  const isUnchecked = isWrite(compared) && compared.action === "update" && compared.isUnchecked;
  const mayNeedReplacing = isUnchecked || (compared.action === "none" && source.lacks !== undefined);
  return [...(source.lacks ? newValues(ref) : []), ...(mayNeedReplacing ? replacement(subject, ref) : [])];
}

/** What may become of objects that could not be looked up. */
function foreseeUnseen(subject: Subject, unseen: readonly Declared[], historyOf: History): Effect[] {
  return unseen.flatMap((declared) => {
    const [ref, history] = [refOf(declared.object), historyOf(declared)];
    // Only a state that exists can have another set to hand it over.
    const mayBeTaken = asksToTake(subject, ref) || subject.policy.stateId !== undefined;
    if (history === "new") return mayBeTaken && !declared.isShared ? takeover(subject, ref) : [];
    return [
      ...(asksToTake(subject, ref) ? [possibly("take over", ref, "if it exists by then")] : []),
      ...newValues(ref),
      ...(history === "edited" ? replacement(subject, ref) : []),
    ];
  });
}

/** What may become of a release whose history could not be read. */
function foreseeRelease(subject: Subject, ref: ObjectRef): Effect[] {
  const { set, policy } = subject;
  const chart = set.charts?.find(({ name }) => name === ref.name);
  const isNew = !policy.remembered.some((each) => keyOf(each) === keyOf(ref));
  return [
    ...(asksToTake(subject, ref) || (isNew && policy.stateId !== undefined)
      ? [possibly("take over", ref, "if it exists by then")]
      : []),
    possibly("install", ref, withHooks("if it does not exist", chart, "install")),
    possibly("upgrade", ref, withHooks("if it exists, with another chart or other values", chart, "upgrade")),
  ];
}

/** The effects of a plan that will be carried out later: those that are certain, and those that are possible. */
export function foresee(plan: Plan, historyOf: History): Effect[] {
  const { basis, steps, settled, settledPatches } = plan;
  const { unnamed = [] } = basis.set;
  // A release that is not there yet may be by the time that the set's dependencies have run.
  const isRead = (ref: ObjectRef): boolean =>
    basis.membership.releases?.has(keyOf(ref)) === true ||
    steps.some(
      (step) =>
        step.action === "record" &&
        keyOf(step.ref) === keyOf(ref) &&
        step.wanted &&
        !(basis.policy.hasDependencies && asksToTake(basis, ref)),
    );
  const unread = releasesOf(basis.set).filter((ref) => !isRead(ref));
  // An object that seems to have left may be one whose name is not known yet.
  const isDoubtful = ({ object }: Effect): boolean =>
    unnamed.some((each) => groupKindOf(each.object) === groupKindOf(object));
  return [
    ...effectsIn(plan).map((effect) =>
      effect.action === "delete" && isDoubtful(effect) ? { ...effect, isPossible: true } : effect,
    ),
    ...[...steps, ...settled].flatMap((each) => foreseeCompared(basis, each)),
    ...settledPatches.flatMap(({ ref, source }) => (source.lacks ? newValues(ref) : [])),
    ...foreseeUnseen(basis, unnamed, historyOf),
    ...unread.flatMap((ref) => foreseeRelease(basis, ref)),
  ];
}

/** What may become of a set in a cluster that cannot be read yet, by the front's own record. */
export function foreseeUnread(subject: Subject, historyOf: History): Effect[] {
  const { set, policy } = subject;
  const declared = new Set(declaredRefs(set).map(keyOf));
  const departures = policy.remembered.flatMap((ref): Effect[] => {
    if (declared.has(keyOf(ref))) return [];
    const recipient = policy.neighbours.declarersOf(ref).find(({ unresolvedKey }) => !unresolvedKey)?.name;
    const fate = mayRemove({ ref, options: set.options, standing: { is: "member" }, recipient });
    return fate ? [{ action: fate.action, object: ref, note: fate.reason, isPossible: true }] : [];
  });
  const renamed = policy.formerly ? declaredRefs(set) : [];
  return [
    ...departures,
    ...renamed.map((ref) => possibly("take over", ref, "from the set's former name")),
    ...foreseeUnseen(subject, [...set.manifests, ...(set.unnamed ?? [])], historyOf),
    ...releasesOf(set).flatMap((ref) => foreseeRelease(subject, ref)),
    ...set.patches.flatMap(({ object }) => newValues(refOf(object))),
  ];
}
