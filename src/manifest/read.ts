import { copyData, type CopyOptions } from "./copy";
import { type Document, flattenLists, parseSource } from "./documents";
import { problemAt } from "./field-error";
import { distinct } from "./duplicates";
import { findFiles, readFile } from "./files";
import { checkIdentity } from "./identity";
import { isObject, type Json, valueAt, withValueAt } from "../common/json";
import { definitionsIn, isNamespaced } from "./kinds";
import { LIMITS, mebibytes } from "./limits";
import { inNamespace, withoutServerFields } from "./normalize";
import { describe, keyOf, type KubeObject, type Manifest, refOf } from "./object";
import { stagesOf } from "./order";
import { type Findings, messageOf, type Problem, problemsOf } from "../common/problem";
import { forgottenVariables, Variables, type VariableValue } from "./variables";

/** Edits an object in place or returns another. `null` or `false` drops it. */
export type Transform = (object: KubeObject) => object | null | false | undefined | void;

/** How a host such as CDKTF embeds values that are not known yet. */
export interface References {
  /** Matches a reference inside text. */
  readonly pattern: RegExp;
  /** Whether a value that is not a string is a reference. */
  isReference(value: unknown): boolean;
  /** A reference as text that `pattern` matches. */
  asText(reference: unknown): string;
  /** The placeholder form of a string or a reference; undefined for anything else. */
  encode(value: unknown): Json | undefined;
}

export interface ReadOptions {
  readonly files?: readonly string[];
  /** Documents from elsewhere. Each is fetched on demand, so that its failure joins the report. */
  readonly sources?: readonly (() => Document[])[];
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
  const objects = reader.finish(documents, options.transform);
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
  const manifests = distinct(objects.map(place), errors);
  const patches = distinct(patchObjects.map(place), errors);

  // After any other error, these would only be its echo.
  if (errors.length === 0) errors.push(...reader.variables.unused(), ...wholeSetProblems(manifests, patches));
  return { manifests, patches, errors, warnings: [...manifests, ...patches].flatMap(forgottenVariables) };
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
      .flatMap((document) => this.at(document, () => this.transformed(this.substituted(document), transform)))
      .flatMap((document) =>
        this.at(document, () => {
          const value = withoutEmptyNamespace(copyObject(document.value, references && ((v) => references.encode(v))));
          checkIdentity(value);
          return [{ object: withoutServerFields(value), locate: document.locate }];
        }),
      );
  }

  private substituted(document: Document): Document {
    const value = copyObject(document.value, (item, path, isKey) => {
      if (typeof item === "string") return this.variables.substitute(item, document, path, isKey);
      return this.options.references?.isReference(item) ? item : undefined;
    });
    return { value, locate: document.locate };
  }

  private transformed(document: Document, transform?: Transform): Document[] {
    if (!transform || !isObject(document.value) || !isObject(document.value.metadata)) return [document];
    try {
      const result = transform(document.value as KubeObject);
      if (result === null || result === false) return [];
      return flattenLists({ value: (result ?? document.value) as Json, locate: document.locate });
    } catch (error) {
      this.errors.push({ where: document.locate(), message: `transform threw: ${messageOf(error)}` });
      return [];
    }
  }

  private at<T>(document: Document, step: () => T[]): T[] {
    try {
      return step();
    } catch (error) {
      this.errors.push(problemAt(document, error));
      return [];
    }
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

function copyObject(value: unknown, replace: CopyOptions["replace"]): Json {
  const exhausted = `The object is larger than ${mebibytes(LIMITS.objectBytes)}, which is the limit.`;
  return copyData(value, { budget: { bytes: LIMITS.objectBytes, exhausted }, replace });
}

/** Charts render `namespace: ""` or `namespace:` to mean "none". */
function withoutEmptyNamespace(value: Json): Json {
  const path = ["metadata", "namespace"];
  const namespace = valueAt(value, path);
  return namespace === "" || namespace === null ? withValueAt(value, path, undefined) : value;
}

function wholeSetProblems(manifests: readonly Manifest[], patches: readonly Manifest[]): readonly Problem[] {
  if (manifests.length + patches.length === 0) {
    return [{ message: "There are no objects, and applying that would delete the whole set. Check the sources." }];
  }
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
