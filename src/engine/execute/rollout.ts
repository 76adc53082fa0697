import type { LiveObject } from "../../kube/client";
import { KubeError } from "../../kube/errors";
import { isObject, listAt, stringAt, valueAt } from "../../common/json";
import { CRD } from "../../manifest/kinds";
import { groupKindOf, keyOf, type KubeObject } from "../../manifest/object";
import { explicitDependencies, stagesOf } from "../../manifest/order";
import { matches } from "../../manifest/selector";
import { awaitReady, type Present } from "../wait/await-ready";
import { type Change, isWrite } from "../plan/compare";
import { letCollectorForget } from "./collector";
import { expires } from "../plan/expiring-jobs";
import { Failures } from "../failures";
import { digestOf } from "../ownership/mark";
import { giveUpFields, writePatch } from "../plan/patches";
import { isUnfinished, type Plan, sweptAwayBy } from "../plan/plan";
import { Prerequisites } from "../plan/prerequisites";
import { hasReadiness } from "../wait/readiness";
import type { Run } from "../set";
import { READY, type Verdict, waitUntil } from "../wait/wait";
import { writeChange } from "./write";

const POD_CREATION_MS = 10_000;

/** Writes a plan's objects and patches in order, and waits until they are ready. */
export class Rollout {
  /** The digests of the expiring Jobs that have run, by key. */
  readonly finished: Record<string, string>;
  private readonly present = new Map<string, Present>();
  private readonly written = new Set<string>();
  private readonly prerequisites: Prerequisites;
  private readonly failures: Failures;
  private readonly hasty: Run;

  constructor(
    private readonly run: Run,
    private readonly plan: Plan,
  ) {
    this.prerequisites = new Prerequisites(plan.changes);
    this.finished = { ...plan.finished };
    this.failures = new Failures(run.client);
    this.hasty = { ...run, client: run.client.with({ skipWebhooks: true }) };
    for (const change of plan.changes) {
      const { action, type, live, ref } = change;
      if (action === "none" && type && live) this.present.set(keyOf(ref), { ...change, type, live });
    }
  }

  async writeAll(): Promise<void> {
    const { run, plan, failures } = this;
    const postponed: Change[] = [];
    await Promise.all(maybeHalfReplaced(plan).map(({ ref }) => letCollectorForget(run, ref)));
    for (const stage of stagesOf(withContentsRecreated(plan.changes), "apply")) {
      const writes = stage.filter(isWrite);
      await this.awaitPrerequisites(writes);
      await Promise.all(writes.map((change) => failures.guard(change, () => this.writeOrPostpone(change, postponed))));
      failures.throwIfAny();
    }
    const patch = async (each: Plan["patches"][number]): Promise<void> => {
      const { type, live } = isWrite(each) ? await writePatch(run, each) : each;
      if (isWrite(each)) this.written.add(keyOf(each.ref));
      if (type && live) this.present.set(keyOf(each.ref), { ...each, type, live, isPatched: true });
    };
    await Promise.all([
      ...postponed.map((change) => failures.guard(change, () => this.write(run, change))),
      ...plan.patches.map((each) => failures.guard(each, () => patch(each))),
      ...plan.unpatched.map(async (target) => giveUpFields(run, target, await run.client.get(target.type, target.ref))),
    ]);
    failures.throwIfAny();
  }

  /** Waits for what this run wrote, and after an unfinished run for everything. */
  async awaitAll(): Promise<void> {
    const { wait = true, waitFor = [] } = this.run.set.options;
    const isResumed = isUnfinished(this.run.set, this.plan);
    const awaited = [...this.present].filter(([key, { ref, isPatched }]) => {
      if (waitFor.some((each) => matches(each, ref))) return true;
      // A patched workload is not ours to bring up, and may be waiting for nodes that come later.
      const isWanted = (wait && !isPatched) || groupKindOf(ref) === CRD;
      return isWanted && hasReadiness(ref) && (isResumed || this.written.has(key));
    });
    await this.awaitObjects(awaited.map(([, object]) => object));
  }

  private async awaitObjects(objects: readonly Present[]): Promise<void> {
    await awaitReady(this.run, objects, (object) => {
      this.noteFinished(object);
      this.present.delete(keyOf(object.ref));
    });
  }

  private noteFinished({ ref, object }: Present): void {
    if (expires(object)) this.finished[keyOf(ref)] = digestOf(object);
  }

  private async write(run: Run, change: Change): Promise<void> {
    const present = await writeChange(run, this.plan.comparer, change);
    if (!present) return;
    this.present.set(keyOf(change.ref), present);
    this.written.add(keyOf(change.ref));
    // Nobody will see it complete, and once it is gone it must not run again.
    if (run.set.options.wait === false) this.noteFinished(present);
  }

  /** A webhook of the set's own may need a later stage to come up, so what it blocks is tried again at the end. */
  private async writeOrPostpone(change: Change, postponed: Change[]): Promise<void> {
    try {
      await this.write(this.hasty, change);
    } catch (error) {
      if (!(error instanceof KubeError && error.isWebhookFailure)) throw error;
      if (this.prerequisites.runsWebhook(error)) postponed.push(change);
      else await this.write(this.run, change);
    }
  }

  private async awaitPrerequisites(writes: readonly Change[]): Promise<void> {
    const needed = this.run.set.options.wait === false ? [] : [...new Set(writes.flatMap(explicitDependencies))];
    await this.awaitObjects(needed.flatMap((key) => this.present.get(key) ?? []));
    // A webhook that covers Pods would block its own. It may need its configuration to get ready, so only this is awaited.
    const backends = writes
      .filter(({ action, object }) => action === "create" && coversPods(object))
      .flatMap(({ object }) => this.backendsOf(object));
    const verdict = (live: LiveObject | undefined): Verdict =>
      !live || valueAt(live, ["status", "replicas"]) || valueAt(live, ["spec", "replicas"]) === 0
        ? READY
        : { state: "waiting", detail: "It has no Pods yet." };
    await waitUntil(
      this.run,
      backends.map((backend) => ({ ...backend, verdict })),
      { until: Date.now() + POD_CREATION_MS },
    );
  }

  private backendsOf(configuration: KubeObject): Present[] {
    const namespaces = listAt(configuration, ["webhooks"]).map((webhook) =>
      stringAt(webhook, ["clientConfig", "service", "namespace"]),
    );
    return [...this.present.values()].filter(
      ({ ref }) => /^(Deployment|StatefulSet)$/.test(ref.kind) && namespaces.includes(ref.namespace),
    );
  }
}

function coversPods(object: KubeObject): boolean {
  const rules = listAt(object, ["webhooks"])
    .filter((webhook) => isObject(webhook) && webhook.failurePolicy !== "Ignore")
    .flatMap((webhook) => listAt(webhook, ["rules"]));
  return rules.some((rule) =>
    listAt(rule, ["resources"]).some((resource) => /^(pods|replicasets|\*|\*\/\*)$/.test(String(resource))),
  );
}

/** The CRDs that an update which was cut short may have deleted a moment ago, in order to replace them. */
function maybeHalfReplaced({ inventory, changes }: Plan): Change[] {
  if (inventory?.state !== "applying" || !inventory.instance) return [];
  const members = new Set(inventory.members.map(keyOf));
  return changes.filter(({ ref, live }) => groupKindOf(ref) === CRD && !live && members.has(keyOf(ref)));
}

/** What is in a Namespace or a CRD that goes and comes back has to be created again. */
function withContentsRecreated(changes: readonly Change[]): Change[] {
  const isSweptAway = sweptAwayBy(changes);
  return changes.map((change) =>
    change.action !== "skip" && isSweptAway(change.ref)
      ? { ...change, action: "create", live: undefined, isUnchecked: true }
      : change,
  );
}
