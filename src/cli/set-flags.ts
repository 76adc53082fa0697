import { buffer } from "node:stream/consumers";
import { type Command, InvalidArgumentError } from "commander";
import type { MoreSources, SetOptions } from "../client/declare";
import { ManifestsError } from "../common/problem";
import { pickApplyOptions } from "../engine";
import { parseSource, tooLarge } from "../manifest/documents";
import { decodeSource } from "../manifest/files";
import { LIMITS } from "../manifest/limits";
import { UntypedValue } from "../manifest/variables";
import type { SourceOptions } from "../sources/options";
import { collect } from "./connection-flags";

export interface SourceFlags {
  readonly namespace?: string;
  readonly createNamespace?: boolean;
  readonly kustomize?: string[];
  readonly chart?: string;
  readonly repo?: string;
  readonly chartVersion?: string;
  readonly release?: string;
  readonly values?: string[];
  readonly skipCrds?: boolean;
  readonly var?: Record<string, UntypedValue>;
  readonly json?: boolean;
}

export type SetFlags = SourceFlags &
  Pick<
    SetOptions,
    | "wait"
    | "timeout"
    | "adopt"
    | "retain"
    | "replaceImmutable"
    | "forceDestroy"
    | "restartOnChange"
    | "rollbackOnFailure"
    | "protect"
    | "takeOver"
  >;

const STANDARD_INPUT = "standard input";

function addVariable(assignment: string, earlier: Record<string, UntypedValue> = {}): Record<string, UntypedValue> {
  const [, name, value] = /^([^=]+)(?:=(.*))?$/s.exec(assignment) ?? [];
  const given = name && (value ?? process.env[name]);
  if (!name || given === undefined)
    throw new InvalidArgumentError("Give NAME=VALUE, or the NAME of an environment variable that is set.");
  return { ...earlier, [name]: new UntypedValue(given) };
}

export function withSourceFlags(command: Command): Command {
  return command
    .argument("[files...]", "files, folders and globs, or - for standard input")
    .option("-k, --kustomize <folder>", "a kustomization to render; repeat it for more", collect)
    .option("--chart <chart>", "a Helm chart: a folder, an archive, an oci:// address, or a name in --repo")
    .option("--repo <url>", "the chart's repository")
    .option("--chart-version <version>", "the chart's version (default: the newest)")
    .option("--release <name>", "the chart's release (default: the set's name)")
    .option("--values <file>", "a file of values for the chart; repeat it for more", collect)
    .option("--skip-crds", "leave out the chart's crds/ folder")
    .option("-n, --namespace <name>", "for namespaced objects that name none")
    .option("--var <NAME[=VALUE]>", "replace ${NAME}, with the environment's value if none is given", addVariable)
    .option("--json", "print JSON");
}

export function withRemovalFlags(command: Command): Command {
  return command
    .option("--timeout <seconds>", "for the whole run (default: 600)", Number)
    .option("--retain", "release objects instead of deleting them")
    .option("--force-destroy", "also delete claims, volumes, adopted objects, and Namespaces and CRDs in use");
}

export function withSetFlags(command: Command, set = "<set>"): Command {
  return withRemovalFlags(withSourceFlags(command.argument(set, "the set's name")))
    .option("--create-namespace", "also make the namespace")
    .option("--no-wait", "do not wait for readiness")
    .option("--adopt", "take over objects that belong to no set")
    .option("--take-over <set>", "make the declared objects of another set this one's; repeat it for more", collect)
    .option("--protect", "refuse to delete or replace any of these objects, until they are applied without this")
    .option("--replace-immutable", "delete and recreate objects whose immutable fields change")
    .option("--restart-on-change", "roll workloads when their ConfigMaps or Secrets change")
    .option("--rollback-on-failure", "if the apply fails, put back what it changed and remove what it made");
}

async function* bounded(input: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  let size = 0;
  for await (const chunk of input) {
    if ((size += chunk.length) > LIMITS.sourceBytes) throw tooLarge(STANDARD_INPUT);
    yield chunk;
  }
}

function chartsFrom(flags: SourceFlags, setName: string): SourceOptions["helm"] {
  const { chart, repo: repository, chartVersion: version, release, values: valuesFiles, skipCrds } = flags;
  if (chart !== undefined)
    return [{ chart, repository, version, releaseName: release ?? setName, valuesFiles, skipCrds }];
  if (repository ?? version ?? release ?? valuesFiles ?? skipCrds)
    throw new ManifestsError(
      "--repo, --chart-version, --release, --values and --skip-crds are for a chart. Give --chart too.",
    );
  return undefined;
}

export async function sourcesFrom(
  files: readonly string[],
  flags: SourceFlags,
  setName = "release",
): Promise<{ sources: SourceOptions; moreSources: MoreSources }> {
  const { namespace, createNamespace, kustomize, var: variables } = flags;
  const input = files.includes("-") ? await buffer(bounded(process.stdin)) : undefined;
  return {
    sources: {
      files: files.filter((file) => file !== "-"),
      kustomize,
      helm: chartsFrom(flags, setName),
      namespace,
      createNamespace,
      variables,
    },
    moreSources: input ? [() => parseSource(decodeSource(STANDARD_INPUT, input))] : [],
  };
}

export async function setFrom(
  name: string,
  files: readonly string[],
  flags: SetFlags,
): Promise<{ set: SetOptions; moreSources: MoreSources }> {
  const { sources, moreSources } = await sourcesFrom(files, flags, name);
  return { set: { name, ...sources, ...pickApplyOptions(flags) }, moreSources };
}
