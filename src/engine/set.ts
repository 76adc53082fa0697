import { type PackedChart, type ReleaseId, releaseRef } from "../helm/chart";
import type { KubeClient, LiveObject } from "../kube/client";
import type { ResourceType } from "../kube/discovery";
import { type KubeObject, type Manifest, type ObjectRef, refOf } from "../manifest/object";
import type { ApplyOptions } from "./options";

/** A set's name, and the namespace that holds its bookkeeping. */
export interface SetId {
  readonly name: string;
  readonly namespace: string;
}

export function labelOf({ namespace, name }: SetId): string {
  return `${namespace}/${name}`;
}

/** @param label `namespace/name`, or a name alone. */
export function parseLabel(label: string, defaultNamespace = ""): SetId {
  const [name = "", namespace = defaultNamespace] = label.split("/").reverse();
  return { namespace, name };
}

export interface Declared extends Manifest {
  /** Its key as the stack spells it, placeholders and all. */
  readonly declaredAs?: string;
  /** Made if it is missing, and otherwise left to whoever has it. */
  readonly isShared?: boolean;
  /** What is not known yet: some of its values, or all of a Secret's. */
  readonly lacks?: "values" | "secret data";
  /** The name of the release that it is in. A front gives its preview, and a plan puts the real rendering in its place. */
  readonly release?: string;
  /** Whether it is from a chart's `crds/`, which Helm never deletes. */
  readonly isChartCrd?: boolean;
  /** The subchart whose `crds/` it is from, if only a reference tells whether that is turned on. */
  readonly subchart?: { readonly release: string; readonly name: string };
}

/** A Helm release. */
export interface DeclaredChart extends ReleaseId {
  /** Its key as the stack spells it, placeholders and all. */
  readonly declaredAs?: string;
  /** What to render, unless some values are `unknown` yet, or the set is to be compared `as applied`. */
  readonly packed: PackedChart | "unknown" | "as applied";
  /** While some values are unknown: the chart with nothing in their place, and with something. */
  readonly trials?: readonly PackedChart[];
  /** The names of its preview's hooks, by event. */
  readonly hooks?: Readonly<Record<string, readonly string[]>>;
  /** Sees the real objects and hooks, so that their Secrets can be hidden in messages. */
  onRendered?(objects: readonly KubeObject[]): void;
}

export interface DeclaredSet extends SetId {
  readonly manifests: readonly Declared[];
  readonly patches: readonly Declared[];
  readonly charts?: readonly DeclaredChart[];
  readonly options: ApplyOptions;
  /** Objects and patches whose very names are not known yet. They cannot be looked up. */
  readonly unnamed?: readonly Declared[];
}

/** Its objects and its releases. */
export function declaredRefs({ manifests, charts = [] }: DeclaredSet): ObjectRef[] {
  return [...manifests.map(({ object }) => refOf(object)), ...charts.map(releaseRef)];
}

/** A set that declares nothing. Applying it is a destroy. */
export function emptySet({ name, namespace }: SetId, options: ApplyOptions): DeclaredSet {
  return { name, namespace, manifests: [], patches: [], options };
}

/** An object that exists. */
export interface Existing {
  readonly type: ResourceType;
  readonly live: LiveObject;
}

/** What a run is doing. */
export type ProgressEvent =
  | {
      readonly type: "created" | "updated" | "replaced" | "patched" | "ready" | "deleted" | "released" | "restored";
      readonly object: ObjectRef;
    }
  | {
      readonly type: "waiting";
      readonly object: ObjectRef;
      readonly detail: string;
      /** Why a workload's Pods are not ready, such as `ImagePullBackOff`. */
      readonly reason?: string;
    }
  | { readonly type: "rolling back" }
  | { readonly type: "notice"; readonly summary: string; readonly detail: string };

/** What the other sets of a Terraform state declare now. */
export interface Neighbours {
  /** Whether a set still declares an object. */
  declares(set: SetId, ref: ObjectRef, declaredAs?: string): boolean;
  /** The other sets that declare an object, and those that may, by a name that only they can resolve. */
  declarersOf(ref: ObjectRef, declaredAs?: string): Declarer[];
  /** Whether some set declares a HorizontalPodAutoscaler for an object. */
  autoscales(ref: ObjectRef, declaredAs?: string): boolean;
}

export interface Declarer extends SetId {
  /** The key with placeholders that may turn out to be the object's. */
  readonly unresolvedKey?: string;
  /** Whether it has `count` or `forEach`, and so stands for any number of sets. */
  readonly isRepeated?: boolean;
}

/** What a front, Terraform or the client, knows of a set and demands of a run. */
export interface Policy {
  /** The id of the Terraform state, for marks and the inventory. Without one, they keep the id that they have. */
  readonly stateId: string | undefined;
  /** Whether the run may treat as its own what carries this id. */
  owns(stateId: string | undefined): boolean;
  /** Stands for the resource instance, and tells a replaced one from its successor. */
  readonly instance: string | undefined;
  /** Whether the front knows that the last apply stopped short. */
  readonly isUnfinished: boolean;
  /** Whether something that runs earlier could still provide what the set needs. */
  readonly hasDependencies: boolean;
  /** Whether it takes objects over from other Terraform resources. */
  readonly isMigrating: boolean;
  /** Refuses every deletion and replacement, as Terraform's `prevent_destroy` asks. */
  readonly preventsDestroy: boolean;
  /** The members and patches that the front has a record of. */
  readonly remembered: readonly ObjectRef[];
  readonly rememberedPatches: readonly ObjectRef[];
  /** The set's name and namespace when it was last applied, if they have changed. */
  readonly formerly: SetId | undefined;
  readonly neighbours: Neighbours;
}

/** For a front with no state, whose sets hand nothing to each other. */
export const STANDALONE: Policy = {
  stateId: undefined,
  owns: () => true,
  instance: undefined,
  isUnfinished: false,
  hasDependencies: false,
  isMigrating: false,
  preventsDestroy: false,
  remembered: [],
  rememberedPatches: [],
  formerly: undefined,
  neighbours: { declares: () => true, declarersOf: () => [], autoscales: () => false },
};

/** A set, and the cluster to compare it with. */
export interface Context {
  readonly client: KubeClient;
  readonly set: DeclaredSet;
  readonly policy: Policy;
}

/** One apply or destroy of one set. */
export interface Run extends Context {
  report(event: ProgressEvent): void;
}
