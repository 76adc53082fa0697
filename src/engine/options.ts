import type { Selection, Selector } from "../manifest/selector";

/** What counts as ready for some objects, in place of the built-in rule. Give `condition`, or `path`. */
export interface WaitFor extends Selector {
  /**
   * The type of a condition that must be `True`, such as `Ready`; or with another status, such as `Degraded=False`.
   * @default - none
   */
  readonly condition?: string;
  /** A kubectl JSONPath that must lead to a value, such as `.status.phase`. @default - none */
  readonly path?: string;
  /** The value that `path` must lead to. @default - any that is not empty */
  readonly value?: string | number | boolean;
}

/** Fields that are written when an object is created, and from then on left to another writer. */
export interface IgnoreFields extends Selector {
  /**
   * The fields, as kubectl JSONPaths.
   * @example ['.spec.template.spec.containers[?(@.name=="web")].image']
   */
  readonly paths: readonly string[];
}

/** How a set is applied. */
export interface ApplyOptions {
  /**
   * Makes the apply wait until what it wrote is ready: rollouts are done, Jobs are complete, and custom resources
   * report `Ready`. If one fails, so does the apply, with its Pods' reasons.
   * @default true
   */
  readonly wait?: boolean;
  /**
   * Says what counts as ready for some objects, in place of the built-in rule. They are awaited even with `wait:
   * false`.
   * @example [{ kind: "PersistentVolumeClaim", name: "data", path: ".status.phase", value: "Bound" }]
   * @default - none
   */
  readonly waitFor?: readonly WaitFor[];
  /** Seconds for one apply or destroy of the set, retries and waits included. The most is 86,400. @default 600 */
  readonly timeout?: number;
  /**
   * Leaves fields to another writer. They are written when the object is created. From then on they keep their live
   * values, and are never drift. An autoscaler's `replicas` needs no entry.
   * @example [{ kind: "Deployment", name: "web", paths: [".spec.replicas"] }]
   * @default - none
   */
  readonly ignoreFields?: readonly IgnoreFields[];
  /**
   * Rolls a Deployment, StatefulSet or DaemonSet when a ConfigMap or Secret of the set that it uses changes. Turning
   * this on or off rolls those workloads once.
   * @default false
   */
  readonly restartOnChange?: boolean;
  /**
   * Takes over declared objects that exist already and belong to no set. Without this they are refused. When an adopted
   * object leaves the set it stays in the cluster, unless `forceDestroy` picks it.
   * @example [{ kind: "StorageClass", name: "gp3" }]
   * @default false
   */
  readonly adopt?: Selection;
  /**
   * Leaves objects in the cluster, with no owner, when they leave the set or the set is destroyed. Apply it before you
   * destroy. It wins over `forceDestroy`.
   * @example [{ kind: "Secret", name: "signing-key" }]
   * @default false
   */
  readonly retain?: Selection;
  /**
   * Deletes an object and creates it again when an immutable field changes. Without this the plan fails. `true` leaves
   * out claims, volumes, Namespaces, CRDs, retained objects and StatefulSets that delete their claims: those take a
   * selector.
   * @example [{ kind: "StatefulSet", name: "cache" }]
   * @default false
   */
  readonly replaceImmutable?: Selection;
  /**
   * Deletes what is otherwise spared when it leaves the set: claims and volumes, **with their data**; adopted objects;
   * and Namespaces and CRDs that hold objects of others. Apply it before you destroy.
   * @example [{ kind: "PersistentVolumeClaim", name: "scratch" }]
   * @default false
   */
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
  /**
   * If a write fails or something does not get ready, puts back what this apply changed, removes what it made, and
   * waits for the old version. Claims, volumes and protected objects stay. The apply still fails, with the first cause.
   * The way back has a `timeout` of its own. An apply that is interrupted is not rolled back.
   * @default false
   */
  readonly rollbackOnFailure?: boolean;
}

export function timeoutMs({ timeout = 600 }: ApplyOptions): number {
  return timeout * 1000;
}
