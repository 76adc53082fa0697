import { locateAll, READY, type Run, type Target, type Verdict, waitUntil } from "../../engine";
import type { KubeClient, LiveObject } from "../../kube/client";
import { backoffMs, pause } from "../../kube/requester";
import { toJson } from "../../common/json";
import { findValues } from "../../manifest/jsonpath";
import { describe, type KubeObject, type ObjectRef } from "../../manifest/object";
import { ManifestsError } from "../../common/problem";
import { holdsUnknown, UNKNOWN, type Unknown } from "../protocol/values";
import { type ValueMap, Values } from "../references";
import type { Call, Proposal, Resource, Stored } from "../resource";
import type { Session } from "../session";

interface StatusState {
  /** A `Query`, as JSON with placeholders. */
  readonly query: string;
  readonly values: ValueMap;
  readonly timeout: number;
  /** One of these two has the value, as the query says. */
  readonly value: string | Unknown | null;
  readonly sensitive_value: string | Unknown | null;
}

type Query = ObjectRef & { readonly path: string; readonly sensitive?: true };
type Result = Stored<StatusState | null, object>;

/** As kubectl prints it: text as it is, anything else as JSON, and several values with spaces between. */
function valueIn(live: KubeObject | undefined, path: string): string | undefined {
  const found = findValues(live, path).map((value) => (typeof value === "string" ? value : toJson(value)));
  return found.filter((text) => !["", "null", "{}", "[]"].includes(text)).join(" ") || undefined;
}

function withValue(state: StatusState, value: string | Unknown | null): StatusState {
  const { sensitive } = JSON.parse(state.query) as Query;
  return { ...state, value: sensitive ? null : value, sensitive_value: sensitive ? value : null };
}

function valueOf(state: StatusState): string | Unknown | null {
  return state.value ?? state.sensitive_value;
}

/** One `.status()` or `cluster.read()`. It is a resource of its own, so that an edit to a set does not make it unknown. */
export class StatusResource implements Resource<StatusState> {
  private readonly refreshed = new Set<string>();

  constructor(private readonly session: Session) {}

  async read(call: Call, { state }: Stored<StatusState, object>): Promise<Result> {
    if (!this.session.isConnected) return { state, private: {} };
    const value = await this.look(call, state);
    this.refreshed.add(toJson([state.query, state.values]));
    // With no value it counts as gone, so that the apply waits for one again.
    return { state: value === undefined ? null : withValue(state, value), private: {} };
  }

  async plan(call: Call, { prior, config }: Proposal<StatusState, object>): Promise<Result> {
    if (!config) return { state: null, private: {} };
    const id = toJson([config.query, config.values]);
    const isSameQuery =
      prior && this.session.isConnected && !holdsUnknown(config) && id === toJson([prior.query, prior.values]);
    // During an apply nothing is refreshed, and the cluster may have been replaced since the plan.
    const isCurrent =
      isSameQuery &&
      !this.isAboutToChange(call, config) &&
      (this.refreshed.has(id) ||
        prior.timeout !== config.timeout ||
        (await this.look(call, config).catch(() => undefined)) === valueOf(prior));
    return { state: withValue(config, isCurrent ? valueOf(prior) : UNKNOWN), private: {} };
  }

  async apply(call: Call, { prior, planned }: Proposal<StatusState, object>): Promise<Result> {
    if (!planned || typeof valueOf(planned) === "string") return { state: planned, private: {} };
    const { path, sensitive, ...ref } = this.queryOf(call, planned);
    const run = call.progress.follow("live value", {
      client: this.session.forWriting(planned.timeout * 1000, prior === null),
      report: () => undefined,
    });
    const target = await awaitKind(run, ref);
    const live = target && (await awaitValue(run, target, path));
    const value = valueIn(live, path);
    if (value !== undefined) return { state: withValue(planned, value), private: {} };
    const message = live
      ? `${path} had no value after ${planned.timeout} seconds. Check the path, and the controller that should fill it in.`
      : target
        ? `It did not exist after ${planned.timeout} seconds. Check its name and namespace, and whatever should make it.`
        : `The cluster did not serve this kind in ${ref.apiVersion} after ${planned.timeout} seconds. Check both, and that its CRD is applied.`;
    throw new ManifestsError([{ object: describe(target?.ref ?? ref), message }]);
  }

  /** Terraform plans this after the sets that it depends on. */
  private isAboutToChange(call: Call, state: StatusState): boolean {
    const { path, sensitive, ...ref } = this.queryOf(call, state);
    return this.session.planned.mayChange(ref, (object) => valueIn(object, path));
  }

  private queryOf(call: Call, { query, values }: StatusState): Query {
    const known = new Values(values);
    call.redactor.hide(() => known.labelled());
    return known.fill(query);
  }

  private async look(call: Call, state: StatusState): Promise<string | undefined> {
    const { path, sensitive, ...ref } = this.queryOf(call, state);
    const client = this.session.forReading();
    const target = await locate(client, ref);
    return valueIn(target && (await client.get(target.type, target.ref)), path);
  }
}

async function locate(client: KubeClient, ref: ObjectRef): Promise<Target | undefined> {
  return (await locateAll(client, [ref]))[0];
}

/** A controller may have yet to install the kind's CRD. */
async function awaitKind(
  { client, report }: Pick<Run, "client" | "report">,
  ref: ObjectRef,
): Promise<Target | undefined> {
  for (let attempt = 0; ; attempt++) {
    const target = await locate(client, ref);
    if (target || Date.now() >= client.patience.until) return target;
    report({ type: "waiting", object: ref, detail: "The cluster does not serve its kind yet" });
    await pause(backoffMs(attempt), client.patience.signal);
    client.discovery.forget(ref.apiVersion);
  }
}

/** The object, once the path has a value or the time is up. If it has one already, that takes no right but `get`. */
async function awaitValue(
  run: Pick<Run, "client" | "report">,
  target: Target,
  path: string,
): Promise<LiveObject | undefined> {
  const verdict = (live: LiveObject | undefined): Verdict =>
    valueIn(live, path) === undefined
      ? { state: "waiting", detail: live ? `${path} has no value yet` : "It does not exist yet" }
      : READY;
  const live = await run.client.get(target.type, target.ref);
  const [outcome] = await waitUntil(run, [{ ...target, live, verdict }]);
  return outcome?.live;
}
