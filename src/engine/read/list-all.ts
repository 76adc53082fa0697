import type { KubeClient, ListOptions, LiveObject } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { KubeError } from "../../kube/errors";

/** An API that is down stays down, but the server takes a moment to first serve a kind that nobody has asked for. */
const DISCOVERY_PATIENCE_MS = 5000;
const LIST_PATIENCE_MS = 30_000;

export interface Census {
  /** Their metadata only. */
  readonly objects: readonly LiveObject[];
  /** What could not be seen, and why. */
  readonly unseen: readonly string[];
}

/** Lists the objects of every kind, in a namespace or else in the whole cluster. */
export async function censusOfAll(client: KubeClient, scope: ListOptions): Promise<Census> {
  const { types, unavailable } = await client
    .with({ authUntil: 0, until: Date.now() + DISCOVERY_PATIENCE_MS })
    .discovery.deletableTypes();
  const inScope = types.filter(({ kind, namespaced }) => kind !== "Event" && (namespaced || !scope.namespace));
  const { objects, unseen } = await censusOf(client, inScope, scope);
  return { objects, unseen: [...unseen, ...unavailable.map((version) => `anything of ${version} (that API is down)`)] };
}

export async function censusOf(
  client: KubeClient,
  types: readonly ResourceType[],
  scope: ListOptions,
): Promise<Census> {
  const looker = client.with({ authUntil: 0, until: Date.now() + LIST_PATIENCE_MS });
  const parts = await Promise.all(
    types.map(async (type): Promise<Census> => {
      try {
        const { items, isComplete } = await looker.list(type, { ...scope, metadataOnly: true });
        return { objects: items, unseen: isComplete ? [] : [`more ${type.plural}`] };
      } catch (error) {
        if (!(error instanceof KubeError)) throw error;
        return {
          objects: [],
          unseen: error.code === 404 ? [] : [`any ${type.plural} (listing them gave ${error.code})`],
        };
      }
    }),
  );
  return { objects: parts.flatMap(({ objects }) => objects), unseen: parts.flatMap(({ unseen }) => unseen) };
}
