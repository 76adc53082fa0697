import type { IConstruct } from "constructs";
import type { Manifests } from "../constructs/manifests";
import { isObject, type Json, listAt, toJson, withValueAt } from "../common/json";
import { UNKNOWN_TEXT, UNKNOWN_VALUE } from "../helm/chart";
import { CRD } from "../manifest/kinds";
import { masked } from "../manifest/normalize";
import { describe, groupKindOf, keyOf, type KubeObject, refOf } from "../manifest/object";
import { abridge, ManifestsError } from "../common/problem";
import { matches, type Selector } from "../manifest/selector";
import { sha256Of } from "../common/sha256";
import { toYaml } from "../manifest/to-yaml";

const LARGEST_SCHEMA_SHOWN = 4096;

/** By its shape, since this entry point has its own copy of the library's classes. */
function isSet(construct: IConstruct): construct is Manifests {
  return "checkedManifests" in construct;
}

function declaredIn(scope: IConstruct, section: "manifests" | "patches"): KubeObject[] {
  const objects = scope.node
    .findAll()
    .filter(isSet)
    .flatMap((set) => {
      const { loaded, references } = set.checkedManifests();
      const readable = (text: string): string =>
        references
          .partsOf(text === UNKNOWN_VALUE ? UNKNOWN_TEXT : text)
          .map((part) => ("text" in part ? part.text : `\${${part.expression}}`))
          .join("");
      const visit = (value: Json | undefined): Json | undefined => {
        if (Array.isArray(value)) return value.map((item) => visit(item) ?? null);
        if (isObject(value))
          return Object.fromEntries(Object.entries(value).map(([key, item]) => [readable(key), visit(item)]));
        return typeof value === "string" ? readable(value) : value;
      };
      const hooks = section === "manifests" ? loaded.charts.flatMap((chart) => chart.hooks) : [];
      return [...loaded[section], ...hooks].map(({ object }) => visit(masked(object)) as KubeObject);
    });
  const key = (object: KubeObject): string => keyOf(refOf(object));
  // Not by locale, which differs between machines.
  return objects.sort((left, right) => Number(key(left) > key(right)) - Number(key(left) < key(right)));
}

function summarised(object: KubeObject): KubeObject {
  if (groupKindOf(object) !== CRD) return object;
  return listAt(object, ["spec", "versions"]).reduce<KubeObject>((definition, version, index) => {
    const schema = toJson(isObject(version) ? version.schema : null);
    const summary = `(${schema.length} bytes, sha256 ${sha256Of(schema).slice(0, 12)})`;
    return schema.length > LARGEST_SCHEMA_SHOWN
      ? withValueAt(definition, ["spec", "versions", index, "schema"], summary)
      : definition;
  }, object);
}

/**
 * The objects of every set in an app, a stack or a construct, sorted by identity. Secrets are masked, references read
 * `${aws_iam_role.web.arn}`, and large CRD schemas are summarised. It throws what synth would.
 */
export function objectsOf(scope: IConstruct): KubeObject[] {
  return declaredIn(scope, "manifests").map(summarised);
}

/** The same for `patches`. */
export function patchesOf(scope: IConstruct): KubeObject[] {
  return declaredIn(scope, "patches");
}

/** The objects, and then the patches, as YAML for a snapshot. It holds no path and no version. */
export function yamlOf(scope: IConstruct): string {
  return [...objectsOf(scope).map(toYaml), ...patchesOf(scope).map((patch) => `# patch\n${toYaml(patch)}`)].join(
    "---\n",
  );
}

/** The one object that a selector picks, with a CRD's schema in full. It throws unless there is exactly one. */
export function findObject(scope: IConstruct, selector: Selector): KubeObject {
  const all = declaredIn(scope, "manifests");
  const found = all.filter((object) => matches(selector, refOf(object)));
  if (found[0] && found.length === 1) return found[0];
  const names = abridge(
    (found.length > 0 ? found : all).map((object) => describe(refOf(object))),
    30,
  );
  throw new ManifestsError(
    `${toJson(selector)} picks ${found.length > 0 ? `more than one object: ${names}` : `no object. There are: ${names || "none"}`}.`,
  );
}
