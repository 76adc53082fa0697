import { isRelease } from "../../helm/chart";
import type { ObjectRef } from "../../manifest/object";
import type { Basis } from "../plan/basis";
import type { Removal, Step } from "../plan/steps";
import type { Snapshot } from "../read/snapshot";
import type { Context } from "../set";
import type { ResolveOptions } from "./resolve";

/** What a set's charts, and those that it had, add to a plan. */
export interface Releases {
  /** With the charts' real objects in place of their previews. */
  readonly basis: Basis;
  readonly steps: readonly Step[];
  readonly installed: readonly ObjectRef[];
  /** Whether a removal is only apparent, since the object's chart could not be rendered yet. */
  isDoubtful(removal: Removal): boolean;
}

/** Most sets have no release, and need not load what reads one. */
export async function releasesOf(
  context: Context,
  snapshot: Snapshot,
  reading: Promise<Basis>,
  options: ResolveOptions,
): Promise<Releases> {
  if (!context.set.charts?.length) {
    const basis = await reading;
    if (![...context.policy.remembered, ...(basis.inventory?.members ?? [])].some(isRelease))
      return { basis, steps: [], installed: [], isDoubtful: () => false };
  }
  return (await import("./plan")).planReleases(context, snapshot, reading, options);
}
