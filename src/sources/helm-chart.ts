import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { type Document, parseSource } from "../manifest/documents";
import { toJson } from "../common/json";
import type { Markers } from "./helm-markers";
import type { HelmSource } from "./options";
import { notInstalled, outputOf } from "./program";

export type Render = (markers: Markers) => Document[];

export function nameOf({ releaseName }: HelmSource): string {
  return `helm ${releaseName}`;
}

function helm(source: HelmSource, args: readonly string[], input?: string): string {
  const output = outputOf(nameOf(source), "helm", args, input);
  if (!output) throw notInstalled(nameOf(source), "helm");
  return output.toString();
}

/** Lets some work render a chart many times. One that is not on disk is fetched once, so each time it is the same. */
export function withChart<T>(source: HelmSource, namespace: string, work: (render: Render) => T): T {
  const { chart, repository, version } = source;
  const workOn = (location: string): T => work((markers) => render(source, location, namespace, markers));
  if (!repository && (existsSync(chart) || path.isAbsolute(chart) || chart.startsWith("."))) return workOn(chart);
  const folder = mkdtempSync(path.join(tmpdir(), "cdktf-manifests-chart-"));
  try {
    const flags = Object.entries({ repo: repository, version, destination: folder }).flatMap(([flag, value]) =>
      value ? [`--${flag}=${value}`] : [],
    );
    helm(source, ["pull", ...flags, "--", chart]);
    return workOn(path.join(folder, readdirSync(folder)[0] ?? ""));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function render(source: HelmSource, location: string, namespace: string, markers: Markers): Document[] {
  const values = toJson(markers.insertInValues(source.values ?? {}));
  const flags = ["--include-crds", "--skip-tests", `--namespace=${String(markers.insert(namespace))}`, "--values=-"];
  if (markers.isProbe) flags.push("--skip-schema-validation");
  const output = helm(source, ["template", ...flags, "--", source.releaseName, location], values);
  const [, ...parts] = output.split(/^---\n# Source: (.*)\n/m);
  const templates = parts.flatMap((text, index) =>
    index % 2 ? [{ name: `${nameOf(source)}: ${parts[index - 1]}`, text }] : [],
  );
  return templates.flatMap((template) => parseSource(template)).map((document) => markers.restore(document));
}
