import { toJson } from "../../common/json";
import { abridge, ManifestsError, type Problem, problemsOf } from "../../common/problem";
import { KubeError } from "../../kube/errors";
import { CONFIG_MAPS } from "../../kube/types";
import { describe, groupKindOf, isSecret, type ObjectRef } from "../../manifest/object";
import { stagesOf } from "../../manifest/order";
import { timeoutMs } from "../options";
import { editInventory, type Inventory } from "../ownership/inventory";
import { inventoryName, markOf } from "../ownership/mark";
import { protectionOf } from "../ownership/may-remove";
import { uniqueRefs } from "../plan/bookkeeping";
import { Approval, effectsOf } from "../plan/effects";
import { removalJudge, sparingUsed } from "../plan/removals";
import type { Removal } from "../plan/steps";
import { Snapshot } from "../read/snapshot";
import { awaitReady, type Present } from "../wait/await-ready";
import { hasReadiness, readinessOf } from "../wait/readiness";
import { remove } from "./delete";
import type { Execution } from "./execution";
import type { Journal, JournalEntry } from "./journal";
import { abandonReleases } from "./releases";
import { isHandedOver, restore } from "./restore";
import { deleteStuckPods } from "./stuck-pods";

/** An apply that failed and was rolled back. Its first problems are the cause of the failure. */
export class RolledBack extends ManifestsError {
  constructor(
    problems: readonly Problem[],
    /** Whether all that the run changed is as it was, and ready if it was ready. */
    readonly isComplete: boolean,
  ) {
    super(problems);
  }
}

/** Undoes what a failed run wrote, and gives the error to fail with. */
export async function rollBack(
  failed: Execution,
  journal: Journal,
  cause: unknown,
  finished: Inventory["finished"],
): Promise<RolledBack> {
  const rollback = new Rollback(failed);
  const entries = [...journal.values()];
  // A webhook or a policy that the run brought in may be what failed it, and would refuse the way back too.
  const isAdmission = ({ step }: JournalEntry): boolean =>
    step.ref.apiVersion.startsWith("admissionregistration.k8s.io/");
  for (const part of [entries.filter(isAdmission), entries.filter((entry) => !isAdmission(entry))])
    await rollback.undo(part);
  await rollback.awaitOldVersion();
  await rollback.record(finished);
  return new RolledBack([...problemsOf(cause), ...rollback.outcome()], rollback.problems.length === 0);
}

class Rollback {
  readonly problems: Problem[] = [];
  private readonly run: Execution;
  private readonly restored: ObjectRef[] = [];
  private readonly removed: ObjectRef[] = [];
  /** What the run made or took, and the set still has. */
  private readonly remaining: ObjectRef[] = [];
  private readonly awaited: Present[] = [];

  constructor({ client, set, plan, report, ...rest }: Execution) {
    // Data stays whatever forceDestroy says, and waitFor is about the new version.
    const options = { ...set.options, forceDestroy: false, waitFor: [] };
    const context = { set: { ...set, options }, client: client.with({ until: Date.now() + timeoutMs(options) }) };
    const basis = { ...plan.basis, ...context, snapshot: new Snapshot(set) };
    // Nothing that the plan listed for deletion may go now.
    const steps = plan.steps.filter(({ action }) => action === "record");
    this.run = { ...rest, ...context, plan: { ...plan, basis, steps }, report };
    report({ type: "rolling back" });
  }

  async undo(entries: readonly JournalEntry[]): Promise<void> {
    const changed = entries.filter(({ step, isDisplaced }) => step.action !== "create" && !isDisplaced);
    // In the order of an apply, so that the old Pods find their old configuration.
    const stages = stagesOf(
      changed.map((entry) => ({ ...entry.step.source, entry })),
      "apply",
    );
    for (const stage of stages) await Promise.all(stage.map(({ entry }) => this.restore(entry)));
    await this.attempt(undefined, () => this.remove(entries.filter(({ step }) => step.action === "create")));
    await Promise.all(entries.filter(({ isDisplaced }) => isDisplaced).map((entry) => this.restore(entry)));
  }

  async awaitOldVersion(): Promise<void> {
    if (this.run.set.options.wait !== false) await this.attempt(undefined, () => awaitReady(this.run, this.awaited));
  }

  /** Unless all went well, the inventory stays that of an unfinished run, which lists everything. */
  async record(finished: Inventory["finished"]): Promise<void> {
    const { client, set, plan } = this.run;
    const { inventory: earlier } = plan.basis;
    const members = uniqueRefs([...(earlier?.members ?? []), ...this.remaining]);
    if (this.problems.length === 0) await this.attempt(undefined, () => abandonReleases(this.run));
    const edit = (during: Inventory): Inventory | undefined => {
      if (this.problems.length > 0) return { ...during, finished };
      return earlier || members.length > 0 ? { ...(earlier ?? during), members, finished } : undefined;
    };
    await this.attempt(undefined, () => editInventory(client, set, edit));
  }

  outcome(): Problem[] {
    const listed = (verb: string, refs: readonly ObjectRef[]): string[] =>
      refs.length > 0 ? [`${verb}: ${abridge(refs.map(describe))}.`] : [];
    const lines = [...listed("Put back", this.restored), ...listed("Removed", this.removed)];
    if (this.problems.length === 0) return [{ message: ["\nThe apply was rolled back.", ...lines].join("\n") }];
    return [
      { message: ["\nThe apply was rolled back only in part.", ...lines, "What is left:"].join("\n") },
      ...this.problems,
    ];
  }

  private async restore(entry: JournalEntry): Promise<void> {
    const { type, step } = entry;
    const { ref, live: before } = step;
    if (isHandedOver(this.run, entry)) this.remaining.push(ref);
    const live = before && (await this.attempt(ref, () => restore(this.run, entry, before)));
    if (!live) return;
    this.restored.push(ref);
    this.run.report({ type: "restored", object: ref });
    if (groupKindOf(ref) === "StatefulSet.apps")
      await this.attempt(ref, () => deleteStuckPods(this.run, { type, live }));
    // What was broken before the run will not be ready now either. What was adopted has lost the set's label again.
    if (step.action !== "patch" && hasReadiness(ref) && readinessOf(before).state === "ready")
      this.awaited.push({ type, ref, live, object: live, locate: () => "", isPatched: !markOf(live) });
  }

  /** The plan listed these as new, so this much may go. All other laws on deletion hold as for any removal. */
  private async remove(made: readonly JournalEntry[]): Promise<void> {
    const { client, set, policy, plan } = this.run;
    const judge = removalJudge(plan.basis);
    const judged = await Promise.all(
      made.map(async ({ type, step: { ref }, written }): Promise<Removal[]> => {
        const live = await client.get(type, ref);
        const removal = (!written || live?.metadata.uid === written.metadata.uid) && (await judge({ type, ref }, live));
        if (!removal) return [];
        if (protectionOf(ref, markOf(removal.live), set.options, policy.preventsDestroy))
          return [{ ...removal, action: "keep", reason: "it is protected" }];
        // Released, it would be a stranger's to the next apply.
        return [removal.action === "delete" ? removal : { ...removal, action: "keep", reason: keptBecause(removal) }];
      }),
    );
    const kept = judged.flat().filter(({ action }) => action === "keep");
    const bookkeeping = { ...CONFIG_MAPS, name: inventoryName(set), namespace: set.namespace };
    const removals = sparingUsed(judged.flat(), [bookkeeping, ...this.remaining, ...kept.map(({ ref }) => ref)]);
    const gone = new Set<string>();
    const report: Execution["report"] = (event) => {
      if (event.type === "deleted") gone.add(describe(event.object));
      this.run.report(event);
    };
    await remove({ ...this.run, report, approval: new Approval(removals.flatMap(effectsOf)) }, removals).finally(() => {
      for (const { ref } of removals) (gone.has(describe(ref)) ? this.removed : this.remaining).push(ref);
    });
  }

  /** One thing that cannot be undone stops nothing else. */
  private async attempt<T>(ref: ObjectRef | undefined, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      // The server may quote a Secret's old values, which nothing else knows to hide.
      const mayQuote = ref && isSecret(ref) && error instanceof KubeError;
      const problems = mayQuote
        ? [{ message: `The cluster refused its old content (${error.code}).` }]
        : problemsOf(error);
      // An interrupt is no one object's trouble, and is said once.
      const object = ref && !this.run.client.patience.signal?.aborted ? describe(ref) : undefined;
      const found = problems.map((problem) => ({ object, ...problem }));
      this.problems.push(...found.filter((each) => !this.problems.some((known) => toJson(known) === toJson(each))));
      return undefined;
    }
  }
}

function keptBecause({ reason = "" }: Removal): string {
  return reason.replace(/, and only forceDestroy deletes it$/, "");
}
