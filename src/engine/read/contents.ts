import { childOf, listAt, stringAt } from "../../common/json";
import type { KubeClient, LiveObject } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { isIncidental } from "../ownership/kinds";
import type { Existing } from "../set";
import { deletableKinds, joinLists, type Listed, listKind } from "./list-all";
import { OwnerGraph } from "./owners";
import { groupBy, MANY_NAMESPACES } from "./scopes";

/**
 * What would go with each of some Namespaces and CRDs, and would be missed. An object that has owners is not missed
 * if they all go too.
 * @param going What the run deletes besides.
 */
export async function contentsOf(
  client: KubeClient,
  containers: readonly LiveObject[],
  going: readonly LiveObject[],
): Promise<Listed[]> {
  const names = containers.filter(({ kind }) => kind === "Namespace").map(({ metadata }) => metadata.name);
  const inNamespaces = listNamespaces(client, names);
  const graph = new OwnerGraph(client, new Map([...going, ...containers].map((live) => [live.metadata.uid, live])));
  const isMissed = async ({ live }: Existing): Promise<boolean> =>
    !live.metadata.deletionTimestamp && !isIncidental(live) && !(await graph.collectedWith(live));
  return Promise.all(
    containers.map(async (container) => {
      const { objects, unseen } =
        container.kind === "Namespace"
          ? (await inNamespaces)(container.metadata.name)
          : joinLists(await Promise.all(typesDefinedBy(container).map((type) => listKind(client, type, {}))));
      graph.know(objects.map(({ live }) => live));
      const missed = await Promise.all(objects.map(isMissed));
      return { objects: objects.filter((_, index) => missed[index]), unseen };
    }),
  );
}

/** For many namespaces, each kind is listed once across the cluster, if the identity may do that. */
async function listNamespaces(client: KubeClient, names: readonly string[]): Promise<(name: string) => Listed> {
  const { types, unseen } = names.length > 0 ? await deletableKinds(client) : { types: [], unseen: [] };
  const list = async (type: ResourceType): Promise<Listed> => {
    const everywhere = names.length > MANY_NAMESPACES ? await listKind(client, type, {}) : undefined;
    if (everywhere?.unseen.length === 0) return everywhere;
    return joinLists(await Promise.all(names.map((namespace) => listKind(client, type, { namespace }))));
  };
  const all = joinLists(await Promise.all(types.filter(({ namespaced }) => namespaced).map(list)));
  const byNamespace = groupBy(all.objects, ({ live }) => live.metadata.namespace);
  const allUnseen = [...new Set([...all.unseen, ...unseen])];
  return (name) => ({ objects: byNamespace.get(name) ?? [], unseen: allUnseen });
}

function typesDefinedBy(definition: LiveObject): ResourceType[] {
  const served = listAt(definition, ["spec", "versions"]).filter((version) => childOf(version, "served"));
  // Reading the stored version takes no conversion webhook, whose Pods may be gone by now.
  const version = served.find((each) => childOf(each, "storage")) ?? served[0];
  const name = (field: string): string => stringAt(definition, ["spec", "names", field]) ?? "";
  const apiVersion = `${stringAt(definition, ["spec", "group"])}/${stringAt(version, ["name"])}`;
  const namespaced = stringAt(definition, ["spec", "scope"]) !== "Cluster";
  return version ? [{ apiVersion, kind: name("kind"), plural: name("plural"), namespaced }] : [];
}
