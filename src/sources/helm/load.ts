import { existsSync, rmSync } from "node:fs";
import { childOf, isObject, type Json, listAt, toJson } from "../../common/json";
import { ManifestsError, type Problem } from "../../common/problem";
import {
  chartLabel,
  isChecksum,
  mergeValues,
  type PackedChart,
  type ReleaseId,
  UNKNOWN_TEXT,
  UNKNOWN_VALUE,
} from "../../helm/chart";
import type { Edit } from "../../helm/edits";
import { isHook, isLeftToHelm } from "../../helm/hooks";
import { lastOfEach, type Rendered, toManifests } from "../../helm/output";
import { scratchFolder } from "../../helm/program";
import { parseSource } from "../../manifest/documents";
import { readFile } from "../../manifest/files";
import { MASK, masked } from "../../manifest/normalize";
import { isSecret, keyOf, type KubeObject, type Manifest, refOf } from "../../manifest/object";
import { copyObject, encoded, inDocument, substituted } from "../../manifest/prepare";
import type { References, Transform } from "../../manifest/read";
import type { Variables, VariableValue } from "../../manifest/variables";
import type { HelmSource } from "../options";
import { type Archive, fetchArchive } from "./archive";
import { IN_CRDS_FOLDER, isIdentified, Previewer } from "./preview";
import { recordEdit } from "./record-edit";
import { holdsReference } from "./stand-ins";

export interface ChartContext {
  readonly namespace: string;
  readonly references: References | undefined;
  readonly variables: Variables;
  readonly transform: Transform | undefined;
}

/** A chart as synth leaves it. Its references are placeholders. */
export interface LoadedChart {
  readonly id: ReleaseId;
  /** Its name and version, such as `web-1.2.0`. */
  readonly nameAndVersion: string;
  readonly packed: PackedChart;
  /** What is in `crds/`. These are no templates, so they are final. */
  readonly crds: readonly Manifest[];
  /** By the key of one of those, the subchart that it is from, where a reference may turn that off. */
  readonly subcharts: Readonly<Record<string, string>>;
  readonly preview: readonly Manifest[];
  readonly hooks: readonly Manifest[];
  /** Whether the cluster will get just what the preview has. */
  readonly isExact: boolean;
  readonly warnings: readonly Problem[];
}

/** Fetches a chart, and previews it. */
export function loadChart(source: HelmSource, context: ChartContext): LoadedChart {
  const { values, ...needed } = source;
  if (holdsReference(needed, context.references)) {
    const message = "Only its values may hold a Terraform reference, since synth fetches the chart. Give a literal.";
    throw new ManifestsError([{ where: chartLabel(source.releaseName), message }]);
  }
  const folder = scratchFolder();
  try {
    return previewed(source, fetchArchive(source, folder), folder, context);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function previewed(source: HelmSource, archive: Archive, folder: string, context: ChartContext): LoadedChart {
  const { references, variables, transform } = context;
  const fileValues = (source.valuesFiles ?? []).map(readValues);
  const values = [...fileValues, source.values ?? {}].map((layer) =>
    inDocument({ locate: () => `${chartLabel(source.releaseName)}: values` }, () => encoded(layer, references)),
  );
  const previewer = new Previewer({ source, archive, fileValues, folder, namespace: context.namespace, references });
  const { documents, warning } = previewer.preview();

  const edits: Edit[] = [];
  const edited = (all: readonly Rendered[]): Rendered[] =>
    all.flatMap((each) => {
      const document = { ...each, ...substituted(each, variables, references) };
      if (!transform) return [document];
      const { results, edit } = inDocument(document, () => recordEdit(document, transform, references));
      if (!IN_CRDS_FOLDER.test(document.template)) edits.push(edit);
      return results;
    });
  const namespace = String(encoded(context.namespace, references));
  const own = edited(documents.filter(({ value }) => !isLeftToHelm(value)));
  const manifests = toManifests(
    own.filter((each) => isHook(each.value) || isIdentified(each)),
    namespace,
    references,
  );
  // An upgrade may give other objects, and the function has to see those too.
  if (transform && previewer.asksHistory) edited(previewer.preview(["--is-upgrade"]).documents);

  const hasSecret = manifests.some(({ object }) => isSecret(object));
  const templated = manifests
    .filter(({ template }) => !IN_CRDS_FOLDER.test(template))
    .map(({ object, locate }) => ({ object: disguised(object, hasSecret), locate, isTentative: !previewer.isExact }));
  const texts = [...archive.files.values(), toJson([values, documents.map(({ value }) => value)])];
  const used = variables.mentionedIn(texts).map(([name, value]) => [name, references?.encode(value) ?? value]);
  const crds = lastOfEach(manifests.filter(({ template }) => IN_CRDS_FOLDER.test(template)));
  const text = String(archive.files.get("Chart.yaml"));
  const metadata = parseSource({ name: "Chart.yaml", text, allowsDuplicateKeys: true })[0]?.value;
  return {
    id: { name: source.releaseName, namespace },
    nameAndVersion: ["name", "version"].map((field) => String(childOf(metadata, field))).join("-"),
    packed: {
      digest: archive.digest,
      archive: () => archive.bytes,
      values,
      variables: used.length > 0 ? (Object.fromEntries(used) as Record<string, VariableValue>) : undefined,
      edits: transform && edits,
    },
    crds,
    subcharts: holdsReference(source.values, references) ? subchartsOf(crds, metadata) : {},
    preview: lastOfEach(templated.filter(({ object }) => !isHook(object))),
    hooks: templated.filter(({ object }) => isHook(object)),
    isExact: previewer.isExact && !warning,
    warnings: warning ? [warning] : [],
  };
}

function subchartsOf(crds: readonly (Rendered & Manifest)[], metadata: Json | undefined): Record<string, string> {
  const declared = listAt(metadata, ["dependencies"]).map((each) => childOf(each, "alias") ?? childOf(each, "name"));
  const entries = crds.map(({ object, template }) => [
    keyOf(refOf(object)),
    /^[^/]+\/charts\/([^/]+)/.exec(template)?.[1],
  ]);
  return Object.fromEntries(entries.filter(([, name]) => declared.includes(name))) as Record<string, string>;
}

function readValues(file: string): Json {
  const refuse = (message: string): never => {
    throw new ManifestsError([{ where: file, message }]);
  };
  if (!existsSync(file)) refuse(`There is no such values file. A relative path starts at ${process.cwd()}.`);
  const documents = parseSource({ ...readFile(file), allowsDuplicateKeys: true }).map(({ value }) => value);
  if (!documents.every(isObject)) refuse("A values file must be a map of names to values.");
  return mergeValues(documents);
}

/** A preview goes into the state. So it has no Secret's values, and no checksum by which one could be guessed. */
function disguised(object: KubeObject, hasSecret: boolean): KubeObject {
  const hidden = isSecret(object) ? MASK : UNKNOWN_TEXT;
  return copyObject(masked(object), (item, path, isKey) => {
    if (typeof item !== "string" || isKey) return undefined;
    const isUnknown = item === hidden || item.includes(UNKNOWN_TEXT) || (hasSecret && isChecksum(path, item));
    return isUnknown ? UNKNOWN_VALUE : undefined;
  }) as KubeObject;
}
