import { isObject, type Json, listAt, stringAt, valueAt, withValueAt } from "../common/json";
import { apiRoot, type ResourceType } from "../kube/discovery";
import { definitionsIn } from "../manifest/kinds";
import type { KubeObject } from "../manifest/object";

// Helm installs a chart's CRDs before it renders, and a plan may write nothing. So their kinds are added to discovery.

/** The kinds that the CRDs among some objects define. */
export function kindsDefinedBy(objects: readonly KubeObject[]): ResourceType[] {
  return [...definitionsIn(objects).values()].flatMap((definition) => {
    const spec = (...path: string[]): string => stringAt(definition, ["spec", ...path]) ?? "";
    return listAt(definition, ["spec", "versions"])
      .filter((version) => valueAt(version, ["served"]) !== false)
      .map((version) => ({
        apiVersion: `${spec("group")}/${stringAt(version, ["name"])}`,
        kind: spec("names", "kind"),
        plural: spec("names", "plural"),
        namespaced: spec("scope") !== "Cluster",
      }));
  });
}

/** The kinds that Helm's error says the cluster lacks. */
export function kindsMissedIn(stderr: string): ResourceType[] {
  return [...stderr.matchAll(/no matches for kind "(\w+)" in version "([^"/]+\/[^"/]+)"/g)].map(
    ([, kind = "", apiVersion = ""]) => ({ apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced: true }),
  );
}

/** Whether a path leads to objects of a kind. */
export function isPathOf({ apiVersion, plural }: ResourceType, path: string): boolean {
  const [, root, resource] = /^(\/apis\/[^/]+\/[^/]+)(?:\/namespaces\/[^/]+)?\/([^/?]+)/.exec(path) ?? [];
  return root === apiRoot(apiVersion) && resource === plural;
}

/** A copy of a list in which the first item that fits, or else a new one, is changed. */
function withItem(parent: Json, list: string, identity: [string[], string], change: (item: Json) => Json): Json {
  const [path, name] = identity;
  const items = listAt(parent, [list]);
  const found = items.findIndex((item) => stringAt(item, path) === name);
  const item = items[found] ?? withValueAt({}, path, name);
  return withValueAt(parent, [list, found < 0 ? items.length : found], change(item));
}

/** The answer to `/apis`, with more kinds. */
export function withGroups(discovery: Json, kinds: readonly ResourceType[]): Json {
  return kinds.reduce((result, { apiVersion, kind, plural, namespaced }) => {
    const [group = "", version = ""] = apiVersion.split("/");
    const resource = {
      responseKind: { group, version, kind },
      scope: namespaced ? "Namespaced" : "Cluster",
      singularResource: kind.toLowerCase(),
    };
    return withItem(result, "items", [["metadata", "name"], group], (inGroup) =>
      withItem(inGroup, "versions", [["version"], version], (inVersion) =>
        withItem(withValueAt(inVersion, ["freshness"], "Current"), "resources", [["resource"], plural], (served) => ({
          ...resource,
          ...(isObject(served) && served),
        })),
      ),
    );
  }, discovery);
}

/** The answer for one API version, such as `/apis/apps/v1`, with more of its kinds. */
export function withResources(served: Json | undefined, kinds: readonly ResourceType[]): Json | undefined {
  return kinds.reduce(
    (result, { apiVersion, kind, plural, namespaced }) =>
      withItem(
        result ?? { apiVersion: "v1", kind: "APIResourceList", groupVersion: apiVersion },
        "resources",
        [["name"], plural],
        (resource) => ({ kind, namespaced, verbs: ["get", "list"], ...(isObject(resource) && resource) }),
      ),
    served,
  );
}
