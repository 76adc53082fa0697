import { randomBytes } from "node:crypto";
import { FIELD_MANAGER, type KubeClient, type LiveObject } from "../../kube/client";
import { foldStringData } from "../../manifest/normalize";
import { groupKindOf, isSecret, keyOf, type KubeObject, type ObjectRef, refOf } from "../../manifest/object";
import { requestsStamp, rolls } from "../../manifest/rolling";
import { selects } from "../../manifest/selector";
import { changedSecretKeys, type Difference, driftOf } from "../update/drift";
import { expires } from "./expiring-jobs";
import { applySetId, digestOf, hasSameMarks, type Mark, MARK_VERSION, markOf, withMark } from "../ownership/mark";
import type { Ownership, Title } from "../ownership/may-write";
import type { Placed } from "../read/placement";
import { fingerprintOf, stampOf, withConfigStamp } from "./restart";
import { type DeclaredSet, labelOf } from "../set";
import type { Snapshot } from "../read/snapshot";
import { withFieldsYielded } from "../update/yielded";

/** What one declared object needs. */
export interface Change extends Placed {
  readonly ref: ObjectRef;
  /**
   * `none`: it is as declared. `skip`: it is not ours to write, being someone else's shared Namespace or a Job that
   * has run and gone. `refuse`: it is someone else's.
   */
  readonly action: "create" | "update" | "replace" | "none" | "skip" | "refuse";
  /** With `create`, an object of the same name that is still being deleted. */
  readonly live: LiveObject | undefined;
  readonly title?: Title;
  /** What to send. */
  readonly body: KubeObject;
  /** Whether the live object was last written from another declaration. */
  readonly isEdited: boolean;
  readonly drift: readonly Difference[];
  readonly secretKeys: readonly string[];
  /** Whether it rolls because configuration that it uses changes. */
  readonly isRestarted: boolean;
  /** What the server would make of it, if it was asked. */
  readonly preview?: LiveObject;
  /** Whether its check had to wait for something else in this run. */
  readonly isUnchecked?: boolean;
}

export function isWrite({ action }: Pick<Change, "action">): boolean {
  return action === "create" || action === "update" || action === "replace";
}

export interface ComparerContext {
  readonly client: KubeClient;
  readonly set: DeclaredSet;
  readonly snapshot: Snapshot;
  readonly ownership: Ownership;
  hasRun(job: KubeObject): boolean;
}

/** Compares declarations with live objects. */
export class Comparer {
  private readonly setId: string;
  private readonly isAnyStamped: boolean;
  private readonly salts = new Map<string, string>();
  private readonly fingerprints = new Map<string, string>();

  constructor(private readonly context: ComparerContext) {
    this.setId = applySetId(context.set);
    this.isAnyStamped = context.set.manifests.some(({ object }) => this.isStamped(object));
  }

  async compareAll(placed: readonly Placed[]): Promise<Change[]> {
    const { snapshot } = this.context;
    const compare = (each: Placed): Promise<Change> =>
      this.compare(each, each.readType && snapshot.get({ type: each.readType, ref: refOf(each.object) }));
    // Workloads come last, since they are stamped with the configuration that they use.
    const others = await Promise.all(placed.filter(({ object }) => !rolls(object)).map(compare));
    return [...others, ...(await Promise.all(placed.filter(({ object }) => rolls(object)).map(compare)))];
  }

  async compare(placed: Placed, live: LiveObject | undefined): Promise<Change> {
    const declared = foldStringData(placed.object);
    const same = {
      ...placed,
      ref: refOf(declared),
      live,
      body: declared,
      isEdited: false,
      drift: [],
      secretKeys: [],
      isRestarted: false,
    };
    if (!live || live.metadata.deletionTimestamp) {
      if (expires(declared) && this.context.hasRun(placed.object)) return { ...same, action: "skip", live: undefined };
      return { ...same, action: "create", body: this.finish(placed, declared, undefined, false) };
    }
    const title = await this.context.ownership.titleTo(live);
    const mark = markOf(live);
    const isOthers = title.by === "nothing" || (placed.isShared && (!mark || title.by === "adoption"));
    if (isOthers) return { ...same, title, action: placed.isShared ? "skip" : "refuse" };

    const wanted = await withFieldsYielded(declared, live, {
      options: this.context.set.options,
      autoscalersIn: this.autoscalersIn,
    });
    const body = this.finish(placed, wanted, mark, title.by === "adoption" || mark?.adopted === true);
    const isEdited = mark !== undefined && mark.digest !== digestOf(placed.object);
    const drift = isEdited || placed.lacks === "values" ? [] : driftOf(wanted, live, FIELD_MANAGER);
    const secretKeys = placed.lacks ? [] : changedSecretKeys(wanted, live);
    const isRestarted = rolls(declared) && stampOf(body) !== stampOf(live);
    const differs = !hasSameMarks(body, live) || drift.length > 0 || secretKeys.length > 0 || isRestarted;
    return { ...same, title, body, isEdited, drift, secretKeys, isRestarted, action: differs ? "update" : "none" };
  }

  private readonly autoscalersIn = async (namespace: string): Promise<KubeObject[] | undefined> => {
    const { client, set, snapshot } = this.context;
    const live = await snapshot.autoscalersIn(client, namespace);
    const declared = set.manifests
      .map(({ object }) => object)
      .filter(({ kind, metadata }) => kind === "HorizontalPodAutoscaler" && metadata.namespace === namespace);
    // One of the set's own that is no longer declared is about to go.
    const foreign = live?.filter((autoscaler) => markOf(autoscaler)?.set !== labelOf(set));
    return foreign || declared.length > 0 ? [...declared, ...(foreign ?? [])] : undefined;
  };

  private isStamped(object: KubeObject): boolean {
    return this.context.set.options.restartOnChange ? rolls(object) : requestsStamp(object);
  }

  private finish(placed: Placed, wanted: KubeObject, previous: Mark | undefined, isAdopted: boolean): KubeObject {
    const { set } = this.context;
    const ref = refOf(wanted);
    const key = keyOf(ref);
    const feedsWorkloads = this.isAnyStamped && (isSecret(wanted) || groupKindOf(wanted) === "ConfigMap");
    if (feedsWorkloads && isSecret(wanted))
      this.salts.set(key, previous?.salt ?? this.salts.get(key) ?? randomBytes(16).toString("hex"));
    if (feedsWorkloads) this.fingerprints.set(key, fingerprintOf(wanted, this.salts.get(key)));
    return withMark(this.isStamped(placed.object) ? withConfigStamp(wanted, this.fingerprints) : wanted, this.setId, {
      v: MARK_VERSION,
      set: labelOf(set),
      object: key,
      digest: digestOf(placed.object),
      stack: set.terraform?.stack ?? previous?.stack,
      declaredAs: placed.declaredAs === key ? undefined : placed.declaredAs,
      adopted: isAdopted || undefined,
      retain: selects(set.options.retain, ref) || undefined,
      salt: this.salts.get(key),
    });
  }
}
