// Kubernetes' garbage collector learns of kinds by polling, and only when the list of resources has changed.
// Until it has, it finishes no foreground deletion of a new kind, and looks for a replaced kind in its old scope.

import type { KubeClient, LiveObject } from "../../kube/client";
import { ignoring } from "../../kube/errors";
import { pause } from "../../kube/requester";
import { stringAt } from "../../common/json";
import { CRD, definedKind } from "../../manifest/kinds";
import { describe, groupKindOf, type KubeObject, type ObjectRef, refOf } from "../../manifest/object";
import { listAllKinds } from "../read/list-all";
import type { Existing, Run } from "../set";

/** The collector polls every 30 seconds. */
const COLLECTOR_LAG_MS = 35_000;
const FOREGROUND = "foregroundDeletion";
const FIRST_LOOK_MS = 1000;
/** With more objects of a kind than this, the search for dependents is left to the collector. */
const SEARCH_LIMIT = 5000;

/** Whether a CRD is to come back with another scope or kind. */
export function isRedefined(former: KubeObject, successor: KubeObject): boolean {
  const identityOf = (crd: KubeObject): string => `${stringAt(crd, ["spec", "scope"])} ${definedKind(crd)}`;
  return groupKindOf(former) === CRD && identityOf(former) !== identityOf(successor);
}

/**
 * Keeps a deleted CRD away until the collector has missed it. Otherwise, once it is redefined, the collector would take
 * its new resources for absent, and delete all that they own.
 */
export async function letCollectorForget(run: Run, definition: ObjectRef): Promise<void> {
  const detail = `It stays away for ${COLLECTOR_LAG_MS / 1000} seconds, until the garbage collector has forgotten it.`;
  run.report({ type: "waiting", object: definition, detail });
  await pause(COLLECTOR_LAG_MS, run.client.patience.signal);
}

export function awaitsCollector({ metadata }: LiveObject): boolean {
  return metadata.finalizers?.includes(FOREGROUND) ?? false;
}

/** Spares what owns nothing the wait for the collector, and learns what the rest are waiting for. */
export class DependentSearch {
  /** By their owner's UID. */
  private dependents = new Map<string, string[]>();

  dependentsOf({ metadata }: LiveObject): readonly string[] {
    return this.dependents.get(metadata.uid) ?? [];
  }

  /**
   * Goes on, ever more rarely, until the client's signal aborts.
   * @param lingering What is being deleted and is still there, as it was last seen.
   */
  async run(client: KubeClient, lingering: () => Existing[]): Promise<never> {
    for (let delay = FIRST_LOOK_MS; ; delay *= 3) {
      await pause(delay, client.patience.signal);
      const owners = lingering().filter(({ live }) => awaitsCollector(live));
      if (owners.length === 0 || !(await this.search(client, owners))) continue;
      const childless = owners.filter(({ live }) => this.dependentsOf(live).length === 0);
      await Promise.all(childless.map((owner) => deleteInBackground(client, owner)));
    }
  }

  /** Gives whether every place where a dependent could be was seen. */
  private async search(client: KubeClient, owners: readonly Existing[]): Promise<boolean> {
    const namespaces = [...new Set(owners.map(({ live }) => live.metadata.namespace))];
    const namespace = namespaces.length === 1 ? namespaces[0] : undefined;
    const { objects, unseen } = await listAllKinds(client.afresh(), { namespace, limit: SEARCH_LIMIT });
    this.dependents = new Map(owners.map(({ live }) => [live.metadata.uid, []]));
    for (const { live: object } of objects)
      for (const { uid } of object.metadata.ownerReferences ?? [])
        this.dependents.get(uid)?.push(describe(refOf(object)));
    return unseen.length === 0;
  }
}

/** The server then withdraws the wait for dependents, and keeps every controller's finalizer. */
async function deleteInBackground(client: KubeClient, { type, live: { metadata } }: Existing): Promise<void> {
  await client
    .delete(type, metadata, { preconditions: { uid: metadata.uid }, propagationPolicy: "Background" })
    .catch(ignoring(409));
}
