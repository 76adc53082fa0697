import { type Document, flattenLists, parseSource } from "./documents";
import { distinct } from "./duplicates";
import { findFiles, readFile } from "./files";
import type { Json } from "../common/json";
import { definitionsIn, isNamespaced } from "./kinds";
import { LIMITS } from "./limits";
import { inNamespace } from "./normalize";
import { describe, keyOf, type Manifest, refOf } from "./object";
import { stagesOf } from "./order";
import { inDocument, type References, substituted, toManifest, type Transform, transformed } from "./prepare";
import { type Findings, type Problem, problemsOf } from "../common/problem";
import { withoutRepeatedItems } from "./repeated-items";
import { forgottenVariables, Variables, type VariableValue } from "./variables";

export type { References, Transform };

export interface ReadOptions {
  readonly files?: readonly string[];
  /** Documents from elsewhere. Each is fetched on demand, so that its failure joins the report. */
  readonly sources?: readonly (() => Document[])[];
  /** Sources that see to their own variables and transform, and may give nothing, as charts do. */
  readonly prepared?: readonly ((variables: Variables) => Manifest[])[];
  readonly objects?: readonly object[];
  readonly patches?: readonly object[];
  /** For namespaced objects that name none. */
  readonly namespace: string;
  /** Whether an object of a kind that only the cluster knows stays without a namespace if it names none. */
  readonly leaveUnknownScopes?: boolean;
  readonly variables?: Readonly<Record<string, VariableValue>>;
  readonly transform?: Transform;
  readonly references?: References;
}

export interface ReadResult extends Findings {
  readonly manifests: Manifest[];
  readonly patches: Manifest[];
}

/** Reads every source into objects with a valid, unique identity. It reports all problems and throws none. */
export function readManifests(options: ReadOptions): ReadResult {
  const reader = new Reader(options);
  const documents = [...reader.parseSources(), ...reader.takeObjects("objects", options.objects)];
  const objects = [...reader.finish(documents, options.transform), ...reader.takePrepared()];
  const patchObjects = reader.finish(reader.takeObjects("patches", options.patches));
  const { errors } = reader;

  const definitions = definitionsIn(objects.map(({ object }) => object));
  const fallback = String(options.references?.encode(options.namespace) ?? options.namespace);
  const place = (manifest: Manifest): Manifest => {
    const { object } = manifest;
    const namespaced = isNamespaced(object, definitions);
    if (namespaced === undefined && options.leaveUnknownScopes) return manifest;
    return {
      ...manifest,
      object: inNamespace(object, namespaced === false ? undefined : (object.metadata.namespace ?? fallback)),
    };
  };
  const warnings: Problem[] = [];
  const settle = (all: readonly Manifest[]): Manifest[] =>
    distinct(all.map(place), errors).map((manifest) => withoutRepeatedItems(manifest, { errors, warnings }));
  const [manifests, patches] = [settle(objects), settle(patchObjects)];

  if (errors.length + manifests.length + patches.length === 0 && !options.prepared?.length)
    errors.push({ message: "There are no objects, and applying that would delete the whole set. Check the sources." });
  // After any other error, these would only be its echo.
  if (errors.length === 0) errors.push(...reader.variables.unused(), ...wholeSetProblems(manifests, patches));
  warnings.push(...[...manifests, ...patches].flatMap(forgottenVariables));
  return { manifests, patches, errors, warnings };
}

class Reader {
  readonly errors: Problem[] = [];
  readonly variables: Variables;

  constructor(private readonly options: ReadOptions) {
    this.variables = new Variables(options.variables);
  }

  parseSources(): Document[] {
    const { files = [], sources = [] } = this.options;
    const paths = new Set(files.flatMap((entry) => this.attempt(() => findFiles(entry))));
    const all = [...[...paths].map((file) => () => parseSource(readFile(file))), ...sources];
    return all.flatMap((load) => this.attempt(load));
  }

  takePrepared(): Manifest[] {
    return (this.options.prepared ?? []).flatMap((load) => this.attempt(() => load(this.variables)));
  }

  takeObjects(option: string, objects: readonly object[] = []): Document[] {
    return objects.map((object, index) => {
      // cdk8s objects are constructs, and give their manifest through toJson.
      const toData: unknown = (object as { toJson?: unknown }).toJson;
      const value = (typeof toData === "function" ? toData.call(object) : object) as Json;
      return { value, locate: () => `${option}[${index}]` };
    });
  }

  finish(documents: readonly Document[], transform?: Transform): Manifest[] {
    const { references } = this.options;
    return documents
      .flatMap(flattenLists)
      .flatMap((each) => this.at(each, () => transformed(substituted(each, this.variables, references), transform)))
      .flatMap((each) => this.at(each, () => [toManifest(each, references)]));
  }

  private at<T>(document: Document, step: () => T[]): T[] {
    return this.attempt(() => inDocument(document, step));
  }

  private attempt<T>(step: () => T[]): T[] {
    try {
      return step();
    } catch (error) {
      this.errors.push(...problemsOf(error));
      return [];
    }
  }
}

function wholeSetProblems(manifests: readonly Manifest[], patches: readonly Manifest[]): readonly Problem[] {
  if (manifests.length > LIMITS.objectsPerSet) {
    return [
      { message: `There are ${manifests.length} objects, and the limit is ${LIMITS.objectsPerSet}. Split the set.` },
    ];
  }
  const keys = new Set(manifests.map(({ object }) => keyOf(refOf(object))));
  const problems = patches
    .filter(({ object }) => keys.has(keyOf(refOf(object))))
    .map(({ object, locate }) => ({
      where: locate(),
      object: describe(refOf(object)),
      message: "Patches are for objects that someone else made, but this set declares this one. Use transform.",
    }));
  try {
    stagesOf(manifests, "apply");
    return problems;
  } catch (error) {
    return [...problems, ...problemsOf(error)];
  }
}
