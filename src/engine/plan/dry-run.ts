import type { KubeClient } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { hasCode, KubeError } from "../../kube/errors";
import { toJson } from "../../common/json";
import { isBuiltIn } from "../../manifest/kinds";
import { inNamespace } from "../../manifest/normalize";
import { isSecret, keyOf } from "../../manifest/object";
import { ManifestsError } from "../../common/problem";
import { type Change, isWrite } from "./compare";
import { Failures } from "../failures";
import { immutableFields, requireReplaceable } from "./immutable";
import { digestOf, hasSameMarks } from "../ownership/mark";
import { type PatchChange, sendPatch } from "./patches";
import { unservedProblem } from "../read/placement";
import type { Plan } from "./plan";
import { Prerequisites } from "./prerequisites";
import type { DeclaredSet } from "../set";
import type { Snapshot } from "../read/snapshot";

export interface CheckOptions {
  /** Whether the writes follow at once. Until then, what cannot be checked yet is no reason to refuse. */
  readonly isFinal: boolean;
  /** Whether to keep what the server would make of each changed object. */
  readonly withPreviews?: boolean;
}

/** Has the server check every write without making it. Throws all refusals together. */
export async function checkPlan(
  client: KubeClient,
  set: DeclaredSet,
  snapshot: Snapshot,
  plan: Plan,
  options: CheckOptions,
): Promise<Plan> {
  const checker = new Checker(client, set, snapshot, new Prerequisites(plan.changes), options);
  const failures = new Failures(client, plan.refusals);
  const [changes, patches] = await Promise.all([
    Promise.all(
      plan.changes.map((change) => (isWrite(change) ? failures.guard(change, () => checker.check(change)) : change)),
    ),
    Promise.all(
      plan.patches.map((patch) => (isWrite(patch) ? failures.guard(patch, () => checker.checkPatch(patch)) : patch)),
    ),
  ]);
  failures.throwIfAny();
  return {
    ...plan,
    changes: changes.flatMap((change) => change ?? []),
    patches: patches.flatMap((patch) => patch ?? []),
  };
}

class Checker {
  private readonly hasty: KubeClient;
  private readonly readOnlyKinds = new Set<ResourceType>();

  constructor(
    private readonly client: KubeClient,
    private readonly set: DeclaredSet,
    private readonly snapshot: Snapshot,
    private readonly prerequisites: Prerequisites,
    private readonly options: CheckOptions,
  ) {
    this.hasty = client.with({ skipWebhooks: true });
  }

  /** Whether something that Terraform applies earlier could still make a refusal go away. */
  private get mayStillChange(): boolean {
    return !this.options.isFinal && this.set.terraform?.hasDependencies === true;
  }

  async check(change: Change): Promise<Change> {
    const { type, ref, live, object } = change;
    const unchecked = { ...change, isUnchecked: true };
    if (!type && !change.isDefinedHere && !this.mayStillChange) throw new ManifestsError([unservedProblem(change)]);
    if (!type || change.lacks || live?.metadata.deletionTimestamp) return unchecked;

    const id = `${keyOf(ref)} ${digestOf(object)}`;
    const isElsewhere = this.prerequisites.createsNamespace(ref.namespace);
    if (this.snapshot.passed.has(id)) return isElsewhere ? unchecked : change;
    const checked = isElsewhere
      ? await this.tryElsewhere(type, unchecked)
      : await this.tolerating(change, (client) => this.tryInPlace(client, type, change));
    if (checked?.action === change.action) this.snapshot.passed.add(id);
    return checked ?? unchecked;
  }

  async checkPatch(patch: PatchChange): Promise<PatchChange> {
    const { type, live } = patch;
    if (!type || !live || patch.lacks) return patch;
    return { ...patch, preview: await this.tolerating(patch, (client) => sendPatch(client, type, patch, live, true)) };
  }

  private async tryInPlace(client: KubeClient, type: ResourceType, change: Change): Promise<Change> {
    const { body, live } = change;
    const metadataOnly = !this.options.withPreviews && !isSecret(body);
    try {
      const preview = await client.apply(type, body, { dryRun: true, metadataOnly });
      // A webhook may rewrite a Secret's values, so that they never equal the declared ones.
      const isOnlyRewritten =
        live &&
        isSecret(body) &&
        hasSameMarks(body, live) &&
        change.drift.length === 0 &&
        toJson(preview.data) === toJson(live.data);
      return {
        ...change,
        action: isOnlyRewritten ? "none" : change.action,
        preview: this.options.withPreviews ? preview : undefined,
      };
    } catch (error) {
      const fields = live && error instanceof KubeError && immutableFields(error);
      if (!fields) throw error;
      await requireReplaceable(client, this.set, type, change, fields);
      return { ...change, action: "replace" };
    }
  }

  /**
   * The server validates nothing in a namespace that does not exist yet, so the object is tried in one that does.
   * Only what is wrong with the object itself counts: rights and policies may well differ there.
   */
  private async tryElsewhere(type: ResourceType, change: Change): Promise<Change> {
    if (this.prerequisites.writesDefinitionOf(change.object)) return change;
    const body = inNamespace(
      change.body,
      this.prerequisites.createsNamespace(this.set.namespace) ? "default" : this.set.namespace,
    );
    const client = this.hasty.with({ authUntil: 0 });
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
    return change;
  }

  /** Gives undefined if the check has to wait. */
  private async tolerating<T>(
    subject: Change | PatchChange,
    attempt: (client: KubeClient) => Promise<T>,
  ): Promise<T | undefined> {
    const { isFinal } = this.options;
    // One refusal says enough about a reader, and spares the audit log a thousand more.
    const beforeWrite = (): undefined => {
      if (subject.type && this.readOnlyKinds.has(subject.type)) throw new ReadOnly();
    };
    try {
      return await attempt(isFinal ? this.hasty : this.hasty.with({ beforeWrite }));
    } catch (error) {
      if (error instanceof ReadOnly) return undefined;
      if (!(error instanceof KubeError)) throw error;
      if (error.said.includes("does not support dry run") || this.prerequisites.mayCure(error, subject.object))
        return undefined;
      if (isFinal && error.isWebhookFailure) return attempt(this.client);
      if (!isFinal && error.isAuthFailure && subject.type) this.readOnlyKinds.add(subject.type);
      const isOwnFault = isBuiltIn(subject.object.apiVersion) && (error.isSchemaMismatch || error.code === 422);
      const isForLater = error.isAuthFailure || error.isWebhookFailure || (this.mayStillChange && !isOwnFault);
      if (!isFinal && isForLater) return undefined;
      throw error;
    }
  }
}

class ReadOnly extends Error {}
