import type { KubeClient, LiveObject } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { childOf, listAt, stringAt } from "../../common/json";
import { CRD, definedKind } from "../../manifest/kinds";
import { describe, groupKindOf, type ObjectRef, refOf } from "../../manifest/object";
import { censusOf, censusOfAll } from "./list-all";
import { PART_OF } from "../ownership/mark";

/** Whether deleting it deletes other objects too. */
export function isContainer(ref: ObjectRef): boolean {
  return groupKindOf(ref) === "Namespace" || groupKindOf(ref) === CRD;
}

export function contains(container: LiveObject, ref: ObjectRef): boolean {
  return container.kind === "Namespace"
    ? ref.namespace === container.metadata.name
    : groupKindOf(ref) === definedKind(container);
}

function isMadeByKubernetes({ kind, metadata: { name, labels = {} } }: LiveObject): boolean {
  if (kind === "Endpoints") return "endpoints.kubernetes.io/managed-by" in labels || PART_OF in labels;
  return (kind === "ServiceAccount" && name === "default") || (kind === "ConfigMap" && name === "kube-root-ca.crt");
}

/** Names what would go with a Namespace or a CRD and would be missed. A kind that cannot be seen counts as such. */
export async function contentsOf(
  client: KubeClient,
  container: LiveObject,
  isExpendable: (object: LiveObject) => boolean,
): Promise<string[]> {
  const { objects, unseen } =
    container.kind === "Namespace"
      ? await censusOfAll(client, { namespace: container.metadata.name })
      : await censusOf(client, typesDefinedBy(container), {});
  const isMissed = (object: LiveObject): boolean =>
    !object.metadata.deletionTimestamp &&
    !object.metadata.ownerReferences?.length &&
    !isMadeByKubernetes(object) &&
    !isExpendable(object);
  return [...objects.filter(isMissed).map((object) => describe(refOf(object))), ...unseen];
}

function typesDefinedBy(definition: LiveObject): ResourceType[] {
  const served = listAt(definition, ["spec", "versions"]).filter((version) => childOf(version, "served"));
  // Reading the stored version takes no conversion webhook, whose Pods may be gone by now.
  const version = served.find((each) => childOf(each, "storage")) ?? served[0];
  const name = (field: string): string => stringAt(definition, ["spec", "names", field]) ?? "";
  const apiVersion = `${stringAt(definition, ["spec", "group"])}/${stringAt(version, ["name"])}`;
  return version ? [{ apiVersion, kind: name("kind"), plural: name("plural"), namespaced: false }] : [];
}
