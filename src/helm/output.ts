import { isObject } from "../common/json";
import { type Document, flattenLists, parseSource } from "../manifest/documents";
import { definitionsIn, isNamespaced } from "../manifest/kinds";
import { inNamespace } from "../manifest/normalize";
import { keyOf, type Manifest, refOf } from "../manifest/object";
import { inDocument, type References, toManifest } from "../manifest/prepare";
import { chartLabel } from "./chart";

/** One object of what Helm prints. */
export interface Rendered extends Document {
  /** The file that it came from, such as `web/templates/service.yaml`. */
  readonly template: string;
}

/** Helm's output for one template. */
export function withSource(template: string, text: string): string {
  return `---\n# Source: ${template}\n${text}\n`;
}

/** Reads what Helm printed or recorded. As in Helm, the last of two equal keys wins. */
export function parseOutput(releaseName: string, output: string): Rendered[] {
  const parts = ["manifest", ...output.split(/^---\n# Source: (.*)\n/m)];
  return parts.flatMap((text, index) => {
    if (index % 2 === 0) return [];
    const template = parts[index - 1] ?? "";
    return parseSource({ name: `${chartLabel(releaseName)}: ${template}`, text, allowsDuplicateKeys: true })
      .flatMap(flattenLists)
      .filter(({ value }) => !isObject(value) || Object.keys(value).length > 0)
      .map((document) => ({ ...document, template }));
  });
}

/** Checks each object's identity, and gives it the release's namespace if it needs one. */
export function toManifests<T extends Document>(
  documents: readonly T[],
  namespace: string,
  references?: References,
): (T & Manifest)[] {
  const manifests = documents.map((each) => ({ ...each, ...inDocument(each, () => toManifest(each, references)) }));
  const definitions = definitionsIn(manifests.map(({ object }) => object));
  return manifests.map((manifest) => {
    const { object } = manifest;
    const isClusterScoped = isNamespaced(object, definitions) === false;
    const home = isClusterScoped ? undefined : (object.metadata.namespace ?? namespace);
    return { ...manifest, object: inNamespace(object, home) };
  });
}

/** Helm writes an object that a chart gives twice two times, so the last stays. */
export function lastOfEach<T extends Manifest>(manifests: readonly T[]): T[] {
  return [...new Map(manifests.map((manifest) => [keyOf(refOf(manifest.object)), manifest])).values()];
}
