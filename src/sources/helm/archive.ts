import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { Parser } from "tar/parse";
import { toJson } from "../../common/json";
import { ManifestsError } from "../../common/problem";
import { sha256Of } from "../../common/sha256";
import { chartLabel } from "../../helm/chart";
import { requireHelm } from "../../helm/program";
import { parseSource } from "../../manifest/documents";
import type { HelmSource } from "../options";
import { outputOf } from "../program";

/** A chart's files and those of its subcharts, by their paths within it. */
export type ChartFiles = ReadonlyMap<string, Buffer>;

export interface Archive {
  readonly file: string;
  readonly bytes: Buffer;
  readonly files: ChartFiles;
  /** Stands for the files. The bytes would not do: Helm writes the time into them. */
  readonly digest: string;
}

/** Runs Helm with no cluster. A Helm that is missing or too old is named before any other fault. */
export function helm({ releaseName }: HelmSource, args: readonly string[], input?: string): string {
  const where = chartLabel(releaseName);
  let output: Buffer | undefined;
  try {
    output = outputOf(where, "helm", args, input);
  } finally {
    if (!output) requireHelm(where);
  }
  return String(output);
}

/** Fetches or packs a chart into an empty folder. Helm follows links, heeds .helmignore and checks the subcharts. */
export function fetchArchive(source: HelmSource, folder: string): Archive {
  const { chart, repository, version } = source;
  const isLocal = !repository && (existsSync(chart) || path.isAbsolute(chart) || chart.startsWith("."));
  if (isLocal && !existsSync(chart)) {
    const message = `There is no chart at ${chart}. Correct the path; a relative one starts at ${process.cwd()}.`;
    throw new ManifestsError([{ where: chartLabel(source.releaseName), message }]);
  }
  const isPacked = isLocal && statSync(chart).isFile();
  if (!isPacked) {
    const args = isLocal ? ["package", "--", chart] : ["pull", ...locationOf(chart, repository, version)];
    helm(source, args.toSpliced(1, 0, `--destination=${folder}`));
  }
  const file = isPacked ? path.resolve(chart) : path.join(folder, readdirSync(folder)[0] ?? "");
  const bytes = readFileSync(file);
  const files = new Map(filesIn(bytes).sort(([left], [right]) => (left < right ? -1 : 1)));
  const digests = [...files].map(([name, content]) => [name, sha256Of(canonical(name, content))]);
  return { file, bytes, files, digest: sha256Of(toJson(digests)) };
}

function locationOf(chart: string, repository: string | undefined, version: string | undefined): string[] {
  const flags = version ? [`--version=${version}`] : [];
  // Helm takes a registry only as a part of the chart's name.
  if (repository?.startsWith("oci://")) return [...flags, "--", `${repository.replace(/\/+$/, "")}/${chart}`];
  return [...flags, ...(repository ? [`--repo=${repository}`] : []), "--", chart];
}

/** What is not an archive has no files, and Helm says so when it renders. */
function filesIn(archive: Buffer): [string, Buffer][] {
  const files: [string, Buffer][] = [];
  const parser = new Parser({
    onReadEntry: (entry) => {
      const chunks: Buffer[] = [];
      const name = path.posix.normalize(entry.path.replaceAll("\\", "/").replace(/^[^/]*\/+/, ""));
      const isWanted = entry.type === "File" && !name.startsWith("../");
      entry.on("end", () => isWanted && files.push([name, Buffer.concat(chunks)]));
      entry.on("data", (chunk: Buffer) => chunks.push(chunk));
    },
  });
  parser.on("error", () => undefined).end(archive);
  return files.flatMap(([name, content]) =>
    /(^|\/)charts\/[^/]+\.tgz$/.test(name)
      ? filesIn(content).map(([inner, text]): [string, Buffer] => [`${name.replace(/\.tgz$/, "")}/${inner}`, text])
      : [[name, content]],
  );
}

/** Helm writes these two anew, and each version of it in its own way. A lock also holds the time it was made at. */
function canonical(name: string, content: Buffer): string | Buffer {
  if (/(^|\/)(Chart|requirements)\.lock$/.test(name)) return "";
  if (!/^(charts\/[^/]+\/)*Chart\.yaml$/.test(name)) return content;
  return toJson(parseSource({ name, text: content.toString(), allowsDuplicateKeys: true })[0]?.value);
}

/** Writes files as a chart's folder. */
export function unpack(files: Iterable<readonly [string, Buffer | string]>, folder: string): string {
  for (const [name, content] of files) {
    // What it names has been left out once already, and Helm would go on to ignore what it kept in an archive.
    if (name === ".helmignore") continue;
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), content);
  }
  return folder;
}
