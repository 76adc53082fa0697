import type { KubeClient, LiveObject } from "../kube/client";
import type { ResourceType } from "../kube/discovery";
import type { Manifest, ObjectRef } from "../manifest/object";
import type { ApplyOptions } from "./options";

/** A set's name, and the namespace that holds its bookkeeping. */
export interface SetId {
  readonly name: string;
  readonly namespace: string;
}

export function labelOf({ namespace, name }: SetId): string {
  return `${namespace}/${name}`;
}

export interface Declared extends Manifest {
  /** Its key as the stack spells it, placeholders and all. */
  readonly declaredAs?: string;
  /** Made if it is missing, and otherwise left to whoever has it. */
  readonly isShared?: boolean;
  /** What is not known yet: some of its values, or all of a Secret's. */
  readonly lacks?: "values" | "secret data";
}

/** What the other sets of a Terraform stack declare now. */
export interface Neighbours {
  /** Whether the set with this name still declares an object. */
  declares(setName: string, ref: ObjectRef, declaredAs?: string): boolean;
  /** The other sets that declare an object, and those that may, by a name that only they can resolve. */
  heirsOf(ref: ObjectRef, declaredAs?: string): { readonly setName: string; readonly unresolvedKey?: string }[];
}

/** What Terraform knows of a set, and other callers do not. */
export interface TerraformContext {
  /** Stands for the Terraform state. Only sets of one state hand objects to each other. */
  readonly stack: string;
  /** Stands for the resource instance, and tells a replaced one from its successor. */
  readonly instance: string;
  readonly isNew: boolean;
  /** Whether the last apply stopped short. */
  readonly isUnfinished: boolean;
  /** Whether something that runs earlier could still provide what the set needs. */
  readonly hasDependencies: boolean;
  /** Whether it takes objects over from other Terraform resources. */
  readonly isMigrating: boolean;
  /** The members and patches that the state has. */
  readonly remembered: readonly ObjectRef[];
  readonly rememberedPatches: readonly ObjectRef[];
  readonly neighbours: Neighbours;
}

export interface DeclaredSet extends SetId {
  readonly manifests: readonly Declared[];
  readonly patches: readonly Declared[];
  readonly options: ApplyOptions;
  readonly terraform?: TerraformContext;
}

/** An object that exists. */
export interface Existing {
  readonly type: ResourceType;
  readonly live: LiveObject;
}

export type ProgressEvent =
  | {
      readonly type: "created" | "updated" | "replaced" | "patched" | "ready" | "deleted" | "released";
      readonly object: ObjectRef;
    }
  | { readonly type: "waiting"; readonly object: ObjectRef; readonly detail: string }
  | { readonly type: "notice"; readonly summary: string; readonly detail: string };

/** One apply or destroy of one set. */
export interface Run {
  readonly client: KubeClient;
  readonly set: DeclaredSet;
  report(event: ProgressEvent): void;
}
