import { locateAll } from "../engine/plan/removals";
import type { Target } from "../engine/read/scopes";
import { READY, type Verdict, waitUntil } from "../engine/wait/wait";
import type { KubeClient, LiveObject } from "../kube/client";
import { toJson } from "../common/json";
import { findValues } from "../manifest/jsonpath";
import { describe, type ObjectRef } from "../manifest/object";
import { ManifestsError } from "../common/problem";
import type { Schema } from "./protocol/schema";
import { holdsUnknown, UNKNOWN, type Unknown } from "./protocol/values";
import { type ValueMap, Values } from "./references";
import type { Call, Proposal, Resource, Stored } from "./resource";
import type { Session } from "./session";

interface StatusState {
  /** A `Query`, as JSON with placeholders. */
  readonly query: string;
  readonly values: ValueMap;
  readonly timeout: number;
  readonly value: string | Unknown;
}

type Query = ObjectRef & { readonly path: string };
type Result = Stored<StatusState | null, object>;

const SCHEMA: Schema = {
  version: 1,
  attributes: {
    query: { type: "string", use: "required", description: "The object and the path, as JSON with placeholders." },
    values: { type: "map", use: "optional", description: "The placeholders' values, each as JSON." },
    timeout: { type: "number", use: "required", description: "How many seconds to wait for a value." },
    value: { type: "string", use: "computed", description: "The live value." },
  },
};

/** As kubectl prints it: text as it is, anything else as JSON, and several values with spaces between. */
function valueIn(live: LiveObject | undefined, path: string): string | undefined {
  const found = findValues(live, path).map((value) => (typeof value === "string" ? value : toJson(value)));
  return found.filter((text) => !["", "null", "{}", "[]"].includes(text)).join(" ") || undefined;
}

/** One `.status()`. It is a resource of its own, so that an edit to the set does not make it unknown. */
export class StatusResource implements Resource<StatusState> {
  readonly schema = SCHEMA;
  private readonly refreshed = new Set<string>();

  constructor(private readonly session: Session) {}

  async read(call: Call, { state }: Stored<StatusState, object>): Promise<Result> {
    if (!this.session.isConnected) return { state, private: {} };
    const value = await this.look(call, state);
    this.refreshed.add(toJson([state.query, state.values]));
    // With no value it counts as gone, so that the apply waits for one again.
    return { state: value === undefined ? null : { ...state, value }, private: {} };
  }

  async plan(call: Call, { prior, config }: Proposal<StatusState, object>): Promise<Result> {
    if (!config) return { state: null, private: {} };
    const id = toJson([config.query, config.values]);
    const isSameQuery =
      prior && this.session.isConnected && !holdsUnknown(config) && id === toJson([prior.query, prior.values]);
    // During an apply nothing is refreshed, and the cluster may have been replaced since the plan.
    const isCurrent =
      isSameQuery &&
      (this.refreshed.has(id) ||
        prior.timeout !== config.timeout ||
        (await this.look(call, config).catch(() => undefined)) === prior.value);
    return { state: { ...config, value: isCurrent ? prior.value : UNKNOWN }, private: {} };
  }

  async apply(call: Call, { planned }: Proposal<StatusState, object>): Promise<Result> {
    if (!planned || typeof planned.value === "string") return { state: planned, private: {} };
    const { path, ...ref } = this.queryOf(call, planned);
    const client = this.session.forWriting(planned.timeout * 1000, false);
    const target = await locate(client, ref);
    const verdict = (live: LiveObject | undefined): Verdict =>
      valueIn(live, path) === undefined ? { state: "waiting" } : READY;
    const [outcome] = target ? await waitUntil({ client, report: () => undefined }, [{ ...target, verdict }]) : [];
    const value = valueIn(outcome?.live, path);
    if (value !== undefined) return { state: { ...planned, value }, private: {} };
    const cause = outcome?.live ? `${path} had no value` : "It did not exist";
    throw new ManifestsError([
      {
        object: describe(ref),
        message: `${cause} after ${planned.timeout} seconds. Check the path, and the controller that should fill it in.`,
      },
    ]);
  }

  private queryOf(call: Call, { query, values }: StatusState): Query {
    const known = new Values(values);
    call.redactor.hide(() => known.labelled());
    return known.fill(query);
  }

  private async look(call: Call, state: StatusState): Promise<string | undefined> {
    const { path, ...ref } = this.queryOf(call, state);
    const client = this.session.forReading();
    const target = await locate(client, ref);
    return valueIn(target && (await client.get(target.type, target.ref)), path);
  }
}

async function locate(client: KubeClient, ref: ObjectRef): Promise<Target | undefined> {
  return (await locateAll(client, [ref]))[0];
}
