import type { LiveObject } from "../../kube/client";
import type { KubeObject, ObjectRef } from "../../manifest/object";
import type { Fate } from "../ownership/may-remove";
import type { Grant } from "../ownership/may-write";
import type { Placed } from "../read/placement";
import type { Target } from "../read/scopes";
import type { ReleaseStep } from "../release/steps";
import type { Existing } from "../set";
import type { Difference } from "../update/drift";
import type { Subject } from "../update/subject";

/** One thing that a run does. The same steps are shown, judged by the guards, and executed. */
export type Step = Write | Patch | Unpatch | Removal | ReleaseStep;

/** A declaration, and the object that has its name. */
export interface Compared {
  readonly ref: ObjectRef;
  readonly source: Placed;
  /** With `create`, an object of the same name that is still being deleted. */
  readonly live: LiveObject | undefined;
  /** The keys that a person gave a Secret. They stay. */
  readonly handAddedKeys?: readonly string[];
}

/** How a live object differs from its declaration. */
export interface Diff {
  /** Whether it was last written from another declaration. */
  readonly isEdited?: boolean;
  readonly drift: readonly Difference[];
  readonly secretKeys: readonly string[];
  /** Whether it rolls because configuration that it uses changes. */
  readonly isRestarted?: boolean;
}

export interface Write extends Compared {
  readonly action: "create" | "update" | "replace";
  /** What to send. */
  readonly body: KubeObject;
  readonly grant?: Grant;
  readonly diff: Diff;
  /** For an object that exists: what its update is worked out from. */
  readonly subject?: Subject;
  /** Pruned Services that hold an address or a port of this one, and so go first. */
  readonly displaces?: readonly Removal[];
  /** What the server would make of it, if it was asked. */
  readonly preview?: LiveObject;
  /** Whether its dry run had to wait for something else. */
  readonly isUnchecked?: boolean;
}

/** Writes some fields of someone else's object. */
export interface Patch extends Compared {
  readonly action: "patch";
  readonly diff: Diff;
  readonly preview?: LiveObject;
}

/** Gives up the fields of a patch that is no longer declared. */
export interface Unpatch extends Target {
  readonly action: "unpatch";
}

/** What becomes of a member that is no longer declared, or of what a deletion would take along. */
export interface Removal extends Existing, Fate {
  readonly ref: ObjectRef;
  /** For what is no member: whether Kubernetes would delete it with its `owner`, or with its `container`. */
  readonly goesWith?: "owner" | "container";
}

/** A declaration that needs no step. */
export interface Settled extends Compared {
  /**
   * `none`: it is as declared. `skip`: it is someone else's shared Namespace, or a Job that has run and gone.
   * `refuse`: it is someone else's.
   */
  readonly action: "none" | "skip" | "refuse";
  readonly reason?: string;
}

export const NO_DIFF: Diff = { drift: [], secretKeys: [] };

export function isWrite(step: Step | Settled): step is Write {
  return step.action === "create" || step.action === "update" || step.action === "replace";
}

export function isPatch(step: Step | Settled): step is Patch {
  return step.action === "patch";
}

export function isRemoval(step: Step): step is Removal {
  return step.action === "delete" || step.action === "release" || step.action === "keep" || step.action === "hand over";
}

/** A step after which an object that exists now is gone. */
export type Destruction = (Write | Removal) & { readonly live: LiveObject };

export function isDestruction(step: Step): step is Destruction {
  return (step.action === "delete" || step.action === "replace") && step.live !== undefined;
}
