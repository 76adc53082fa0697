import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { isObject, valueAt, withValueAt } from "../../src/common/json";
import { ignoring } from "../../src/kube/errors";
import { withoutServerFields } from "../../src/manifest/normalize";
import type { Sandbox } from "../support/cluster";
import { withMetadata } from "../support/objects";
import { twoSpellings } from "./spellings";
import { controlledIn, withoutControlled } from "./surroundings";

/** What is put to the test. */
export interface Tool {
  apply(object: any): Promise<unknown>;
  /** Whether its plan shows a change. A tool with no plan is not judged on it. */
  plans?(object: any): Promise<boolean>;
}

/** One object's way from one spelling to another. */
class Trial {
  constructor(
    readonly box: Sandbox,
    readonly tool: Tool,
    readonly from: any,
    readonly to: any,
  ) {}

  /** A request as another client sends it. The server knows a client by its field manager alone. */
  async send(
    manager: string,
    method: "POST" | "PUT" | "PATCH" | "DELETE",
    body: object,
    { format = "json", query = "" } = {},
  ) {
    const { client } = this.box.plane;
    const { apiVersion, metadata } = this.to;
    const { plural } = (await client.discovery.find(this.to))!;
    const collection = `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion}/namespaces/${metadata.namespace}/${plural}`;
    return client.requester.json<any>({
      method,
      path: `${collection}${method === "POST" ? "" : `/${metadata.name}`}?fieldManager=${manager}${query}`,
      headers: { "content-type": `application/${format}` },
      body: JSON.stringify(body),
    });
  }

  applyAs(manager: string, object: object) {
    return this.send(manager, "PATCH", object, { format: "apply-patch+yaml", query: "&force=true" });
  }

  async live(): Promise<any> {
    const { client } = this.box.plane;
    return client.get((await client.discovery.find(this.to))!, this.to.metadata);
  }

  /** The server refuses some edits, as it would a person's. Then the history goes on without. */
  async editByHand(from: any, to: any) {
    const live = await this.live();
    await this.send("kubectl-edit", "PUT", edited(live, from, to)).catch(ignoring(422));
  }

  async restore() {
    await this.send("velero", "PATCH", { metadata: { finalizers: null } }, { format: "merge-patch+json" });
    const backup = withoutServerFields(await this.live());
    await this.send("velero", "DELETE", {});
    await this.send("velero-server", "POST", backup);
  }
}

/** A live object after the changes between two spellings were typed into it. What was injected stays. */
function edited(live: any, from: any, to: any): any {
  if (isDeepStrictEqual(from, to)) return live;
  if (Array.isArray(live) && live.some(({ name }) => name === "main"))
    return live.map((item) => (item.name === "main" ? edited(item, from[0], to[0]) : item));
  const isMetadata = isObject(live) && Object.keys(live).some((key) => key.includes("/") || key === "injected");
  if (!isObject(live) || !(isObject(to) || (to === undefined && isMetadata))) return to;
  const keys = Object.keys({ ...from, ...to });
  return { ...live, ...Object.fromEntries(keys.map((key) => [key, edited(live[key], from?.[key], to?.[key])])) };
}

/** Each leaves the object as `from` spells it, or close to that, and `to` is applied next. */
const HISTORIES: Record<string, (trial: Trial) => Promise<unknown>> = {
  edit: (trial) => trial.tool.apply(trial.from),
  "hand edit": async (trial) => {
    await trial.tool.apply(trial.to);
    await trial.editByHand(trial.to, trial.from);
  },
  "hotfix, then committed": async (trial) => {
    await trial.tool.apply(trial.from);
    await trial.editByHand(trial.from, trial.to);
  },
  "hotfix, committed and reverted": async (trial) => {
    await trial.tool.apply(trial.to);
    await trial.editByHand(trial.to, trial.from);
    await trial.tool.apply(trial.from).catch(() => undefined);
  },
  "hand edit with managedFields cleared": async (trial) => {
    await trial.tool.apply(trial.to);
    await trial.send("kubectl-patch", "PATCH", { metadata: { managedFields: [{}] } }, { format: "merge-patch+json" });
    await trial.editByHand(trial.to, trial.from);
  },
  restore: async (trial) => {
    await trial.tool.apply(trial.from);
    await trial.restore();
  },
  "adoption from kubectl": (trial) => trial.box.kubectl("apply -f -", trial.from),
  "adoption from Helm": (trial) => {
    const annotations = { ...trial.from.metadata.annotations, "meta.helm.sh/release-name": "old" };
    return trial.send("helm", "POST", withMetadata(trial.from, { annotations }));
  },
  "adoption from a provider": (trial) => trial.applyAs("Terraform", trial.from),
};

const drawn = fc.record({
  spellings: twoSpellings,
  history: fc.constantFrom(...Object.keys(HISTORIES)),
  webhook: fc.constantFrom(undefined, undefined, "always", "on-create"),
  isControlled: fc.boolean(),
});

export type Case = typeof drawn extends fc.Arbitrary<infer T> ? T : never;

export const drawCases = (settings: { seed: number; numRuns: number }) =>
  fc.sample(drawn, { ...settings, unbiased: true });

const BOOKKEEPING =
  /^(cdktf-manifests\/|applyset\.kubernetes\.io\/|kubectl\.kubernetes\.io\/last-applied|deprecated\.daemonset)/;

function allocationsOf({ kind, spec }: any): Record<string, unknown> {
  if (kind !== "Service") return {};
  const ports = spec.ports.map(({ name, nodePort }: any) => [`port ${name}`, nodePort]);
  return { address: spec.clusterIP, health: spec.healthCheckNodePort, ...Object.fromEntries(ports) };
}

/** What must be the same in two objects from one manifest. Of what is allocated, only that it is there. */
function comparable(live: any) {
  const object: any = withoutControlled(withoutServerFields(live));
  for (const map of ["labels", "annotations"])
    object.metadata[map] = Object.entries(object.metadata[map] ?? {})
      .filter(([key]) => !BOOKKEEPING.test(key))
      .sort();
  const masked = (key: string, value: unknown) =>
    /^(clusterIPs?|nodePort|healthCheckNodePort)$/.test(key) ? "allocated" : value;
  // A set has no order.
  const sorted = withValueAt(object, ["spec", "tags"], object.spec?.tags?.toSorted());
  return JSON.parse(JSON.stringify(sorted, masked));
}

export interface Fault {
  readonly fault: string;
  readonly expected?: unknown;
  readonly actual?: unknown;
}

/** Plays one history, and says what is wrong at its end. The oracle is the server's own answer to a create. */
export async function faultOf(
  box: Sandbox,
  tool: Tool,
  name: string,
  { spellings, history, webhook, isControlled }: Case,
): Promise<Fault | undefined> {
  const [from, to] = [spellings.from, spellings.to].map((object) =>
    withMetadata(object, {
      name,
      namespace: box.namespace,
      ...(webhook && { labels: { ...object.metadata.labels, inject: webhook } }),
    }),
  );
  const trial = new Trial(box, tool, from, to);
  const expected = comparable(await trial.send("oracle", "POST", to, { query: "&dryRun=All" }));
  await HISTORIES[history](trial);
  // Once managedFields are cleared, the server no longer records who writes what.
  const controlled = isControlled && !history.includes("cleared") ? controlledIn(to) : [];
  const additions = controlled.reduce((patch, path) => withValueAt(patch, path, "by a controller"), {});
  await trial.send("some-operator", "PATCH", additions, { format: "merge-patch+json" });

  const before = await trial.live();
  try {
    if ((await tool.plans?.(to)) === false && !isDeepStrictEqual(comparable(before), expected))
      return { fault: "the plan was empty", expected, actual: comparable(before) };
    await tool.apply(to);
  } catch (error) {
    return { fault: "refused", actual: String(error) };
  }
  const after = await trial.live();
  if (!isDeepStrictEqual(comparable(after), expected))
    return { fault: "differs from a fresh create", expected, actual: comparable(after) };
  if (after.metadata.uid !== before.metadata.uid) return { fault: "recreated" };
  if (after.metadata.generation > before.metadata.generation + 1) return { fault: "changed twice" };
  if (controlled.some((path) => valueAt(after, path) === undefined)) return { fault: "lost a controller's field" };
  const [had, has] = [before, after].map(allocationsOf);
  if (Object.keys(had).some((key) => had[key] && has[key] && had[key] !== has[key]))
    return { fault: "lost an allocation", expected: had, actual: has };
  return (await tool.plans?.(to)) ? { fault: "the next plan is not empty", actual: after } : undefined;
}
