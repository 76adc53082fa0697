import { timeoutMs } from "../engine/options";
import { isAccessFailure } from "../kube/errors";
import { messageOf } from "../common/problem";
import { dependentsOf } from "../stack/claims";
import { CLEANUP_RESOURCE } from "../stack/names";
import { type Abandoned, findAbandoned, type Search, sweepAbandoned } from "./abandoned";
import { announceAbandoned, reportTo } from "./notices";
import type { Schema } from "./protocol/schema";
import type { Call, Proposal, Resource, Stored } from "./resource";
import type { Session } from "./session";
import { ADDRESS_AND_STACK, type SetPrivate } from "./set-state";

interface CleanupState {
  readonly address: string;
  readonly stack: string;
}

type CleanupPrivate = Pick<SetPrivate, "isDestroy">;
type Result = Stored<CleanupState | null, CleanupPrivate>;

function addressOf({ address }: CleanupState): string {
  return `${CLEANUP_RESOURCE}.${address}`;
}

/** Does nothing until it is destroyed, after a cluster's last set. It then deletes what no resource stands for. */
export class CleanupResource implements Resource<CleanupState, CleanupPrivate> {
  readonly schema: Schema = { version: 1, attributes: ADDRESS_AND_STACK };

  constructor(private readonly session: Session) {}

  async read(_call: Call, stored: Stored<CleanupState, CleanupPrivate>): Promise<Result> {
    return stored;
  }

  async plan(call: Call, { prior, config }: Proposal<CleanupState, CleanupPrivate>): Promise<Result> {
    if (config || !prior) return { state: config, private: {} };
    announceAbandoned(call, await this.find(prior, () => undefined));
    return { state: null, private: { isDestroy: true } };
  }

  async apply(call: Call, { prior, planned, private: kept }: Proposal<CleanupState, CleanupPrivate>): Promise<Result> {
    if (planned || !prior || !kept.isDestroy) return { state: planned, private: {} };
    const warn = (error: unknown): void =>
      call.warn(
        "The cluster could not be searched for what unfinished applies left",
        `${messageOf(error)}\nIf it still exists, \`cdktf-manifests status\` lists its sets.`,
      );
    try {
      if ((await this.find(prior, warn)).length > 0) {
        const run = { client: this.session.forWriting(timeoutMs({}), false), report: reportTo(call) };
        for (const isLast of [false, true]) await sweepAbandoned(this.session, run, this.searchOf(prior, isLast));
      }
      return { state: null, private: {} };
    } catch (error) {
      const advice = `Run again. To leave it in the cluster instead: terraform state rm ${addressOf(prior)}`;
      call.fail("What unfinished applies left was not deleted", error, advice);
      return { state: prior, private: {} };
    }
  }

  /** With sets still depending on it, the whole stack is going. With none, only the cluster's last set has gone. */
  private searchOf(state: CleanupState, isLast: boolean): Search {
    return { stack: state.stack, going: dependentsOf(this.session.claims, addressOf(state)), isLast };
  }

  /** A cluster that this run has never reached may be why the first apply failed, and must not block the destroy too. */
  private async find(state: CleanupState, onUnreachable: (error: unknown) => void): Promise<Abandoned[]> {
    if (!this.session.isConnected) return [];
    try {
      return await findAbandoned(this.session, this.session.forReading(), this.searchOf(state, true));
    } catch (error) {
      if (this.session.hasWritten || !isAccessFailure(error)) throw error;
      onUnreachable(error);
      return [];
    }
  }
}
