import { isContainer } from "../engine/read/contents";
import { type Change, isWrite } from "../engine/plan/compare";
import { listOf } from "../engine/execute/delete";
import { markOf, PART_OF } from "../engine/ownership/mark";
import { isUnfinished, type Plan } from "../engine/plan/plan";
import type { Removal } from "../engine/plan/removals";
import type { Run } from "../engine/set";
import { differingPaths } from "../manifest/differences";
import { formatPath } from "../common/json";
import { masked } from "../manifest/normalize";
import { describe, isSecret, type ObjectRef } from "../manifest/object";
import { abridge } from "../common/problem";
import { bodyDigestOf } from "../stack/entries";
import type { Abandoned } from "./abandoned";
import type { Entry } from "./declaration";
import type { ConfiguredSet } from "./declared-set";
import type { Call } from "./resource";

// To Terraform a set is one resource that changes in place: its summary says "0 to destroy" whatever is pruned.

/** A resource that Terraform is deleting is not told whether its successor is coming. */
export const UNLESS_ALL_GOES = "They stay in the cluster, unless the whole stack is being destroyed.";

function warnOf(call: Call, summary: string, lines: readonly string[], footnote = ""): void {
  if (lines.length > 0) call.warn(summary, listOf(lines) + footnote);
}

export function announceDeletions(call: Call, name: string, refs: readonly ObjectRef[], isCertain: boolean): void {
  const lines = refs.map(
    (ref) => `${describe(ref)}${isContainer(ref) ? " (unless it still holds other objects)" : ""}`,
  );
  const footnote = isCertain ? "" : "\nSome values are not known yet, so not all of these may go.";
  warnOf(call, `The set ${name} will delete ${refs.length} object${refs.length === 1 ? "" : "s"}`, lines, footnote);
}

export function announceSpared(call: Call, name: string, removals: readonly Removal[]): void {
  const lines = (...actions: Removal["action"][]): string[] =>
    removals.filter(({ action }) => actions.includes(action)).map(({ ref, reason }) => `${describe(ref)}: ${reason}`);
  warnOf(call, `Objects leave the set ${name}, and stay in the cluster`, lines("keep", "release"));
  warnOf(call, `The set ${name} hands objects over`, lines("hand over"), `\n${UNLESS_ALL_GOES}`);
}

function announceRemovals(call: Call, name: string, removals: readonly Removal[], isCertain = true): void {
  const doomed = removals.filter(({ action }) => action === "delete").map(({ ref }) => ref);
  announceDeletions(call, name, doomed, isCertain);
  announceSpared(call, name, removals);
}

export function announceAbandoned(call: Call, abandoned: readonly Abandoned[]): void {
  for (const { set, removals } of abandoned) announceRemovals(call, set.name, removals);
}

/** Turns the notices of a run into warnings. */
export function reportTo(call: Call, suffix = ""): Run["report"] {
  return (event) => {
    if (event.type === "notice") call.warn(event.summary + suffix, event.detail);
  };
}

/** Says what the diff cannot. */
export function announce(call: Call, set: ConfiguredSet, plan: Plan): void {
  const { name, areNamesKnown, terraform } = set;
  announceRemovals(call, name, plan.removals, areNamesKnown);
  const named = (isWanted: (change: Change) => boolean): string[] =>
    plan.changes.filter(isWanted).map(({ ref }) => describe(ref));
  warnOf(
    call,
    `The set ${name} will replace objects, to change immutable fields`,
    named(({ action }) => action === "replace"),
  );
  const unmarked = named(
    ({ title, live }) => title?.by === "mark" && !(live?.metadata.labels?.[PART_OF] && markOf(live)),
  );
  const isTakenOver = ({ action, title }: Change): boolean =>
    action === "update" && (title?.by === "adoption" || title?.by === "migration");
  warnOf(call, `The set ${name} will take over objects that exist`, named(isTakenOver));
  warnOf(call, `The set ${name} has changes that the diff does not show`, [
    ...[...plan.changes, ...plan.patches]
      .filter((change) => isWrite(change) && change.secretKeys.length > 0)
      .map(({ ref, secretKeys }) => `${describe(ref)}: the value of ${abridge(secretKeys)} changes`),
    ...named(({ action, isRestarted }) => action === "update" && isRestarted).map(
      (workload) => `${workload}: restarts, for the configuration that it uses`,
    ),
    ...plan.changes.flatMap(largeEdit),
    ...(unmarked.length > 0 ? [`${abridge(unmarked)}: the set's marks were removed, and are put back`] : []),
    ...(!terraform.isNew && isUnfinished(set, plan)
      ? ["The cluster has no record of a finished apply, so this one waits for every object"]
      : []),
  ]);
}

function largeEdit(change: Change): string[] {
  const { isEdited, live, object, ref, template } = change as Change & Entry;
  if (!isEdited || !live || !bodyDigestOf(template) || isSecret(object)) return [];
  const paths = differingPaths(masked(object), live).map(formatPath);
  return [`${describe(ref)}: ${paths.length > 0 ? abridge(paths) : "fields are removed"}`];
}
