import { isRelease } from "../../helm/chart";
import type { KubeClient } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { ignoring } from "../../kube/errors";
import { backoffMs, pause } from "../../kube/requester";
import { distinct } from "../../manifest/duplicates";
import { stringAt } from "../../common/json";
import { definitionsIn, isBuiltIn, isNamespaced } from "../../manifest/kinds";
import { inNamespace } from "../../manifest/normalize";
import { describe, groupKindOf, type KubeObject, type ObjectRef, refOf } from "../../manifest/object";
import { ManifestsError, type Problem } from "../../common/problem";
import type { Declared } from "../set";
import type { Target } from "./scopes";

/** A declaration in the scope that the cluster gives its kind. */
export interface Placed extends Declared {
  /** Undefined while the cluster does not serve its apiVersion. */
  readonly type: ResourceType | undefined;
  /** The version to read it in, which differs while its CRD is yet to gain the declared one. */
  readonly readType: ResourceType | undefined;
  /** Whether the set itself brings the CRD or the APIService for it. */
  readonly isDefinedHere: boolean;
  /** Whether its CRD in the set has another scope than the cluster's, which has to be replaced first. */
  readonly changesScope: boolean;
}

export async function place(client: KubeClient, declared: readonly Declared[], errors: Problem[]): Promise<Placed[]> {
  const objects = declared.map(({ object }) => object);
  const definitions = definitionsIn(objects);
  const aggregated = new Set(objects.filter(({ kind }) => kind === "APIService").map(servedApiVersion));
  const kinds = new Map(objects.map((object) => [`${object.apiVersion} ${object.kind}`, object]));
  const types = new Map<string, ResourceType | undefined>();
  await Promise.all(
    [...kinds].map(async ([id, object]) => {
      // An API that the set registers may be down until the set has mended it.
      const found = aggregated.has(object.apiVersion)
        ? client.with({ until: 0 }).discovery.find(object).catch(ignoring(503))
        : client.discovery.findInGroup(object);
      types.set(id, await found);
    }),
  );
  const placed = declared.map((manifest): Placed => {
    const { object } = manifest;
    const served = types.get(`${object.apiVersion} ${object.kind}`);
    const changesScope =
      served !== undefined &&
      definitions.has(groupKindOf(object)) &&
      served.namespaced !== isNamespaced(object, definitions);
    const readType = changesScope ? undefined : served;
    const isClusterScoped = (readType?.namespaced ?? isNamespaced(object, definitions)) === false;
    return {
      ...manifest,
      object: isClusterScoped ? inNamespace(object, undefined) : object,
      type: readType?.apiVersion === object.apiVersion ? readType : undefined,
      readType,
      isDefinedHere: definitions.has(groupKindOf(object)) || aggregated.has(object.apiVersion),
      changesScope,
    };
  });
  return distinct(placed, errors);
}

function servedApiVersion(apiService: KubeObject): string {
  return `${stringAt(apiService, ["spec", "group"])}/${stringAt(apiService, ["spec", "version"])}`;
}

export function unservedProblem({ object, locate, readType }: Placed): Problem {
  let fix = isBuiltIn(object.apiVersion)
    ? "Check apiVersion and kind against the cluster's version."
    : "Add its CRD to this set, or put the set that has it in dependsOn.";
  if (readType) fix = `It serves ${readType.apiVersion}: use that.`;
  const message = `The cluster does not serve ${object.kind} in ${object.apiVersion}. ${fix}`;
  return { where: locate(["apiVersion"]), object: describe(refOf(object)), message };
}

/** Finds the kinds of objects that were recorded earlier, in whichever version serves them now. */
export async function locateAll(client: KubeClient, all: readonly ObjectRef[]): Promise<Target[]> {
  const refs = all.filter((ref) => !isRelease(ref));
  const kinds = new Map(refs.map((ref) => [`${ref.apiVersion} ${ref.kind}`, ref]));
  const found = await Promise.all(
    [...kinds].map(async ([id, ref]) => [id, await client.discovery.findInGroup(ref)] as const),
  );
  const types = new Map(found);
  return refs.flatMap((ref) => {
    const type = types.get(`${ref.apiVersion} ${ref.kind}`);
    // A kind that has since gained a namespace took its old objects along when its CRD went.
    if (!type || (type.namespaced && ref.namespace === undefined)) return [];
    return [{ type, ref: { ...ref, namespace: type.namespaced ? ref.namespace : undefined } }];
  });
}

/** Until then, a kind is asked for often. With several API servers, a new CRD takes five seconds by design. */
const USUAL_ARRIVAL_MS = 6000;

/** Waits for the cluster to serve a kind, as it does a moment after its CRD is written. */
export async function awaitType(client: KubeClient, placed: Placed, until: number): Promise<ResourceType> {
  const soon = Date.now() + USUAL_ARRIVAL_MS;
  for (let attempt = 0; ; attempt++) {
    const type = placed.type ?? (await client.discovery.find(placed.object));
    const isFormer = placed.changesScope && type?.namespaced !== (placed.object.metadata.namespace !== undefined);
    if (type && !isFormer) return type;
    if (Date.now() > until) throw new ManifestsError([unservedProblem(placed)]);
    // Forgetting first lets all the objects of a kind, which wake at about the same time, share one request.
    client.discovery.forget(placed.object.apiVersion);
    await pause(backoffMs(Date.now() < soon ? 1 : attempt), client.patience.signal);
  }
}
