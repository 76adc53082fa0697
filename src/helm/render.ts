import { execFile } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { availableParallelism, devNull } from "node:os";
import path from "node:path";
import pLimit from "p-limit";
import { type Json, type JsonObject, toJson, toYamlSafeJson } from "../common/json";
import { ManifestsError } from "../common/problem";
import { LIMITS } from "../manifest/limits";
import type { KubeObject } from "../manifest/object";
import { chartLabel, mergeValues, type PackedChart, type ReleaseId } from "./chart";
import { ClusterView, type LiveCluster } from "./cluster-view";
import { kindsMissedIn } from "./coming-kinds";
import { offlineEnvironment, reasonIn, requireHelm, scratchFolder } from "./program";
import { encodeRecord, recordSelector, type Release } from "./record";
import { type Relay, startRelay } from "./relay";

/** What a chart finds when it is rendered. */
export interface Surroundings {
  readonly cluster: LiveCluster;
  /** What is written before the chart's objects are. It is known once the charts before this one are rendered. */
  readonly earlier: Promise<readonly KubeObject[]>;
  /** The same by those charts' previews. */
  readonly likelyEarlier: readonly KubeObject[];
}

export interface RenderRequest {
  readonly id: ReleaseId;
  readonly chart: PackedChart;
  /** The revision to upgrade from. Without one, this is an install. */
  readonly after?: number;
  readonly surroundings: Surroundings;
  /** Whether some values are made up, and need not fit the chart's schema. */
  readonly isTrial?: boolean;
}

/** The chart cannot be rendered with these values on this cluster, as it is now. */
export class RenderError extends ManifestsError {}

/** Helm spends some of its time waiting for the cluster. */
const inTurn = pLimit(availableParallelism() + 1);

/**
 * What `helm install` or `helm upgrade` would record, by a dry run against the cluster. It writes nothing. It does not
 * wait for the charts before it, and starts again in the rare case that their previews misled it.
 */
export async function render(request: RenderRequest): Promise<Release> {
  const { cluster, earlier, likelyEarlier } = request.surroundings;
  cluster.readAhead();
  const likely = new ClusterView(cluster, likelyEarlier);
  const first = inTurn(renderIn, likely, request);
  await Promise.allSettled([first]);
  return (await likely.holdsAfter(await earlier))
    ? first
    : inTurn(renderIn, new ClusterView(cluster, await earlier), request);
}

async function renderIn(view: ClusterView, request: RenderRequest): Promise<Release> {
  const { id, chart, surroundings } = request;
  const { signal } = surroundings.cluster.client.patience;
  const where = chartLabel(id.name);
  const values = mergeValues(chart.values);
  const archive = chart.archive();
  const isHistory = (url: string): boolean =>
    new URLSearchParams(url.split("?")[1]).get("labelSelector") === recordSelector(id);
  const relay = await startRelay((url) => (isHistory(url) ? historyFor(request) : view.answer(url)));
  const folder = scratchFolder();
  try {
    writeFileSync(path.join(folder, "chart.tgz"), archive);
    writeFileSync(path.join(folder, "ca.pem"), relay.certificate);
    for (;;) {
      const { stdout, stderr } = await dryRun(request, folder, relay, toYamlSafeJson(values), signal);
      signal?.throwIfAborted();
      if (stdout !== undefined)
        return { ...(JSON.parse(stdout) as Release), config: JSON.parse(toJson(values)) as JsonObject };
      if (relay.failure) throw relay.failure;
      // Whether a kind is yet to come is for the engine to judge, which knows the rest of the set.
      if (view.expect(kindsMissedIn(stderr))) continue;
      requireHelm(where);
      throw new RenderError([{ where, message: `Helm cannot render the chart: ${reasonIn(stderr, values)}` }]);
    }
  } finally {
    relay.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

/**
 * All that Helm needs of the past is the number of the last revision. The real records are large, and Helm would refuse
 * to follow one that a killed run left pending.
 */
async function historyFor({ id: { name, namespace }, after }: RenderRequest): Promise<Json> {
  const last = { name, namespace, version: after ?? 0, info: { status: "deployed" }, chart: { metadata: {} } };
  return { apiVersion: "v1", kind: "SecretList", items: after === undefined ? [] : [await encodeRecord(last, {})] };
}

/** Values go through standard input and the token through the environment, since anyone can see a process's arguments. */
function dryRun(
  { id, after, isTrial }: RenderRequest,
  folder: string,
  relay: Relay,
  values: string,
  signal: AbortSignal | undefined,
): Promise<{ stdout?: string; stderr: string }> {
  const args = [
    ...(after === undefined ? ["install"] : ["upgrade", "--reset-values"]),
    ...["--dry-run=server", "--take-ownership", "--disable-openapi-validation", "--output=json", "--values=-"],
    ...(isTrial ? ["--skip-schema-validation"] : []),
    ...[`--namespace=${id.namespace}`, "--", id.name, path.join(folder, "chart.tgz")],
  ];
  const env = {
    ...offlineEnvironment(),
    HELM_KUBEAPISERVER: relay.host,
    HELM_KUBECAFILE: path.join(folder, "ca.pem"),
    HELM_KUBETOKEN: relay.token,
    // Helm would hold itself to five requests a second, and write a file for each API version.
    HELM_QPS: "10000",
    HELM_BURST_LIMIT: "10000",
    KUBECACHEDIR: devNull,
  };
  return new Promise((resolve) => {
    const options = { env, signal, killSignal: "SIGKILL", maxBuffer: 4 * LIMITS.sourceBytes } as const;
    const child = execFile("helm", args, options, (error, stdout, stderr) =>
      resolve(error ? { stderr: stderr || `It ended with ${error.signal ?? error.code}.` } : { stdout, stderr }),
    );
    child.stdin?.on("error", () => undefined).end(values);
  });
}
