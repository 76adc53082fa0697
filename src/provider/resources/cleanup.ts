import { abridge, ManifestsError, messageOf, refuseIfAny } from "../../common/problem";
import { Approval, type Forecast, timeoutMs } from "../../engine";
import { isAccessFailure } from "../../kube/errors";
import { describe } from "../../manifest/object";
import { CLEANUP_RESOURCE } from "../../stack/names";
import { forecastAbandoned, type Search, sweepAbandoned } from "../handover/abandoned";
import { holdsUnknown } from "../protocol/values";
import { readAhead } from "../read-ahead";
import type { Call, Proposal, Resource, Stored } from "../resource";
import { announce, type DestroyPrivate, linesFor, reportTo } from "../review/listing";
import type { Session } from "../session";

interface CleanupState {
  readonly address: string;
  readonly stack: string;
  readonly on_destroy: readonly string[] | null;
}

type Result = Stored<CleanupState | null, DestroyPrivate>;

function addressOf({ address }: CleanupState): string {
  return `${CLEANUP_RESOURCE}.${address}`;
}

function listing(call: Call, state: CleanupState, { effects, refusals }: Forecast): Result {
  const lines = linesFor(call, effects);
  return { state: { ...state, on_destroy: lines }, private: lines ? { onDestroy: { effects, refusals } } : {} };
}

/** Does nothing until it is destroyed, after a cluster's last set. It then deletes what no resource stands for. */
export class CleanupResource implements Resource<CleanupState, DestroyPrivate> {
  constructor(private readonly session: Session) {}

  async read(call: Call, stored: Stored<CleanupState, DestroyPrivate>): Promise<Result> {
    const [, found] = await Promise.all([
      readAhead(this.session, addressOf(stored.state), "refresh"),
      // The sets say so if the cluster cannot be read.
      this.find(stored.state, { firstContactUntil: 0 }).catch(() => undefined),
    ]);
    return found ? listing(call, stored.state, found) : stored;
  }

  async plan(call: Call, { prior, config, private: kept }: Proposal<CleanupState, DestroyPrivate>): Promise<Result> {
    const { onDestroy } = kept;
    // Only the first plan of a state does not know its id.
    if (config && holdsUnknown(config)) await readAhead(this.session, addressOf(config), "first plan");
    if (config) return { state: { ...config, on_destroy: prior?.on_destroy ?? null }, private: { onDestroy } };
    refuseIfAny(onDestroy?.refusals ?? []);
    announce(call, "For sets that have no resource, this plan", onDestroy?.effects ?? []);
    return { state: null, private: { onDestroy, isDestroy: true } };
  }

  async apply(call: Call, { prior, planned, private: kept }: Proposal<CleanupState, DestroyPrivate>): Promise<Result> {
    const { session } = this;
    if (planned && !prior) await readAhead(session, addressOf(planned), "first apply");
    if (planned || !prior || !kept.isDestroy) return { state: planned, private: { onDestroy: kept.onDestroy } };
    const advice = `Run again. To leave it in the cluster instead: terraform state rm ${addressOf(prior)}`;
    let left: Result = { state: prior, private: { onDestroy: kept.onDestroy } };
    try {
      if (!(await this.find(prior))?.names.length) return { state: null, private: {} };
      const run = call.progress.follow("clean-up", {
        client: session.forWriting(timeoutMs({}), false),
        report: reportTo(call),
      });
      const approval = new Approval([...(kept.onDestroy?.effects ?? []), ...session.listedForDestroy]);
      for (const isLast of [false, true]) await sweepAbandoned(session, run, this.searchOf(prior, isLast), approval);
      const rest = await this.find(prior);
      if (!rest?.effects.length) return { state: null, private: {} };
      left = listing(call, prior, rest);
      throw new ManifestsError(
        `The plan did not list ${abridge(rest.effects.map(({ object }) => describe(object)))}. The next one does.`,
      );
    } catch (error) {
      // A cluster that this run has never reached may be why the first apply failed, and must not block the destroy too.
      if (session.hasWritten || !isAccessFailure(error)) {
        call.fail("What unfinished applies left was not deleted", error, advice);
        return left;
      }
      call.warn(
        "The cluster could not be searched for what unfinished applies left",
        `${messageOf(error)}\nIf it still exists, \`cdktf-manifests status\` lists its sets.`,
      );
      return { state: null, private: {} };
    }
  }

  /** With sets still depending on it, the whole stack is going. With none, only the cluster's last set has gone. */
  private searchOf(state: CleanupState, isLast: boolean): Search {
    return { stateId: state.stack, going: this.session.roster.dependentsOf(addressOf(state)), isLast };
  }

  private async find(
    state: CleanupState,
    patience = {},
  ): Promise<Awaited<ReturnType<typeof forecastAbandoned>> | undefined> {
    const { session } = this;
    return session.isConnected
      ? forecastAbandoned(session, session.forReading().with(patience), this.searchOf(state, true))
      : undefined;
  }
}
