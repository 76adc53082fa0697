import { randomUUID } from "node:crypto";
import { toJson } from "../../common/json";
import {
  apply,
  Approval,
  compare,
  isWrite,
  type Plan,
  type ProgressEvent,
  RolledBack,
  type Run,
  type Snapshot,
  timeoutMs,
} from "../../engine";
import { isAccessFailure, KubeError } from "../../kube/errors";
import { ServerWarnings } from "../../kube/warnings";
import type { ObjectRef } from "../../manifest/object";
import { inCurrentForm } from "../declaration";
import { sweepAbandoned } from "../handover/abandoned";
import { holdsUnknown, UNKNOWN } from "../protocol/values";
import type { Call, Proposal, Resource, Stored } from "../resource";
import { withDrift } from "../review/drift";
import { linesFor, reportTo } from "../review/listing";
import { RecordFile, stillPassed, warnOfMissingRecord } from "../review/record";
import type { Session } from "../session";
import { appliedSet, configuredSet, goingSet, type Subject } from "./set-context";
import { destroySet, forecastSet, planDestroy } from "./set-destroy";
import { importSet } from "./set-import";
import { planSet } from "./set-plan";
import { addressOf, type EntryMap, nameOf, type SetPrivate, type SetState, withoutDrift } from "./set-state";
import { afterFailedUpdate } from "./set-unfinished";

type Result = Stored<SetState | null, SetPrivate>;

function howToForget(state: SetState, error: unknown): string | undefined {
  return isAccessFailure(error) || error instanceof KubeError
    ? `The state is kept. If the cluster is gone for good, forget the set: terraform state rm ${addressOf(state)}`
    : undefined;
}

/** With a state, Terraform would taint a new resource and replace it. So only the inventory remembers what was made. */
function howToResume(state: SetState, snapshot: Snapshot | undefined): string {
  // A set that some resource has once applied may have been taken out of the state on purpose, and no destroy touches it.
  const removal = snapshot?.seenInventory?.instance
    ? `: terraform import ${addressOf(state)} ${nameOf(state)} && terraform destroy -refresh=false`
    : ", destroy the stack, or remove the construct and apply.";
  return `The next apply takes up what was made. To remove that instead${removal}`;
}

function recordFileOf(config: SetState): RecordFile {
  return new RecordFile(config.run, [
    nameOf(config),
    config.address,
    config.options,
    config.objects,
    config.patches,
    config.charts,
  ]);
}

/** Whether a destroyed set may have been waiting for this one, with its objects or its record of finished Jobs. */
function tookAnything({ steps, finished }: Plan): boolean {
  return steps.filter(isWrite).some(({ grant }) => grant?.by === "handover") || Object.keys(finished).length > 0;
}

/** One `Manifests` construct, or one instance of it. */
export class SetResource implements Resource<SetState, SetPrivate> {
  constructor(private readonly session: Session) {}

  /** The lists describe one plan, and must not be the "before" of the next. */
  open(state: SetState): SetState {
    const current = (entries: EntryMap): EntryMap =>
      Object.fromEntries(Object.entries(entries).map(([key, entry]) => [key, inCurrentForm(entry)]));
    return {
      ...state,
      objects: current(state.objects),
      patches: state.patches && current(state.patches),
      steps: null,
      long_values: null,
      chart_changes: null,
    };
  }

  async read(call: Call, stored: Stored<SetState, SetPrivate>): Promise<Result> {
    const { session } = this;
    if (!session.isConnected) return stored;
    const applied = withoutDrift(stored.state, stored.private);
    const subject = appliedSet(session, call, applied);
    const { name, options } = subject.set;
    try {
      const client = session.forReading(timeoutMs(options));
      return await session.reads.borrow(subject.set, async (snapshot) => {
        const compared = await compare({ ...subject, client }, snapshot);
        const drawn = withDrift(call, applied, compared);
        const onDestroy = await forecastSet(session, call, applied, drawn.state, compared);
        session.reads.refreshed.add(name);
        const lines = linesFor(call, onDestroy.effects, new Set(Object.keys(applied.objects)));
        const isPlain = lines === null && onDestroy.refusals.length === 0;
        return {
          state: { ...drawn.state, on_destroy: lines },
          private: { ...drawn.private, onDestroy: isPlain ? undefined : onDestroy },
        };
      });
    } catch (error) {
      call.fail(`Cannot read the set ${name}`, error, howToForget(applied, error));
      return stored;
    }
  }

  async plan(call: Call, { prior, config, private: kept }: Proposal<SetState, SetPrivate>): Promise<Result> {
    const { session } = this;
    if (!config) {
      if (prior) planDestroy(session, call, prior, kept);
      return { state: null, private: { ...kept, isDestroy: true } };
    }
    const planned = {
      ...config,
      secret_values: null,
      run: null,
      id: prior?.id ?? UNKNOWN,
      namespace: session.namespace ?? UNKNOWN,
      result: prior?.result ?? UNKNOWN,
      on_destroy: prior?.on_destroy ?? null,
    };
    const unchanged = { state: planned, private: { applied: kept.applied, onDestroy: kept.onDestroy } };
    const file = recordFileOf(config);
    try {
      let record = file.read();
      if (!record) {
        const { hasWork, areChartsSettled, ...fresh } = await planSet(
          session,
          call,
          { ...config, id: planned.id },
          prior && withoutDrift(prior, kept),
        );
        // A preview may differ with the version of Helm, or by chance. That alone is no change.
        const isOnlyPreview = areChartsSettled && prior?.charts;
        const state = isOnlyPreview ? { ...planned, objects: prior.objects, charts: prior.charts } : planned;
        if (!hasWork && !holdsUnknown(config) && toJson(state) === toJson(prior) && !file.isApplying)
          return { ...unchanged, state };
        if (file.isApplying) warnOfMissingRecord(call, fresh);
        else file.write(fresh);
        record = fresh;
      }
      session.approved.set(nameOf(config), record);
      return { ...unchanged, state: { ...planned, ...record.shown, result: UNKNOWN } };
    } catch (error) {
      call.fail(`The set ${nameOf(config)} cannot be applied`, error);
      return unchanged;
    }
  }

  async apply(call: Call, { prior, planned, config, private: kept }: Proposal<SetState, SetPrivate>): Promise<Result> {
    const { session } = this;
    if (!planned || !config)
      return prior && kept.isDestroy ? this.destroy(call, prior, kept) : { state: null, private: {} };
    session.mayHaveChangedUnclaimed = true;
    const applied = prior && withoutDrift(prior, kept);
    const state = { ...planned, id: prior?.id ?? randomUUID(), namespace: session.namespace ?? "" };
    const left = { onDestroy: kept.onDestroy && { effects: kept.onDestroy.effects, refusals: [] } };
    const written: ObjectRef[] = [];
    let subject: Subject | undefined;
    let snapshot: Snapshot | undefined;
    const record = session.approved.get(nameOf(config)) ?? { effects: [], shown: {} };
    const { effects, isUnread, warnings: shown } = record;
    const warnings = new ServerWarnings((text) => call.redactor.text(text));
    try {
      subject = configuredSet(session, call, { ...config, id: state.id }, applied);
      snapshot = session.reads.take(subject.set);
      // What the set depends on may have brought a policy or a quota since the plan.
      if (!subject.policy.hasDependencies) for (const digest of stillPassed(record)) snapshot.passed.add(digest);
      // A cluster that replaces another needs the same patience as a new one.
      const run = this.runOf(call, subject, !prior || isUnread === true, written);
      const approve = (final: Plan): Approval => {
        call.progress.expect(final);
        return new Approval(effects);
      };
      const done = await apply({ ...run, client: warnings.on(run.client) }, approve, {
        snapshot,
        isWorkExpected: record.checks !== undefined,
        inBackground: session.inBackground,
      });
      const { stateId } = run.policy;
      if (stateId !== undefined && tookAnything(done)) await sweepAbandoned(session, run, { stateId });
      recordFileOf(config).remove();
      return { state: { ...state, result: "applied" }, private: left };
    } catch (error) {
      const isUndone = error instanceof RolledBack && error.isComplete;
      if (isUndone) written.length = 0;
      call.fail(
        `The set ${nameOf(state)} was not applied${written.length > 0 ? " in full" : ""}`,
        error,
        !applied && written.length > 0 ? howToResume(state, snapshot) : undefined,
      );
      const after = applied && afterFailedUpdate(applied, state, subject?.set, written);
      return { state: after && isUndone ? { ...after, result: applied.result } : after, private: left };
    } finally {
      for (const { summary, detail } of warnings.notices(shown)) call.warn(`${summary} (set ${nameOf(state)})`, detail);
    }
  }

  import(id: string): Promise<SetState> {
    return importSet(this.session, id);
  }

  private async destroy(call: Call, shown: SetState, kept: SetPrivate): Promise<Result> {
    const applied = withoutDrift(shown, kept);
    try {
      const going = goingSet(this.session, call, applied);
      await destroySet(this.session, call, { ...going, ...this.runOf(call, going, false) }, shown, kept);
      return { state: null, private: {} };
    } catch (error) {
      this.session.mayHaveChangedUnclaimed = true;
      call.fail(`The set ${nameOf(applied)} was not destroyed`, error, howToForget(applied, error));
      return { state: { ...applied, result: "unfinished" }, private: { onDestroy: kept.onDestroy } };
    }
  }

  private runOf(call: Call, { set, policy }: Subject, isFirstApply: boolean, written: ObjectRef[] = []): Run {
    const warn = reportTo(call, ` (set ${set.name})`);
    const report = (event: ProgressEvent): void => {
      if (event.type === "notice") warn(event);
      else if ("object" in event && ["created", "updated", "replaced", "patched"].includes(event.type))
        written.push(event.object);
    };
    const client = this.session.forWriting(timeoutMs(set.options), isFirstApply);
    return { set, policy, ...call.progress.follow(set.name, { client, report }) };
  }
}
