import { randomUUID } from "node:crypto";
import { applySet } from "../apply/apply";
import { destroySet, planDestroy } from "../apply/destroy";
import { checkPlan } from "../apply/dry-run";
import { readInventory } from "../apply/inventory";
import { timeoutMs } from "../apply/options";
import { hasWork, makePlan, type Plan } from "../apply/plan";
import { type DeclaredSet, labelOf, type ProgressEvent, type Run, type SetId } from "../apply/set";
import { Snapshot } from "../apply/snapshot";
import { ConnectionError, isAccessFailure, KubeError } from "../kube/errors";
import { toJson } from "../manifest/json";
import { keyOf, type ObjectRef, refOf } from "../manifest/object";
import { ManifestsError } from "../manifest/problem";
import { inertJson } from "../stack/entries";
import { SET_RESOURCE } from "../stack/names";
import { findAbandoned, looksAfterAbandoned, sweepAbandoned } from "./abandoned";
import { appliedSet, configuredSet, setToDestroy } from "./declared-set";
import { announce, announceDeletions, announceSpared } from "./notices";
import { holdsUnknown, UNKNOWN } from "./protocol/values";
import { withDrift } from "./refresh";
import type { Call, Proposal, Resource, Stored } from "./resource";
import type { Session } from "./session";
import { SET_SCHEMA, type SetPrivate, type SetState, withoutDrift } from "./set-state";
import { afterFailedUpdate } from "./unfinished";

type Result = Stored<SetState | null, SetPrivate>;

/** Terraform plans right after it refreshes, and applies right after it plans again. */
const SNAPSHOT_LIFE_MS = 5000;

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
  private readonly snapshots = new Map<string, { snapshot: Snapshot; at: number }>();
  private readonly refreshed = new Set<string>();

  constructor(private readonly session: Session) {}

  async read(call: Call, stored: Stored<SetState, SetPrivate>): Promise<Result> {
    if (!this.session.isConnected) return stored;
    const applied = withoutDrift(stored.state, stored.private);
    const set = appliedSet(this.session, call, applied);
    try {
      const plan = await this.withSnapshot(set, (snapshot) =>
        makePlan(this.session.forReading(timeoutMs(set.options)), set, snapshot),
      );
      this.refreshed.add(set.name);
      return withDrift(call, applied, plan);
    } catch (error) {
      call.fail(`Cannot read the set ${set.name}`, error, howToForget(applied, error));
      return stored;
    }
  }

  async plan(call: Call, { prior, config, private: kept }: Proposal<SetState, SetPrivate>): Promise<Result> {
    const applied = prior && withoutDrift(prior, kept);
    if (!config) {
      if (applied) await this.announceDestroy(call, applied);
      return { state: null, private: { ...kept, isDestroy: true } };
    }
    const planned = {
      ...config,
      secret_values: null,
      id: prior?.id ?? UNKNOWN,
      namespace: this.session.namespace ?? UNKNOWN,
      result: prior?.result ?? UNKNOWN,
    };
    const needsWrites = await this.survey(call, { ...config, id: planned.id }, applied).catch((error: unknown) => {
      call.fail(`The set ${config.name} cannot be applied`, error);
    });
    const isChanged = needsWrites || holdsUnknown(config) || toJson(planned) !== toJson(prior);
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
      const snapshot = this.takeSnapshot(set);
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

  async import(_call: Call, id: string): Promise<SetState> {
    const [name = "", namespace = this.session.namespace ?? ""] = id.split("/").reverse();
    const inventory = await readInventory(this.session.forReading(), { name, namespace });
    if (!inventory)
      throw new ManifestsError(
        `The cluster has no set ${labelOf({ name, namespace })}. \`cdktf-manifests status\` lists its sets.`,
      );
    const entries = (refs: readonly ObjectRef[]): Record<string, string> =>
      Object.fromEntries(
        refs.map(({ apiVersion, kind, ...metadata }) => [
          keyOf({ apiVersion, kind, ...metadata }),
          inertJson({ apiVersion, kind, metadata }),
        ]),
      );
    return {
      ...{ name, namespace, id: inventory.instance ?? randomUUID(), stack: inventory.stack ?? null },
      ...{
        objects: entries(inventory.members),
        patches: inventory.patches.length > 0 ? entries(inventory.patches) : null,
      },
      ...{ address: null, options: null, values: null, secret_values: null },
      result: inventory.state === "applied" ? "applied" : "unfinished",
    };
  }

  /** Checks the configuration against the cluster, as far as that can be done now. Gives whether to apply. */
  private async survey(call: Call, config: SetState, applied: SetState | null): Promise<boolean> {
    const set = configuredSet(this.session, call, config, applied);
    try {
      if (this.session.isConnected) {
        const client = this.session.forReading(timeoutMs(set.options)).with(applied ? {} : { firstContactUntil: 0 });
        const check = async (snapshot: Snapshot): Promise<Plan> =>
          checkPlan(client, set, snapshot, await makePlan(client, set, snapshot), { isFinal: false });
        const [plan, abandoned] = await Promise.all([
          this.withSnapshot(set, check),
          looksAfterAbandoned(this.session, set) ? findAbandoned(this.session, client, set) : [],
        ]);
        const leftovers = abandoned.flatMap(({ removals }) => removals);
        announce(call, set.name, { ...plan, removals: [...plan.removals, ...leftovers] }, set.areNamesKnown);
        return hasWork(set, plan) || leftovers.length > 0;
      }
    } catch (error) {
      // A cluster that is still coming up gets its time during the apply. A wrong certificate will not mend.
      const isPassing =
        error instanceof ConnectionError
          ? error.isTransient
          : error instanceof KubeError || set.terraform?.hasDependencies;
      if (this.refreshed.has(set.name) || !isAccessFailure(error) || !isPassing) throw error;
      call.warn(
        `The set ${set.name} could not be checked against the cluster yet`,
        `It is checked before its first write. ${(error as Error).message}`,
      );
    }
    const declared = new Set(set.manifests.map(({ object }) => keyOf(refOf(object))));
    announceDeletions(
      call,
      set.name,
      set.terraform?.remembered.filter((ref) => !declared.has(keyOf(ref))) ?? [],
      false,
    );
    return true;
  }

  private async announceDestroy(call: Call, state: SetState): Promise<void> {
    const set = setToDestroy(this.session, call, state);
    if (!set)
      return call.warn(`The set ${state.name} moves to another resource`, "Destroying this one deletes nothing.");
    if (!this.session.isConnected || !this.refreshed.has(set.name)) return;
    const { removals } = await this.withSnapshot(set, (snapshot) =>
      planDestroy({ client: this.session.forReading(), set }, snapshot),
    );
    announceSpared(call, set.name, removals);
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

  private takeSnapshot(set: SetId): Snapshot {
    const kept = this.snapshots.get(labelOf(set));
    this.snapshots.delete(labelOf(set));
    return kept && Date.now() - kept.at < SNAPSHOT_LIFE_MS ? kept.snapshot : new Snapshot(set);
  }

  private async withSnapshot<T>(set: SetId, work: (snapshot: Snapshot) => Promise<T>): Promise<T> {
    const snapshot = this.takeSnapshot(set);
    const result = await work(snapshot);
    this.snapshots.set(labelOf(set), { snapshot, at: Date.now() });
    return result;
  }
}
