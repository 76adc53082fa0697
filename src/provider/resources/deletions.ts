import { refuseIfAny } from "../../common/problem";
import { Approval, destroys, timeoutMs } from "../../engine";
import { isAccessFailure } from "../../kube/errors";
import { CLEANUP_RESOURCE, DELETIONS_RESOURCE } from "../../stack/names";
import { forecastAbandoned, sweepAbandoned } from "../handover/abandoned";
import type { Unknown } from "../protocol/values";
import type { Call, Planned, Proposal, Resource, Stored } from "../resource";
import { announce, linesFor, reportTo } from "../review/listing";
import { type PlanRecord, RecordFile, warnOfMissingRecord } from "../review/record";
import type { Session } from "../session";

interface DeletionsState {
  readonly address: string;
  readonly stack: string | Unknown | null;
  readonly run: string | Unknown | null;
  readonly steps: readonly string[] | null;
}

type Result = Planned<DeletionsState, object>;

/**
 * Stands in the plan for the objects that a cluster's sets delete or replace. Terraform counts only resources, so this
 * one is replaced whenever there are any. It comes after all the sets, and so it also prunes those that were abandoned.
 */
export class DeletionsResource implements Resource<DeletionsState> {
  constructor(private readonly session: Session) {}

  /** Only a resource that exists can be replaced, so the configuration imports it whenever the state lacks it. */
  async import(address: string): Promise<DeletionsState> {
    return { address, stack: null, run: null, steps: null };
  }

  open(state: DeletionsState): DeletionsState {
    return { ...state, steps: null };
  }

  async read(_call: Call, stored: Stored<DeletionsState, object>): Promise<Result> {
    return stored;
  }

  async plan(call: Call, { prior, config }: Proposal<DeletionsState, object>): Promise<Result> {
    if (!config) return { state: null, private: {} };
    const file = new RecordFile(config.run, config.address);
    // Terraform plans a replacement twice.
    let record = file.read() ?? (prior ? undefined : this.session.approved.get(DELETIONS_RESOURCE));
    if (!record) {
      record = await this.list(call, config);
      if (file.isApplying) warnOfMissingRecord(call, record);
      else if (record.shown.steps) file.write(record);
    }
    this.session.approved.set(DELETIONS_RESOURCE, record);
    const { steps = null } = record.shown;
    const isDestructive = steps?.some((line) => /^(may )?(delete|replace) /.test(line));
    return {
      state: { ...config, stack: null, run: null, steps },
      private: {},
      requiresReplace: isDestructive ? "steps" : undefined,
    };
  }

  async apply(call: Call, { planned, config }: Proposal<DeletionsState, object>): Promise<Result> {
    const { effects = [], abandoned = [] } = this.session.approved.get(DELETIONS_RESOURCE) ?? {};
    if (!config || typeof config.stack !== "string") return { state: planned, private: {} };
    if (effects.length > 0) {
      const run = call.progress.follow("deletions", {
        client: this.session.forWriting(timeoutMs({}), false),
        report: reportTo(call),
      });
      const search = { stateId: config.stack, isFormerInstance: (name: string) => abandoned.includes(name) };
      await sweepAbandoned(this.session, run, search, new Approval(effects));
    }
    new RecordFile(config.run, config.address).remove();
    return { state: planned, private: {} };
  }

  private async list(call: Call, config: DeletionsState): Promise<PlanRecord> {
    const { session } = this;
    const { planned, roster, namespace = "" } = session;
    const isFormerInstance = (name: string): boolean => {
      const entry = roster.entryOf({ name, namespace });
      return (
        entry?.isRepeated === true && entry.cleanup === `${CLEANUP_RESOURCE}.${config.address}` && !planned.has(name)
      );
    };
    // The sets have said so already if the cluster cannot be read.
    const found =
      session.isConnected && typeof config.stack === "string"
        ? await forecastAbandoned(session, session.forReading().with({ firstContactUntil: 0 }), {
            stateId: config.stack,
            isFormerInstance,
          }).catch((error: unknown) => {
            if (!isAccessFailure(error)) throw error;
          })
        : undefined;
    refuseIfAny(found?.refusals ?? []);
    const effects = found?.effects.filter((effect) => !destroys(effect) || !planned.declares(effect)) ?? [];
    announce(call, "For sets that are no longer in the stack, this plan", effects);
    const steps = [...planned.deletions, ...(linesFor(call, effects) ?? [])].sort();
    return { effects, abandoned: found?.names, shown: { steps: steps.length > 0 ? steps : null } };
  }
}
