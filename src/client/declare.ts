import {
  APPLY_ENTRIES,
  type ApplyOptions,
  checkSelectors,
  type Declared,
  type DeclaredSet,
  pickApplyOptions,
  setName,
} from "../engine";
import type { Document } from "../manifest/documents";
import { keyOf, type Manifest, refOf } from "../manifest/object";
import { type Findings, mergeFindings, refuseIfAny } from "../common/problem";
import { SchemaChecker } from "../manifest/schema/check";
import { checkShape, options } from "../common/shape";
import { type LoadedSet, loadSet, releasesIn } from "../sources/load";
import { sourceEntries, type SourceOptions } from "../sources/options";

/** A set to compare or apply. */
export interface SetOptions extends SourceOptions, ApplyOptions {
  /**
   * The set's name in the cluster: a DNS subdomain of at most 200 characters. A later apply under the same name prunes
   * what has left the set.
   */
  readonly name: string;
}

export interface Validation extends Findings {
  /** How many objects and patches were read. */
  readonly objects: number;
}

/** @internal Sources that no option stands for, such as standard input. */
export type MoreSources = readonly (() => Document[])[];

function loadAndCheck(set: SourceOptions & ApplyOptions, namespace: string, more?: MoreSources): LoadedSet {
  const loaded = loadSet(set, { namespace, more });
  const all = [loaded, new SchemaChecker(loaded.manifests.map(({ object }) => object)).check(loaded)];
  if (loaded.errors.length === 0)
    all.push(checkSelectors(set, [...loaded.manifests, ...loaded.patches, ...releasesIn(loaded)]));
  return { ...loaded, ...mergeFindings(all) };
}

/** @internal */
export function validateSources(sources: SourceOptions, more?: MoreSources): Validation {
  const problems = checkShape(options(sourceEntries()), sources);
  if (problems.length > 0) return { errors: problems, warnings: [], objects: 0 };
  const { errors, warnings, manifests, patches } = loadAndCheck(sources, "default", more);
  return { errors, warnings, objects: manifests.length + patches.length };
}

/** Runs the checks of synth, with no cluster. */
export function validate(sources: SourceOptions): Validation {
  return validateSources(sources);
}

/** @internal */
export function declare(set: SetOptions, namespace: string, more?: MoreSources): LoadedSet & { options: ApplyOptions } {
  refuseIfAny(checkShape(options({ name: setName, ...sourceEntries(), ...APPLY_ENTRIES }), set));
  const loaded = loadAndCheck(set, namespace, more);
  refuseIfAny(loaded.errors);
  return { ...loaded, options: pickApplyOptions(set) };
}

/** @internal What the engine is told of the objects and the charts. */
export function declarationsIn({
  manifests,
  sharedNamespace,
  charts,
}: LoadedSet): Pick<DeclaredSet, "manifests" | "charts"> {
  const roles = new Map<string, Partial<Declared>>();
  const give = (some: readonly Manifest[], role: Partial<Declared>): void =>
    some.forEach(({ object }) => roles.set(keyOf(refOf(object)), role));
  give(sharedNamespace ? [sharedNamespace] : [], { isShared: true });
  for (const { id, crds, preview } of charts) {
    give(crds, { isShared: true, isChartCrd: true });
    give(preview, { release: id.name });
  }
  return {
    manifests: manifests.map((manifest) => ({ ...manifest, ...roles.get(keyOf(refOf(manifest.object))) })),
    charts: charts.map(({ id, packed }) => ({ ...id, packed })),
  };
}
