import { randomUUID } from "node:crypto";
import { applySet } from "../engine/execute/apply";
import { destroySet, disown, isSuperseded } from "../engine/execute/destroy";
import { readInventory } from "../engine/ownership/inventory";
import { timeoutMs } from "../engine/options";
import { makePlan } from "../engine/plan/plan";
import type { DeclaredSet, ProgressEvent, Run } from "../engine/set";
import type { Snapshot } from "../engine/read/snapshot";
import { isAccessFailure, KubeError } from "../kube/errors";
import { toJson } from "../common/json";
import type { ObjectRef } from "../manifest/object";
import { setAddress } from "../stack/names";
import { looksAfterAbandoned, sweepAbandoned } from "./abandoned";
import {
  appliedSet,
  type ConfiguredSet,
  configuredSet,
  type DoomedSet,
  doomedSet,
  searchForDependents,
} from "./declared-set";
import { reportTo } from "./notices";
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
  return address ? setAddress(address) : "ADDRESS";
}

function howToForget(state: SetState, error: unknown): string | undefined {
  return isAccessFailure(error) || error instanceof KubeError
    ? `The state is kept. If the cluster is gone for good, forget the set: terraform state rm ${addressOf(state)}`
    : undefined;
}

/** With a state, Terraform would taint a new resource and replace it. So only the inventory remembers what was made. */
function howToResume(state: SetState, snapshot: Snapshot | undefined): string {
  // A set that some resource has once applied may have been taken out of the state on purpose, and no destroy touches it.
  const removal = snapshot?.seenInventory?.instance
    ? `: terraform import ${addressOf(state)} ${state.name} && terraform destroy -refresh=false`
    : ", destroy the stack, or remove the construct and apply.";
  return `The next apply takes up what was made. To remove that instead${removal}`;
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
    let set: ConfiguredSet | undefined;
    let snapshot: Snapshot | undefined;
    try {
      set = configuredSet(this.session, call, { ...config, id: state.id }, applied);
      snapshot = this.session.reads.take(set);
      // A cluster that replaces another needs the same patience as a new one.
      const run = this.runOf(call, set, !prior || !snapshot.seenInventory, written);
      await applySet(run, { snapshot });
      if (applied && (applied.name !== state.name || applied.namespace !== state.namespace)) {
        const former = doomedSet(this.session, call, applied);
        if (former.cause !== "moved") await destroySet(this.runOf(call, former, false));
      }
      await this.prune(run, set);
      return { state: { ...state, result: "applied" }, private: {} };
    } catch (error) {
      call.fail(
        `The set ${state.name} was not applied${written.length > 0 ? " in full" : ""}`,
        error,
        !applied && written.length > 0 ? howToResume(state, snapshot) : undefined,
      );
      return { state: applied && afterFailedUpdate(applied, state, set, written), private: {} };
    }
  }

  import(id: string): Promise<SetState> {
    return importSet(this.session, id);
  }

  private async destroy(call: Call, state: SetState): Promise<SetState | null> {
    try {
      const set = doomedSet(this.session, call, state);
      const run = this.runOf(call, set, false);
      const dependents = searchForDependents(this.session, state, set);
      if (dependents && !isSuperseded(set, await readInventory(run.client, set)))
        await sweepAbandoned(this.session, run, dependents);
      await (set.cause === "moved" ? disown(run) : destroySet(run));
      // The heir may have finished while this set was noting that it waits for it.
      if (set.cause === "removed") await this.prune(run, set);
      return null;
    } catch (error) {
      call.fail(`The set ${state.name} was not destroyed`, error, howToForget(state, error));
      return { ...state, result: "unfinished" };
    }
  }

  private prune(run: Run, set: ConfiguredSet | DoomedSet): Promise<void> {
    return sweepAbandoned(this.session, run, { stack: set.terraform.stack }, looksAfterAbandoned(this.session, set));
  }

  private runOf(call: Call, set: DeclaredSet, isFirstApply: boolean, written: ObjectRef[] = []): Run {
    const warn = reportTo(call, ` (set ${set.name})`);
    const report = (event: ProgressEvent): void => {
      if (event.type === "notice") warn(event);
      else if (["created", "updated", "replaced", "patched"].includes(event.type)) written.push(event.object);
    };
    return { client: this.session.forWriting(timeoutMs(set.options), isFirstApply), set, report };
  }
}
