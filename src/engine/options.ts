import type { Selection, Selector } from "../manifest/selector";

/** What counts as ready for some objects, in place of the built-in rule. Give `condition`, or `path`. */
export interface WaitFor extends Selector {
  /** A condition's type, which must be `True`; or such as `Degraded=False`. */
  readonly condition?: string;
  /** A kubectl JSONPath. */
  readonly path?: string;
  /** What `path` must lead to. @default - anything that is not empty */
  readonly value?: string | number | boolean;
}

/** Fields that are written when an object is created, and from then on left to another writer. */
export interface IgnoreFields extends Selector {
  /** kubectl JSONPaths. */
  readonly paths: readonly string[];
}

/** How a set is applied. */
export interface ApplyOptions {
  /** Whether to wait until what was written is ready. @default true */
  readonly wait?: boolean;
  /** These are awaited even with `wait: false`. @default - none */
  readonly waitFor?: readonly WaitFor[];
  /** Seconds for one apply or destroy, retries and waits included. @default 600 */
  readonly timeout?: number;
  /** @default - none */
  readonly ignoreFields?: readonly IgnoreFields[];
  /** Rolls a workload when a ConfigMap or Secret of the set that it uses changes. @default false */
  readonly restartOnChange?: boolean;
  /** Takes over objects that exist and belong to no set. @default false */
  readonly adopt?: Selection;
  /** Releases objects instead of deleting them. @default false */
  readonly retain?: Selection;
  /** Deletes and recreates an object to change an immutable field. `true` leaves out what holds data. @default false */
  readonly replaceImmutable?: Selection;
  /** Also deletes claims, volumes, adopted objects, and Namespaces and CRDs that others use. @default false */
  readonly forceDestroy?: Selection;
  /**
   * A plan fails rather than delete or replace these objects, or with `true` any. The protection is recorded on the
   * object, so it takes an apply of its own to lift it: removing an object together with its selector is refused too.
   * @example [{ kind: "StatefulSet", name: "postgres" }]
   * @default false
   */
  readonly protect?: Selection;
  /**
   * Names of other sets, as `name` or `namespace/name`. Those of their objects that this set declares become its full
   * members, with their UIDs, and the other set never deletes them. Give the set's own name to recover from a lost
   * state. Remove the option once it has been applied.
   * @example ["prod.shop"]
   * @default - none
   */
  readonly takeOver?: readonly string[];
}

export function timeoutMs({ timeout = 600 }: ApplyOptions): number {
  return timeout * 1000;
}
