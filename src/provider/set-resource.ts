import { randomUUID } from "node:crypto";
import { applySet } from "../apply/apply";
import { destroySet } from "../apply/destroy";
import { timeoutMs } from "../apply/options";
import { makePlan } from "../apply/plan";
import type { DeclaredSet, ProgressEvent, Run } from "../apply/set";
import { isAccessFailure, KubeError } from "../kube/errors";
import { toJson } from "../manifest/json";
import type { ObjectRef } from "../manifest/object";
import { SET_RESOURCE } from "../stack/names";
import { sweepAbandoned } from "./abandoned";
import { appliedSet, configuredSet, setToDestroy } from "./declared-set";
import { holdsUnknown, UNKNOWN } from "./protocol/values";
import { withDrift } from "./refresh";
import type { Call, Proposal, Resource, Stored } from "./resource";
import type { Session } from "./session";
import { importSet } from "./set-import";
import { SET_SCHEMA, type SetPrivate, type SetState, withoutDrift } from "./set-state";
import { survey, surveyDestroy } from "./survey";
import { afterFailedUpdate } from "./unfinished";

type Result = Stored<SetState | null, SetPrivate>;

function addressOf({ address }: SetState): string {
  return address ? `${SET_RESOURCE}.${address}` : "ADDRESS";
}

function howToForget(state: SetState, error: unknown): string | undefined {
  return isAccessFailure(error) || error instanceof KubeError
    ? `The state is kept. If the cluster is gone for good, forget the set: terraform state rm ${addressOf(state)}`
    : undefined;
}

/** One `Manifests` construct. */
export class SetResource implements Resource<SetState, SetPrivate> {
  readonly schema = SET_SCHEMA;

  constructor(private readonly session: Session) {}

  async read(call: Call, stored: Stored<SetState, SetPrivate>): Promise<Result> {
    if (!this.session.isConnected) return stored;
    const applied = withoutDrift(stored.state, stored.private);
    const set = appliedSet(this.session, call, applied);
    try {
      const plan = await this.session.reads.borrow(set, (snapshot) =>
        makePlan(this.session.forReading(timeoutMs(set.options)), set, snapshot),
      );
      this.session.reads.refreshed.add(set.name);
      return withDrift(call, applied, plan);
    } catch (error) {
      call.fail(`Cannot read the set ${set.name}`, error, howToForget(applied, error));
      return stored;
    }
  }

  async plan(call: Call, { prior, config, private: kept }: Proposal<SetState, SetPrivate>): Promise<Result> {
    const applied = prior && withoutDrift(prior, kept);
    if (!config) {
      if (applied) await surveyDestroy(this.session, call, applied);
      return { state: null, private: { ...kept, isDestroy: true } };
    }
    const planned = {
      ...config,
      secret_values: null,
      id: prior?.id ?? UNKNOWN,
      namespace: this.session.namespace ?? UNKNOWN,
      result: prior?.result ?? UNKNOWN,
    };
    let isChanged = holdsUnknown(config) || toJson(planned) !== toJson(prior);
    try {
      const set = configuredSet(this.session, call, { ...config, id: planned.id }, applied);
      isChanged = (await survey(this.session, call, set)) || isChanged;
    } catch (error) {
      call.fail(`The set ${config.name} cannot be applied`, error);
    }
    return { state: isChanged ? { ...planned, result: UNKNOWN } : planned, private: { applied: kept.applied } };
  }

  async apply(call: Call, { prior, planned, config, private: kept }: Proposal<SetState, SetPrivate>): Promise<Result> {
    const applied = prior && withoutDrift(prior, kept);
    if (!planned || !config)
      return { state: applied && kept.isDestroy ? await this.destroy(call, applied) : null, private: {} };
    const state = { ...planned, id: prior?.id ?? randomUUID(), namespace: this.session.namespace ?? "" };
    const written: ObjectRef[] = [];
    let set: DeclaredSet | undefined;
    try {
      set = configuredSet(this.session, call, { ...config, id: state.id }, applied);
      const snapshot = this.session.reads.take(set);
      // A cluster that replaces another needs the same patience as a new one.
      const isFirst = !prior || !snapshot.hasSeenInventory;
      const run = this.runOf(call, set, isFirst, written);
      await applySet(run, { snapshot });
      const former =
        applied &&
        (applied.name !== state.name || applied.namespace !== state.namespace) &&
        setToDestroy(this.session, call, applied);
      if (former) await destroySet(this.runOf(call, former, false));
      await sweepAbandoned(this.session, run);
      return { state: { ...state, result: "applied" }, private: {} };
    } catch (error) {
      // With a state, Terraform would taint a new resource and replace it. The inventory remembers what was made.
      const resume = `The next apply takes up what was made. To remove that instead: terraform import ${addressOf(state)} ${state.name} && terraform destroy -refresh=false`;
      call.fail(
        `The set ${state.name} was not applied${written.length > 0 ? " in full" : ""}`,
        error,
        !applied && written.length > 0 ? resume : undefined,
      );
      return { state: applied && afterFailedUpdate(applied, state, set, written), private: {} };
    }
  }

  import(id: string): Promise<SetState> {
    return importSet(this.session, id);
  }

  private async destroy(call: Call, state: SetState): Promise<SetState | null> {
    try {
      const set = setToDestroy(this.session, call, state);
      if (!set) return null;
      const run = this.runOf(call, set, false);
      await destroySet(run);
      // The heir may have finished while this set was noting that it waits for it.
      if (set.terraform?.neighbours) await sweepAbandoned(this.session, run);
      return null;
    } catch (error) {
      call.fail(`The set ${state.name} was not destroyed`, error, howToForget(state, error));
      return { ...state, result: "unfinished" };
    }
  }

  private runOf(call: Call, set: DeclaredSet, isFirstApply: boolean, written: ObjectRef[] = []): Run {
    const report = (event: ProgressEvent): void => {
      if (event.type === "notice") call.warn(`${event.summary} (set ${set.name})`, event.detail);
      else if (["created", "updated", "replaced", "patched"].includes(event.type)) written.push(event.object);
    };
    return { client: this.session.forWriting(timeoutMs(set.options), isFirstApply), set, report };
  }
}
