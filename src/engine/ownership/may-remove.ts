import type { ObjectRef } from "../../manifest/object";
import { selects } from "../../manifest/selector";
import type { ApplyOptions } from "../options";
import { holdsData, isSystemNamespace } from "./kinds";
import type { Standing, Terms } from "./standing";

/** What becomes of an object. `release` takes the set's marks off. `keep` and `hand over` leave them on. */
export interface Fate {
  readonly action: "delete" | "release" | "keep" | "hand over";
  /** Why it is not deleted, or why it is though the set never had it. */
  readonly reason?: string;
}

export interface RemoveFacts {
  readonly ref: ObjectRef;
  readonly options: ApplyOptions;
  readonly standing: Standing;
  /** Another set of the same state that declares it now, or may. */
  readonly recipient?: string;
  /** Whether `migrateFrom` took it in an apply that has not finished. */
  readonly isHalfMigrated?: boolean;
  /** Whether it is a hook of one of the set's charts. The first release made members of those. */
  readonly isHook?: boolean;
}

/**
 * Decides what becomes of a recorded member that is no longer declared. The first rule that fits counts.
 * Gives undefined if the object that has its name is not the set's.
 */
export function mayRemove({
  ref,
  options,
  standing,
  recipient,
  isHalfMigrated,
  isHook,
}: RemoveFacts): Fate | undefined {
  if (standing.is === "namesake's")
    return { action: "keep", reason: "another project made it under the same set name" };
  if (standing.is !== "member") return undefined;
  if (recipient) return { action: "hand over", reason: `the set ${recipient} declares it now` };
  // The mark counts too, so that removing an object together with its selector does not delete it.
  if (standing.retain || selects(options.retain, ref)) return { action: "release", reason: "retain is set" };
  if (isSystemNamespace(ref)) return { action: "release", reason: "Kubernetes needs it" };
  if (isHook) return { action: "release", reason: "it is a hook, which Helm leaves in the cluster" };
  if (selects(options.forceDestroy, ref)) return { action: "delete" };
  if (standing.adopted) return { action: "release", reason: "it was adopted, and only forceDestroy deletes it" };
  // Going back to the old resources is the natural answer to a migration that failed.
  if (isHalfMigrated) return { action: "release", reason: "it was taken over by an apply that did not finish" };
  if (standing.keep) return { action: "keep", reason: "Helm would keep it, and only forceDestroy deletes it" };
  if (holdsData(ref)) return { action: "keep", reason: "it holds data, and only forceDestroy deletes it" };
  return { action: "delete" };
}

/**
 * Decides about a claim or a volume that the garbage collector would delete along with its owner.
 * @param terms Those of its mark, if it is some set's member.
 */
export function mayCollect(ref: ObjectRef, options: ApplyOptions, owner: string, terms: Terms | undefined): Fate {
  return selects(options.forceDestroy, ref) && !selects(options.retain, ref) && !terms
    ? { action: "delete", reason: `it goes with ${owner}` }
    : { action: "keep", reason: `it holds data, and outlives ${owner}. Only forceDestroy deletes it` };
}

/** Why an object must be neither deleted nor replaced, and how to lift that. Undefined if it may be. */
export function protectionOf(
  ref: ObjectRef,
  terms: Terms | undefined,
  options: ApplyOptions,
  preventsDestroy: boolean,
): string | undefined {
  if (preventsDestroy) return "the set has lifecycle.preventDestroy. Undo the change, or remove preventDestroy.";
  if (!terms?.protect && !selects(options.protect, ref)) return undefined;
  return "protect covers it. Undo the change, or first apply the set with the object still in it and protect lifted.";
}
