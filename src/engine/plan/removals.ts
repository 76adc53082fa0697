import { releaseOf } from "../../helm/chart";
import { isHook } from "../../helm/hooks";
import type { LiveObject } from "../../kube/client";
import { describe, keyOf, type ObjectRef } from "../../manifest/object";
import { abridge } from "../../common/problem";
import { contains, isContainer } from "../ownership/kinds";
import { mayRemove } from "../ownership/may-remove";
import { standingOf } from "../ownership/standing";
import { recipientOf } from "../read/neighbours";
import { locateAll } from "../read/placement";
import { groupBy, type Target } from "../read/scopes";
import type { Context } from "../set";
import type { Basis } from "./basis";
import type { Removal } from "./steps";

/** Those of `known` that are no longer declared. */
export async function departed(
  { client }: Context,
  known: readonly ObjectRef[],
  declaredKeys: ReadonlySet<string>,
): Promise<Target[]> {
  // Only the cluster knows the scope of some kinds, so a key can change when its kind is found.
  const located = await locateAll(
    client,
    known.filter((ref) => !declaredKeys.has(keyOf(ref))),
  );
  const distinct = new Map(located.map((target) => [keyOf(target.ref), target]));
  return [...distinct].flatMap(([key, target]) => (declaredKeys.has(key) ? [] : [target]));
}

/** Gives a judge of former members. It gives undefined for one that has gone, or that is no longer the set's. */
export function removalJudge(basis: Basis): (target: Target, live?: LiveObject) => Promise<Removal | undefined> {
  const { set, policy, snapshot, membership, inventory } = basis;
  const migrated = new Set(inventory?.migrated.map(keyOf));
  const remembered = new Set(policy.remembered.map(keyOf));
  return async ({ type, ref }, live) => {
    if (!live) return undefined;
    const standing = standingOf(live, set, policy, membership);
    const release = releaseOf(live);
    const recipientFor = (subject: ObjectRef, declaredAs?: string): Promise<string | undefined> =>
      recipientOf(basis, snapshot, { ref: subject, declaredAs }, remembered.has(keyOf(subject)));
    // A preview may lack some of a chart's objects, so these follow their release.
    const recipient =
      standing.is === "member"
        ? ((await recipientFor(ref, standing.declaredAs)) ?? (release && (await recipientFor(release))))
        : undefined;
    const isHalfMigrated = [ref, release].some((each) => each && migrated.has(keyOf(each)));
    const facts = { ref, options: set.options, standing, recipient, isHalfMigrated };
    const fate = mayRemove({ ...facts, isHook: isHook(live) && Boolean(set.charts?.length) });
    return fate && { type, ref, live, ...fate };
  };
}

/**
 * Keeps each Namespace and CRD that holds what the set still has, releases or hands over. Not even `forceDestroy`
 * deletes those.
 */
export function sparingUsed(removals: readonly Removal[], stillDeclared: readonly ObjectRef[]): Removal[] {
  if (!removals.some(({ action, ref }) => action === "delete" && isContainer(ref))) return [...removals];
  const spared = removals.filter(({ action }) => action === "release" || action === "hand over").map(({ ref }) => ref);
  const inUse = [...stillDeclared, ...spared];
  const byNamespace = groupBy(inUse, ({ namespace }) => namespace);
  return removals.map((removal) => {
    const { action, ref, live } = removal;
    if (action !== "delete" || !isContainer(ref)) return removal;
    const held =
      ref.kind === "Namespace" ? (byNamespace.get(ref.name) ?? []) : inUse.filter((each) => contains(live, each));
    return held.length > 0
      ? { ...removal, action: "keep", reason: `it holds ${abridge(held.map(describe))}` }
      : removal;
  });
}
