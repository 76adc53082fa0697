import type { KubeClient, ListOptions } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { KubeError } from "../../kube/errors";
import type { Existing } from "../set";

/** An API that is down stays down, but the server takes a moment to first serve a kind that nobody has asked for. */
const DISCOVERY_PATIENCE_MS = 5000;
const LIST_PATIENCE_MS = 30_000;

export interface Listed {
  /** Their metadata only. */
  readonly objects: readonly Existing[];
  /** What could not be seen, and why. */
  readonly unseen: readonly string[];
}

export function joinLists(parts: readonly Listed[]): Listed {
  return { objects: parts.flatMap(({ objects }) => objects), unseen: parts.flatMap(({ unseen }) => unseen) };
}

/** Every kind that a deletion could take along, and the APIs that cannot say which they have. */
export async function deletableKinds(client: KubeClient): Promise<{ types: ResourceType[]; unseen: string[] }> {
  const { types, unavailable } = await client
    .with({ authUntil: 0, until: Date.now() + DISCOVERY_PATIENCE_MS })
    .discovery.deletableTypes();
  return {
    types: types.filter(({ kind }) => kind !== "Event"),
    unseen: unavailable.map((version) => `anything of ${version} (that API is down)`),
  };
}

/** Lists the objects of every kind, in a namespace or else in the whole cluster. */
export async function listAllKinds(client: KubeClient, scope: ListOptions): Promise<Listed> {
  const { types, unseen } = await deletableKinds(client);
  const inScope = types.filter(({ namespaced }) => namespaced || !scope.namespace);
  return joinLists([
    ...(await Promise.all(inScope.map((type) => listKind(client, type, scope)))),
    { objects: [], unseen },
  ]);
}

export async function listKind(client: KubeClient, type: ResourceType, scope: ListOptions): Promise<Listed> {
  try {
    const { items, isComplete } = await client
      .with({ authUntil: 0, until: Date.now() + LIST_PATIENCE_MS })
      .list(type, { ...scope, metadataOnly: true });
    return { objects: items.map((live) => ({ type, live })), unseen: isComplete ? [] : [`more ${type.plural}`] };
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    return { objects: [], unseen: error.code === 404 ? [] : [`any ${type.plural} (listing them gave ${error.code})`] };
  }
}
