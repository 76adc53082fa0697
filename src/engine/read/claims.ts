import { listAt, valueAt } from "../../common/json";
import type { KubeClient, LiveObject } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { ignoring } from "../../kube/errors";
import { isBuiltIn } from "../../manifest/kinds";
import { type ObjectRef, refOf } from "../../manifest/object";
import type { Existing } from "../set";
import { OwnerGraph } from "./owners";
import { inScopes } from "./scopes";
import type { Snapshot } from "./snapshot";

const CLAIMS: ResourceType = {
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  plural: "persistentvolumeclaims",
  namespaced: true,
};
const VOLUMES: ResourceType = {
  apiVersion: "v1",
  kind: "PersistentVolume",
  plural: "persistentvolumes",
  namespaced: false,
};

/** A claim or a volume that the garbage collector would delete. */
export interface OwnedClaim extends Existing {
  /** The deleted object that would take it along. */
  readonly owner: LiveObject;
}

export interface OwnedClaims {
  readonly claims: readonly OwnedClaim[];
  /** Whether the identity may list every claim that could be among them. */
  readonly isComplete: boolean;
}

/** The claims and volumes that these objects could own. */
export async function claimsNear(
  client: KubeClient,
  snapshot: Snapshot,
  refs: readonly ObjectRef[],
): Promise<{ candidates: Existing[]; isComplete: boolean }> {
  const candidates = new Map<string, Existing>();
  let isComplete = true;
  const list = async (type: ResourceType, namespace?: string): Promise<void> => {
    for (const live of await snapshot.metadataOf(client, type, namespace))
      candidates.set(live.metadata.uid, { type, live });
  };
  const unseen = (error: unknown): void => {
    ignoring(403)(error);
    isComplete = false;
  };
  // An operator's cluster-scoped resource can own a claim anywhere.
  const reachesEverywhere = refs.some(({ apiVersion, namespace }) => !namespace && !isBuiltIn(apiVersion));
  await Promise.all([
    ...(reachesEverywhere ? [CLAIMS, VOLUMES].map((type) => list(type).catch(unseen)) : []),
    inScopes(
      refs.filter(({ namespace }) => namespace).map((ref) => ({ type: CLAIMS, ref })),
      ({ namespace }) => (namespace ? list(CLAIMS, namespace).catch(unseen) : list(CLAIMS)),
    ),
  ]);
  return { candidates: [...candidates.values()], isComplete };
}

/** The claims and volumes that deleting these objects would delete too. A Pod's ephemeral claims are left out. */
export async function claimsOwnedBy(
  client: KubeClient,
  snapshot: Snapshot,
  going: readonly LiveObject[],
): Promise<OwnedClaims> {
  const { candidates, isComplete } = await claimsNear(client, snapshot, going.map(refOf));
  const byUid = new Map(going.map((live) => [live.metadata.uid, live]));
  const graph = new OwnerGraph(client, byUid);
  const found = await Promise.all(
    candidates.map(async (claim) => {
      const { uid, deletionTimestamp } = claim.live.metadata;
      const [owner] = (!byUid.has(uid) && !deletionTimestamp && (await graph.collectedWith(claim.live))) || [];
      return owner && !(await isEphemeral(claim.live, graph)) ? [{ ...claim, owner }] : [];
    }),
  );
  return { claims: found.flat(), isComplete };
}

async function isEphemeral(claim: LiveObject, graph: OwnerGraph): Promise<boolean> {
  const reference = claim.metadata.ownerReferences?.find(
    ({ kind, apiVersion }) => kind === "Pod" && apiVersion === "v1",
  );
  const pod = reference && (await graph.ownerOf(claim, reference));
  if (typeof pod !== "object") return pod === "gone";
  return listAt(pod, ["spec", "volumes"]).some(
    (volume) =>
      valueAt(volume, ["ephemeral"]) &&
      claim.metadata.name === `${pod.metadata.name}-${String(valueAt(volume, ["name"]))}`,
  );
}
