import { type Document, parseSource } from "../manifest/documents";
import { type FieldPath, isObject, isWithin, type Json } from "../common/json";
import { findPaths } from "../manifest/jsonpath";
import { keyOf, type KubeObject, type Manifest, refOf } from "../manifest/object";
import type { Problem } from "../common/problem";
import { readManifests, type ReadResult, type References } from "../manifest/read";
import { matches, type Selector } from "../manifest/selector";
import type { VariableValue } from "../manifest/variables";
import { renderChart } from "./helm";
import { renderKustomization } from "./kustomize";
import type { SourceOptions } from "./options";
import { fetchUrl } from "./url";

export interface LoadContext {
  /** The cluster's. */
  readonly namespace: string;
  readonly references?: References;
  readonly leaveUnknownScopes?: boolean;
  readonly ignoreFields?: readonly (Selector & { readonly paths: readonly string[] })[];
  /** Sources that no option stands for, such as standard input. */
  readonly more?: readonly (() => Document[])[];
}

export interface LoadedSet extends ReadResult {
  /** The Namespace that `createNamespace` added to the manifests, if it did. */
  readonly sharedNamespace?: Manifest;
}

/** Reads, fetches and renders all the sources of a set. It reports all problems and throws none. */
export function loadSet(options: SourceOptions, context: LoadContext): LoadedSet {
  const { yaml = [], urls = [], kustomize = [], helm = [], namespace = context.namespace } = options;
  const { references, leaveUnknownScopes, ignoreFields = [], more = [] } = context;
  const warnings: Problem[] = [];
  const isIgnored = (object: Json, path: FieldPath): boolean =>
    isObject(object) &&
    isObject(object.metadata) &&
    ignoreFields
      .filter((rule) =>
        matches(rule, {
          ...refOf(object as KubeObject),
          namespace: (object as KubeObject).metadata.namespace ?? namespace,
        }),
      )
      .flatMap(({ paths }) => paths.flatMap((each) => findPaths(object, each)))
      .some((ignored) => isWithin(path, ignored));
  const helmContext = { namespace, references, isIgnored, warn: (problem: Problem) => void warnings.push(problem) };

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
      ...helm.map((source) => () => renderChart(source, helmContext)),
      ...more,
    ],
  });

  const name = String(references?.encode(namespace) ?? namespace);
  const isDeclared = read.manifests.some(({ object }) => keyOf(refOf(object)) === `Namespace ${name}`);
  const loaded = { ...read, warnings: [...warnings, ...read.warnings] };
  if (!options.createNamespace || isDeclared) return loaded;
  const sharedNamespace = {
    object: { apiVersion: "v1", kind: "Namespace", metadata: { name } },
    locate: () => "createNamespace",
  };
  return { ...loaded, manifests: [sharedNamespace, ...read.manifests], sharedNamespace };
}
