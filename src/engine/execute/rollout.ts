import { isObject, listAt, stringAt, valueAt } from "../../common/json";
import { mapInSlices } from "../../common/slices";
import { releaseOf } from "../../helm/chart";
import type { LiveObject } from "../../kube/client";
import { KubeError } from "../../kube/errors";
import { CRD } from "../../manifest/kinds";
import { groupKindOf, keyOf, type KubeObject } from "../../manifest/object";
import { explicitDependencies } from "../../manifest/order";
import { matches } from "../../manifest/selector";
import { Failures } from "../failures";
import { digestOf } from "../ownership/mark";
import { isUnfinished } from "../ownership/phase";
import { expires } from "../plan/expiring-jobs";
import { Prerequisites } from "../plan/prerequisites";
import { type Compared, isPatch, type Patch, type Write } from "../plan/steps";
import type { Existing } from "../set";
import { awaitReady, type Present } from "../wait/await-ready";
import { letCollectorForget } from "../wait/collector";
import { hasReadiness } from "../wait/readiness";
import { READY, type Verdict, waitUntil } from "../wait/wait";
import type { Execution } from "./execution";
import { maybeHalfReplaced, splitAtHooks, writeStages } from "./order";
import { patch, unpatch } from "./patches";
import { beginReleases } from "./releases";
import { write } from "./write";

const POD_CREATION_MS = 10_000;

/** Writes a plan's objects and patches in order, and waits until they are ready. */
export class Rollout {
  /** The digests of the expiring Jobs that have run, by key. */
  readonly finished: Record<string, string>;
  private readonly liveMembers = new Map<string, LiveObject>();
  /** What exists, and was not yet seen to be ready. */
  private readonly present = new Map<string, Present>();
  private readonly written = new Set<string>();
  private readonly prerequisites: Prerequisites;
  private readonly failures: Failures;

  constructor(private readonly run: Execution) {
    const { plan } = run;
    this.prerequisites = new Prerequisites(plan);
    this.finished = { ...plan.finished };
    this.failures = new Failures(run.client);
    for (const [settled, isPatched] of [
      [plan.settled, false],
      [plan.settledPatches, true],
    ] as const)
      for (const each of settled) {
        const { action, source, live } = each;
        if (action === "none" && source.type && live) this.note(each, { type: source.type, live }, isPatched);
      }
  }

  /** The members as they were last written or read. */
  get members(): LiveObject[] {
    return [...this.liveMembers.values()];
  }

  async writeAll(): Promise<void> {
    const { run, failures } = this;
    const { plan } = run;
    const impatient = { ...run, client: run.client.with({ skipWebhooks: true }) };
    const postponed: Write[] = [];
    await Promise.all(maybeHalfReplaced(plan).map(({ ref }) => letCollectorForget(run, ref)));
    const writeStage = async (writes: readonly Write[]): Promise<void> => {
      await this.awaitPrerequisites(writes);
      await mapInSlices(writes, (step) =>
        failures.guard(step.source, () => this.writeOrPostpone(impatient, step, postponed)),
      );
      failures.throwIfAny();
    };
    const [beforeHooks, afterHooks] = splitAtHooks(plan, await writeStages(plan));
    for (const writes of beforeHooks) await writeStage(writes);
    await beginReleases(run);
    for (const writes of afterHooks) await writeStage(writes);
    await Promise.all([
      ...postponed.map((step) => failures.guard(step.source, () => this.write(run, step))),
      ...plan.steps.filter(isPatch).map((step) => failures.guard(step.source, () => this.patch(step))),
      ...plan.steps.map((step) => step.action === "unpatch" && unpatch(run, step)),
    ]);
    failures.throwIfAny();
  }

  /** Waits for what this run wrote, and after an unfinished run for everything. */
  async awaitAll(): Promise<void> {
    const { wait = true, waitFor = [] } = this.run.set.options;
    const isResumed = isUnfinished(this.run.plan.basis.phase, this.run.policy);
    const awaited = [...this.present].filter(([key, { ref, live, isPatched }]) => {
      if (waitFor.some((each) => matches(each, ref))) return true;
      // A patched workload is not ours to bring up, and may be waiting for nodes that come later.
      // Helm does not wait for an APIService, whose certificate a later hook may have to bring.
      const isExempt = isPatched || (ref.kind === "APIService" && releaseOf(live));
      const isWanted = (wait && !isExempt) || groupKindOf(ref) === CRD;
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

  private note({ ref, source: { object, locate } }: Compared, existing: Existing, isPatched: boolean): Present {
    const present = { ...existing, ref, object, locate, isPatched };
    this.present.set(keyOf(ref), present);
    if (!isPatched) this.liveMembers.set(keyOf(ref), existing.live);
    return present;
  }

  private noteFinished({ ref, object }: Present): void {
    if (expires(object)) this.finished[keyOf(ref)] = digestOf(object);
  }

  private async write(run: Execution, step: Write): Promise<void> {
    const existing = await write(run, step);
    if (!existing) return;
    const present = this.note(step, existing, false);
    this.written.add(keyOf(step.ref));
    // Nobody will see it complete, and once it is gone it must not run again.
    if (run.set.options.wait === false) this.noteFinished(present);
  }

  private async patch(step: Patch): Promise<void> {
    this.note(step, await patch(this.run, step), true);
    this.written.add(keyOf(step.ref));
  }

  /** A webhook of the set's own may need a later stage to come up, so what it blocks is tried again at the end. */
  private async writeOrPostpone(impatient: Execution, step: Write, postponed: Write[]): Promise<void> {
    try {
      await this.write(impatient, step);
    } catch (error) {
      if (!(error instanceof KubeError && error.isWebhookFailure)) throw error;
      if (this.prerequisites.runsWebhook(error)) postponed.push(step);
      else await this.write(this.run, step);
    }
  }

  private async awaitPrerequisites(writes: readonly Write[]): Promise<void> {
    const needed =
      this.run.set.options.wait === false
        ? []
        : [...new Set(writes.flatMap(({ source }) => explicitDependencies(source)))];
    await this.awaitObjects(needed.flatMap((key) => this.present.get(key) ?? []));
    // A webhook that covers Pods would block its own. It may need its configuration to get ready, so only this is awaited.
    const backends = writes
      .filter(({ action, body }) => action === "create" && coversPods(body))
      .flatMap(({ body }) => this.backendsOf(body));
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
