import { randomBytes } from "node:crypto";
import type { LiveObject } from "../../kube/client";
import { foldStringData } from "../../manifest/normalize";
import { groupKindOf, isSecret, keyOf, type KubeObject, refOf } from "../../manifest/object";
import { requestsStamp, rolls } from "../../manifest/rolling";
import { comesWithNamespace } from "../ownership/kinds";
import {
  applySetId,
  digestOf,
  hasSameMarks,
  keysToMark,
  type Mark,
  markFor,
  markOf,
  withMark,
} from "../ownership/mark";
import { type Denial, type Grant, mayWrite } from "../ownership/may-write";
import { standingOf } from "../ownership/standing";
import { holderOf, isOwnNamespace } from "../read/neighbours";
import type { Placed } from "../read/placement";
import { labelOf } from "../set";
import { changedSecretKeys } from "../update/drift";
import { isUntracked } from "../update/managers";
import { handAddedKeys, withLiveValues } from "../update/subject";
import { yieldFields } from "../update/yielded";
import type { Basis } from "./basis";
import { expires, type FinishedJobs } from "./expiring-jobs";
import { rerunnableOutcome } from "./immutable";
import { fingerprintOf, stampOf, withConfigStamp } from "./restart";
import { NO_DIFF, type Settled, type Write } from "./steps";

/** Whether an object is a member as it was last declared, leaving aside a Secret's values and a restart. */
export function isInOrder({ live, body, grant, diff }: Omit<Write, "action">): boolean {
  return (
    live !== undefined &&
    grant?.by === "membership" &&
    hasSameMarks(body, live) &&
    !isUntracked(live) &&
    diff.drift.length === 0
  );
}

/** Compares declarations with live objects. */
export class Comparer {
  private readonly setId: string;
  private readonly isAnyStamped: boolean;
  private readonly salts = new Map<string, string>();
  private readonly fingerprints = new Map<string, string>();

  constructor(
    private readonly basis: Basis,
    private readonly finished: FinishedJobs,
  ) {
    this.setId = applySetId(basis.set);
    this.isAnyStamped = basis.set.manifests.some(({ object }) => this.isStamped(object));
  }

  async compareAll(placed: readonly Placed[]): Promise<(Write | Settled)[]> {
    const { snapshot } = this.basis;
    const compare = (each: Placed): Promise<Write | Settled> =>
      this.compare(each, each.readType && snapshot.get({ type: each.readType, ref: refOf(each.object) }));
    // Workloads come last, since they are stamped with the configuration that they use.
    const others = await Promise.all(placed.filter(({ object }) => !rolls(object)).map(compare));
    return [...others, ...(await Promise.all(placed.filter(({ object }) => rolls(object)).map(compare)))];
  }

  async compare(source: Placed, live: LiveObject | undefined): Promise<Write | Settled> {
    const declared = foldStringData(source.object);
    const compared = { ref: refOf(declared), source, live };
    const type = source.type ?? source.readType;
    if (!live || !type || live.metadata.deletionTimestamp) {
      if (expires(declared) && this.hasRun(declared)) return { ...compared, action: "skip", live: undefined };
      return { ...compared, action: "create", body: this.marked(source, declared, undefined, false), diff: NO_DIFF };
    }
    const grant = await this.grantFor(live);
    if ("reason" in grant) return { ...compared, action: source.isShared ? "skip" : "refuse", reason: grant.reason };
    const mark = markOf(live);
    const isOthers = grant.by === "adoption" || grant.by === "migration";
    if (source.isShared && isOthers && !source.isChartCrd) return { ...compared, action: "skip" };

    const { client, set, policy, snapshot } = this.basis;
    const { wanted, yielded } = await yieldFields(declared, live, {
      options: set.options,
      hasComingAutoscaler: policy.neighbours.autoscales(compared.ref, source.declaredAs),
      autoscalersIn: this.autoscalersIn,
    });
    const body = this.marked(source, wanted, mark, grant.isAdopted ?? false);
    const subject = {
      type: { ...type, apiVersion: live.apiVersion },
      live,
      body: source.lacks ? withLiveValues(body, live) : body,
      // A shared Namespace is only made, and whatever it gains is left alone.
      yielded: source.isShared ? [[]] : yielded,
      isTakeover: isOthers || grant.by === "release",
      formerKeys: mark?.keys,
    };
    const isEdited = mark !== undefined && mark.digest !== digestOf(source.object);
    const isNewDeclaration = isEdited || isOthers || source.lacks === "values";
    const diff = {
      isEdited,
      drift: isNewDeclaration ? [] : await snapshot.updater.driftOf(client, subject, wanted),
      secretKeys: source.lacks ? [] : changedSecretKeys(wanted, live),
      isRestarted: rolls(declared) && stampOf(body) !== stampOf(live),
    };
    const found = { ...compared, handAddedKeys: handAddedKeys(subject) };
    const step = { ...found, body, grant, diff, subject };
    if (rerunnableOutcome(this.basis, live) === "failed") return { ...step, action: "replace" };
    const differs = !isInOrder(step) || diff.secretKeys.length > 0 || diff.isRestarted;
    return differs ? { ...step, action: "update" } : { ...found, action: "none" };
  }

  private hasRun(job: KubeObject): boolean {
    const key = keyOf(refOf(job));
    return this.basis.phase === "hidden" ? this.basis.membership.keys.has(key) : key in this.finished;
  }

  private async grantFor(live: LiveObject): Promise<Grant | Denial> {
    const { basis } = this;
    const { set, policy, snapshot, membership } = basis;
    const standing = standingOf(live, set, policy, membership);
    const mayComeWithNamespace = standing.is === "unmarked" && comesWithNamespace(refOf(live));
    return mayWrite({
      set,
      live,
      standing,
      holder: standing.is === "another set's" ? await holderOf(basis, snapshot, live, standing) : undefined,
      isInOwnNamespace: mayComeWithNamespace && (await isOwnNamespace(basis, live.metadata.namespace)),
      isMigrating: policy.isMigrating,
    });
  }

  private readonly autoscalersIn = async (namespace: string): Promise<KubeObject[] | undefined> => {
    const { client, set, snapshot } = this.basis;
    const live = await snapshot.autoscalersIn(client, namespace);
    const declared = set.manifests
      .map(({ object }) => object)
      .filter(({ kind, metadata }) => kind === "HorizontalPodAutoscaler" && metadata.namespace === namespace);
    // One of the set's own that is no longer declared is about to go.
    const foreign = live?.filter((autoscaler) => markOf(autoscaler)?.set !== labelOf(set));
    return foreign || declared.length > 0 ? [...declared, ...(foreign ?? [])] : undefined;
  };

  private isStamped(object: KubeObject): boolean {
    return this.basis.set.options.restartOnChange ? rolls(object) : requestsStamp(object);
  }

  private marked(source: Placed, wanted: KubeObject, previous: Mark | undefined, isAdopted: boolean): KubeObject {
    const ref = refOf(wanted);
    const key = keyOf(ref);
    const feedsWorkloads = this.isAnyStamped && (isSecret(wanted) || groupKindOf(wanted) === "ConfigMap");
    if (feedsWorkloads && isSecret(wanted))
      this.salts.set(key, previous?.salt ?? this.salts.get(key) ?? randomBytes(16).toString("hex"));
    if (feedsWorkloads) this.fingerprints.set(key, fingerprintOf(wanted, this.salts.get(key)));
    return withMark(this.isStamped(source.object) ? withConfigStamp(wanted, this.fingerprints) : wanted, this.setId, {
      ...markFor(this.basis, ref, source.declaredAs),
      digest: digestOf(source.object),
      adopted: isAdopted || undefined,
      keep: source.isChartCrd || undefined,
      salt: this.salts.get(key),
      keys: keysToMark(source.object, previous),
    });
  }
}
