import { execFile } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { devNull } from "node:os";
import path from "node:path";
import { type Json, type JsonObject, toJson, toYamlSafeJson } from "../common/json";
import { ManifestsError } from "../common/problem";
import type { KubeClient } from "../kube/client";
import { LIMITS } from "../manifest/limits";
import type { KubeObject } from "../manifest/object";
import { chartLabel, mergeValues, type PackedChart, type ReleaseId } from "./chart";
import { ClusterView, type Seen } from "./cluster-view";
import { kindsMissedIn } from "./coming-kinds";
import { offlineEnvironment, reasonIn, requireHelm, scratchFolder } from "./program";
import { encodeRecord, recordSelector, type Release } from "./record";
import { type Relay, startRelay } from "./relay";

export interface RenderRequest {
  readonly id: ReleaseId;
  readonly chart: PackedChart;
  /** The revision to upgrade from. Without one, this is an install. */
  readonly after?: number;
  /** What is written before the chart's objects are, and so is there for the chart to find. */
  readonly earlier: readonly KubeObject[];
  /** Helm looks for each of the chart's objects in turn. These need no request. */
  readonly seen: readonly Seen[];
  /** Whether some values are made up, and need not fit the chart's schema. */
  readonly isTrial?: boolean;
}

/** The chart cannot be rendered with these values on this cluster, as it is now. */
export class RenderError extends ManifestsError {}

/** What `helm install` or `helm upgrade` would record, by a dry run against the cluster. It writes nothing. */
export async function render(client: KubeClient, request: RenderRequest): Promise<Release> {
  const { id, chart, earlier, seen } = request;
  const where = chartLabel(id.name);
  const values = mergeValues(chart.values);
  const archive = chart.archive();
  const view = new ClusterView(client, earlier, seen);
  const isHistory = (url: string): boolean =>
    new URLSearchParams(url.split("?")[1]).get("labelSelector") === recordSelector(id);
  const relay = await startRelay((url) => (isHistory(url) ? historyFor(request) : view.answer(url)));
  const folder = scratchFolder();
  try {
    writeFileSync(path.join(folder, "chart.tgz"), archive);
    writeFileSync(path.join(folder, "ca.pem"), relay.certificate);
    for (;;) {
      const { stdout, stderr } = await dryRun(request, folder, relay, toYamlSafeJson(values), client.patience.signal);
      client.patience.signal?.throwIfAborted();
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
