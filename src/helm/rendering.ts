import { type Json, stringAt, toJson, toYamlSafeJson, valueAt, withValueAt } from "../common/json";
import { sha256Of } from "../common/sha256";
import { differingPaths } from "../manifest/differences";
import { foldStringData } from "../manifest/normalize";
import { keyOf, type KubeObject, type Manifest, refOf } from "../manifest/object";
import { inDocument, substituted } from "../manifest/prepare";
import { toYaml } from "../manifest/to-yaml";
import { Variables } from "../manifest/variables";
import { type ChartInputs, mergeValues, withReleaseMetadata } from "./chart";
import { applyEdits } from "./edits";
import { deletePoliciesOf, eventsOf, isHook, isLeftToHelm, weightOf } from "./hooks";
import { lastOfEach, parseOutput, type Rendered, toManifests, withSource } from "./output";
import type { Release } from "./record";

/** The objects of one revision. */
export interface Rendering {
  readonly members: readonly Manifest[];
  readonly hooks: readonly Manifest[];
}

const renderings = new WeakMap<Release, Rendering>();

function documentsOf({ name, manifest = "", hooks = [] }: Release): Rendered[] {
  return parseOutput(name, manifest + hooks.map((hook) => withSource(hook.path, hook.manifest)).join(""));
}

/** A new rendering is read from its record too, so that a later run finds just the same objects. */
export function renderingOf(release: Release): Rendering {
  let rendering = renderings.get(release);
  if (!rendering) {
    const documents = documentsOf(release).filter(({ value }) => !isLeftToHelm(value));
    const all = toManifests(documents, release.namespace);
    const members = lastOfEach(all.filter(({ object }) => !isHook(object)));
    rendering = {
      members: members.map(({ object, locate }) => ({ object: withReleaseMetadata(object, release), locate })),
      hooks: all.filter(({ object }) => isHook(object)).map(({ object, locate }) => ({ object, locate })),
    };
    renderings.set(release, rendering);
  }
  return rendering;
}

/** Applies `variables` and `transform` as Helm would a post-renderer: the record holds the result. */
export function postRendered(release: Release, { variables, edits }: ChartInputs): Release {
  if (!variables && !edits) return release;
  const given = new Variables(variables);
  const filled = documentsOf(release).map((each) => ({ ...each, ...inDocument(each, () => substituted(each, given)) }));
  return withDocuments(release, edits ? applyEdits(filled, edits) : filled);
}

/**
 * Takes the values that the cluster has for whatever is random in a rendering.
 * @param again Another rendering of the same.
 */
export function withLiveRandomValues(release: Release, again: Release, lives: readonly KubeObject[]): Release {
  const others = documentsOf(again);
  const byKey = new Map(lives.map((live) => [keyOf(refOf(live)), live]));
  const documents = toManifests(documentsOf(release), release.namespace).map((document, index) => {
    const live = byKey.get(keyOf(refOf(document.object)));
    const [value, other] = [document, others[index] ?? document].map((each) =>
      foldStringData(each.value as KubeObject),
    );
    const kept = differingPaths(value, other).reduce(
      (result, path) => withValueAt(result, path, valueAt(live, path) ?? valueAt(result, path)),
      value,
    );
    return { ...document, value: kept ?? document.value };
  });
  return withDocuments(release, documents);
}

function withDocuments(release: Release, documents: readonly Rendered[]): Release {
  const members = documents.filter(({ value }) => !isHook(value));
  return {
    ...release,
    manifest: members.map(({ template, value }) => withSource(template, textOf(value))).join(""),
    hooks: documents
      .filter(({ value }) => isHook(value))
      .map(({ template, value }) => ({
        name: stringAt(value, ["metadata", "name"]),
        kind: stringAt(value, ["kind"]),
        path: template,
        manifest: textOf(value),
        events: eventsOf(value),
        weight: weightOf(value),
        delete_policies: deletePoliciesOf(value),
      })),
  };
}

/** YAML for people to read, unless Go would read it otherwise, as it does an unquoted 089. */
function textOf(value: Json): string {
  const yaml = toYaml(value as KubeObject);
  return toJson(parseOutput("", yaml)[0]?.value) === toJson(value) ? yaml : toYamlSafeJson(value);
}

/** Stands for all the inputs but the values, which the record holds. What a transform only looked at does not count. */
export function digestOfInputs({ digest, variables, edits }: ChartInputs): string {
  const effects = edits?.filter(({ changes, added }) => changes?.length !== 0 || added.length > 0);
  const summary = effects?.map(({ saw, entered, ...effect }) => effect);
  return sha256Of(toJson([digest, variables, summary?.length ? summary : undefined])).slice(0, 32);
}

export function hasValuesOf(release: Release, { values }: ChartInputs): boolean {
  // Helm holds every number as a float.
  return toJson(release.config ?? {}) === toJson(JSON.parse(toJson(mergeValues(values))));
}

/** Whether two records are of one chart. A record holds no subchart, only its version. */
export function isSameChart(left: Release, right: Release): boolean {
  const essence = ({ chart }: Release): string => {
    const files = [...(chart?.templates ?? []), ...(chart?.files ?? [])].map(({ name, data }) => [name, data] as const);
    const { name, version, appVersion, dependencies } = chart?.metadata ?? {};
    return toJson([name, version, appVersion, dependencies ?? [], chart?.values ?? {}, Object.fromEntries(files)]);
  };
  return essence(left) === essence(right);
}
