import { toJson } from "../../common/json";
import { ManifestsError, type Problem } from "../../common/problem";
import { mapInSlices } from "../../common/slices";
import type { KubeClient } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { hasCode, KubeError } from "../../kube/errors";
import { isBuiltIn } from "../../manifest/kinds";
import { inNamespace } from "../../manifest/normalize";
import { isSecret, keyOf } from "../../manifest/object";
import { Failures } from "../failures";
import { digestOf } from "../ownership/mark";
import { type Placed, unservedProblem } from "../read/placement";
import { requireCreatable } from "../update/obstacle";
import type { Subject } from "../update/subject";
import type { Basis } from "./basis";
import { isInOrder } from "./compare";
import { displacedBy } from "./displaced";
import { requireReplaceable } from "./immutable";
import { sendPatch } from "./patches";
import type { Plan } from "./plan";
import { Prerequisites } from "./prerequisites";
import { isPatch, isWrite, type Patch, type Settled, type Step, type Write } from "./steps";

export interface CheckOptions {
  /** Whether the writes follow at once. Until then, what cannot be checked yet is no reason to refuse. */
  readonly isFinal: boolean;
  /** Whether a kind that the cluster does not serve may yet appear. */
  readonly awaitsKinds?: boolean;
}

/**
 * Has the server check every write without making it. That also tells which updates need a replacement.
 * @param refusals Those found so far. They are thrown together with the server's.
 */
export async function dryRun(plan: Plan, options: CheckOptions, refusals: readonly Problem[]): Promise<Plan> {
  const checker = new Checker(plan.basis, plan.steps, new Prerequisites(plan), options);
  const failures = new Failures(plan.basis.client, refusals);
  const check = async (step: Step): Promise<Step | Settled | undefined> => {
    if (isWrite(step)) return failures.guard(step.source, () => checker.check(step));
    return isPatch(step) ? failures.guard(step.source, () => checker.checkPatch(step)) : step;
  };
  const checked = (await mapInSlices(plan.steps, check)).flatMap((each) => each ?? []);
  failures.throwIfAny();
  return {
    ...plan,
    steps: checked.filter((each): each is Step => each.action !== "none"),
    settled: [...plan.settled, ...checked.filter((each): each is Settled => each.action === "none")],
  };
}

class Checker {
  /** It reports a failing webhook at once, since this very run may be what mends it. */
  private readonly impatient: KubeClient;
  private readonly readOnlyKinds = new Set<ResourceType>();

  constructor(
    private readonly basis: Basis,
    private readonly steps: readonly Step[],
    private readonly prerequisites: Prerequisites,
    private readonly options: CheckOptions,
  ) {
    this.impatient = basis.client.with({ skipWebhooks: true });
  }

  /** Whether something that Terraform applies earlier could still make a refusal go away. */
  private get mayStillChange(): boolean {
    return !this.options.isFinal && this.basis.policy.hasDependencies;
  }

  async check(write: Write): Promise<Write | Settled> {
    const { ref, live, source } = write;
    const { type } = source;
    const { passed } = this.basis.snapshot;
    const unchecked = { ...write, isUnchecked: true };
    if (!type && !source.isDefinedHere && !this.mayStillChange && !this.options.awaitsKinds)
      throw new ManifestsError([unservedProblem(source)]);
    if (!type || source.lacks || live?.metadata.deletionTimestamp) return unchecked;

    const id = `${keyOf(ref)} ${digestOf(source.object)}`;
    const isElsewhere = this.prerequisites.createsNamespace(ref.namespace);
    if (write.action === "create" && passed.has(id)) return isElsewhere ? unchecked : write;
    const checked = isElsewhere
      ? await this.tryElsewhere(type, unchecked)
      : await this.tolerating(source, (client) => this.tryInPlace(client, type, write));
    // An update's answers are remembered with the live object that they hold for.
    if (checked?.action === "create" && !checked.displaces && !isSecret(ref)) passed.add(id);
    return checked ?? unchecked;
  }

  async checkPatch(patch: Patch): Promise<Patch> {
    const { source, live } = patch;
    const { type } = source;
    if (!type || !live || source.lacks) return patch;
    const preview = await this.tolerating(source, (client) =>
      sendPatch(client, this.basis.set, source, { type, live }, true),
    );
    return { ...patch, preview };
  }

  private async tryInPlace(client: KubeClient, type: ResourceType, write: Write): Promise<Write | Settled> {
    try {
      if (write.subject) return await this.tryUpdate(client, write, write.subject);
      await client.apply(type, write.body, { dryRun: true, metadataOnly: true });
      return write;
    } catch (error) {
      return { ...write, displaces: await displacedBy(client, type, write, this.steps, error) };
    }
  }

  private async tryUpdate(client: KubeClient, write: Write, subject: Subject): Promise<Write | Settled> {
    const { ref, source, handAddedKeys } = write;
    const { live } = subject;
    if (write.action === "update") {
      const update = await this.basis.snapshot.updater.methodFor(client, subject);
      if (update.method !== "recreate") {
        // A webhook may rewrite a Secret's values, so that they never equal the declared ones.
        const isOnlyRewritten = isSecret(ref) && isInOrder(write) && toJson(update.result?.data) === toJson(live.data);
        return isOnlyRewritten
          ? { ref, source, live, handAddedKeys, action: "none" }
          : { ...write, preview: update.result };
      }
      requireReplaceable(this.basis, live, update.obstacle);
    }
    await requireCreatable(client, subject);
    return { ...write, action: "replace" };
  }

  /**
   * The server validates nothing in a namespace that does not exist yet, so the object is tried in one that does.
   * Only what is wrong with the object itself counts: rights and policies may well differ there.
   */
  private async tryElsewhere(type: ResourceType, write: Write): Promise<Write> {
    if (this.prerequisites.writesDefinitionOf(write.source.object)) return write;
    const body = inNamespace(
      write.body,
      this.prerequisites.createsNamespace(this.basis.set.namespace) ? "default" : this.basis.set.namespace,
    );
    const client = this.impatient.with({ authUntil: 0, onWarning: undefined });
    const isInvalid = (error: unknown): boolean =>
      hasCode(error, 422) && error.causes.some(({ field }) => field) && !error.said.includes("denied");
    try {
      await client.apply(type, body, { dryRun: true, metadataOnly: true }).catch((error: unknown) => {
        // It may have been merged with a namesake there. A plain create is judged on its own.
        if (isInvalid(error)) return client.create(type, body, { dryRun: true });
        throw error;
      });
    } catch (error) {
      const isOwnFault = !(error instanceof KubeError) || error.isSchemaMismatch || isInvalid(error);
      if (isOwnFault && !(this.mayStillChange && !isBuiltIn(body.apiVersion))) throw error;
    }
    return write;
  }

  /** Gives undefined if the check has to wait. */
  private async tolerating<T>(subject: Placed, attempt: (client: KubeClient) => Promise<T>): Promise<T | undefined> {
    const { isFinal } = this.options;
    // One refusal says enough about a reader, and spares the audit log a thousand more.
    const beforeWrite = (): undefined => {
      if (subject.type && this.readOnlyKinds.has(subject.type)) throw new ReadOnly();
    };
    try {
      return await attempt(isFinal ? this.impatient : this.impatient.with({ beforeWrite }));
    } catch (error) {
      if (error instanceof ReadOnly) return undefined;
      if (!(error instanceof KubeError)) throw error;
      if (error.said.includes("does not support dry run") || this.prerequisites.mayCure(error, subject.object))
        return undefined;
      if (isFinal && error.isWebhookFailure) return attempt(this.basis.client);
      if (!isFinal && error.isAuthFailure && subject.type) this.readOnlyKinds.add(subject.type);
      const isOwnFault = isBuiltIn(subject.object.apiVersion) && (error.isSchemaMismatch || error.code === 422);
      const isForLater = error.isAuthFailure || error.isWebhookFailure || (this.mayStillChange && !isOwnFault);
      if (!isFinal && isForLater) return undefined;
      throw error;
    }
  }
}

class ReadOnly extends Error {}
