import { CRD } from "../../manifest/kinds";
import { groupKindOf, keyOf } from "../../manifest/object";
import { isPassive, stagesOf } from "../../manifest/order";
import { contains, isContainer } from "../ownership/kinds";
import type { Plan } from "../plan/plan";
import { isWrite, type Settled, type Write } from "../plan/steps";

/** A plan's writes, in the order to make them. Within a stage, all can go at once. */
export async function writeStages({ steps, settled, comparer }: Plan): Promise<Write[][]> {
  const writes = steps.filter(isWrite);
  // What is in a Namespace or a CRD that goes and comes back has to be created again.
  const renewed = writes.flatMap(({ action, ref, live }) =>
    live && isContainer(ref) && action !== "update" ? [live] : [],
  );
  const recreated = async (each: Write | Settled): Promise<Write | Settled> => {
    if (each.action === "skip" || !renewed.some((container) => contains(container, each.ref))) return each;
    const anew = await comparer.compare(each.source, undefined);
    return isWrite(anew) ? { ...anew, isUnchecked: true } : anew;
  };
  const all = renewed.length > 0 ? await Promise.all([...writes, ...settled].map(recreated)) : [...writes, ...settled];
  // An object that needs no write still links those that it stands between.
  const stages = stagesOf(
    all.map((step) => ({ object: step.source.object, locate: step.source.locate, step })),
    "apply",
  );
  return stages.map((stage) => stage.map(({ step }) => step).filter(isWrite)).filter(({ length }) => length > 0);
}

/**
 * The stages before a chart's first hooks, and those after. Namespaces come before, and so do the chart's `crds/` and the
 * set's own configuration, which a hook may use. What runs or acts waits, since a hook that fails must stop it.
 */
export function splitAtHooks({ steps }: Plan, stages: readonly Write[][]): [Write[][], Write[][]] {
  const hasHooks = steps.some(({ action }) => action === "hook");
  const isEarly = ({ ref, source }: Write): boolean =>
    groupKindOf(ref) === "Namespace" || (hasHooks && source.release === undefined && isPassive(source));
  const part = (isWanted: (write: Write) => boolean): Write[][] =>
    stages.map((stage) => stage.filter(isWanted)).filter(({ length }) => length > 0);
  return steps.some(({ action }) => action === "record")
    ? [part(isEarly), part((write) => !isEarly(write))]
    : [[], [...stages]];
}

/** The CRDs that an update which was cut short may have deleted a moment ago, in order to replace them. */
export function maybeHalfReplaced({ basis, steps }: Plan): Write[] {
  if (basis.phase !== "updating") return [];
  return steps
    .filter(isWrite)
    .filter(({ ref, live }) => groupKindOf(ref) === CRD && !live && basis.membership.keys.has(keyOf(ref)));
}
