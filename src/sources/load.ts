import { type Document, parseSource } from "../manifest/documents";
import { releaseAsManifest } from "../helm/chart";
import { keyOf, type Manifest, refOf } from "../manifest/object";
import { readManifests, type ReadResult, type References } from "../manifest/read";
import type { VariableValue } from "../manifest/variables";
import { loadChart, type LoadedChart } from "./helm/load";
import { renderKustomization } from "./kustomize";
import type { SourceOptions } from "./options";
import { fetchUrl } from "./url";

export interface LoadContext {
  /** The cluster's. */
  readonly namespace: string;
  readonly references?: References;
  readonly leaveUnknownScopes?: boolean;
  /** Sources that no option stands for, such as standard input. */
  readonly more?: readonly (() => Document[])[];
}

export interface LoadedSet extends ReadResult {
  /** Their CRDs and previews are among the manifests. */
  readonly charts: readonly LoadedChart[];
  /** The Namespace that `createNamespace` added to the manifests, if it did. */
  readonly sharedNamespace?: Manifest;
}

/** A set's releases in the form of objects, for selectors and for telling which set declares what. */
export function releasesIn({ charts }: LoadedSet): Manifest[] {
  return charts.map(({ id }) => releaseAsManifest(id));
}

/** Reads, fetches and renders all the sources of a set. It reports all problems and throws none. */
export function loadSet(options: SourceOptions, context: LoadContext): LoadedSet {
  const { yaml = [], urls = [], kustomize = [], helm = [], namespace = context.namespace } = options;
  const { references, leaveUnknownScopes, more = [] } = context;
  const charts: LoadedChart[] = [];

  const texts =
    typeof yaml === "string"
      ? [{ name: "yaml", text: yaml }]
      : yaml.map((text, index) => ({ name: `yaml[${index}]`, text }));
  const variables = Object.entries(options.variables ?? {}).map(([name, value]) => [
    name,
    (references?.isReference(value) ? references.asText(value) : value) as VariableValue,
  ]);
  const read = readManifests({
    ...options,
    namespace,
    references,
    leaveUnknownScopes,
    variables: Object.fromEntries(variables) as Record<string, VariableValue>,
    sources: [
      ...texts.map((source) => () => parseSource(source, references?.pattern)),
      ...urls.map((source) => () => fetchUrl(source)),
      ...kustomize.map((folder) => () => renderKustomization(folder)),
      ...more,
    ],
    prepared: helm.map((source) => (given) => {
      const chart = loadChart(source, { namespace, references, variables: given, transform: options.transform });
      charts.push(chart);
      return [...chart.crds, ...chart.preview];
    }),
  });

  const name = String(references?.encode(namespace) ?? namespace);
  const isDeclared = read.manifests.some(({ object }) => keyOf(refOf(object)) === `Namespace ${name}`);
  const loaded = { ...read, charts, warnings: [...charts.flatMap(({ warnings }) => warnings), ...read.warnings] };
  if (!options.createNamespace || isDeclared) return loaded;
  const sharedNamespace = {
    object: { apiVersion: "v1", kind: "Namespace", metadata: { name } },
    locate: () => "createNamespace",
  };
  return { ...loaded, manifests: [sharedNamespace, ...read.manifests], sharedNamespace };
}
