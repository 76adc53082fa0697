import type { KubeClient, LiveObject } from "../../kube/client";
import { ignoring } from "../../kube/errors";

type OwnerReference = NonNullable<LiveObject["metadata"]["ownerReferences"]>[number];
type Owner = LiveObject | "gone" | "hidden";

/** Follows owner references, to tell what the garbage collector would delete. No owner is asked for twice. */
export class OwnerGraph {
  private readonly owners = new Map<string, Owner | Promise<Owner>>();

  /** @param going What is being deleted, by UID. */
  constructor(
    private readonly client: KubeClient,
    private readonly going: ReadonlyMap<string, LiveObject>,
  ) {}

  /** Saves asking for objects that were listed anyway. */
  know(objects: readonly LiveObject[]): void {
    for (const object of objects) this.owners.set(object.metadata.uid, object);
  }

  /**
   * The deleted objects that take this one along, directly or not. The list is empty if its owners have gone already.
   * Gives undefined if it stays: it has no owner, or one that stays or cannot be seen.
   */
  async collectedWith(object: LiveObject, trail: readonly string[] = []): Promise<LiveObject[] | undefined> {
    const { uid, ownerReferences = [] } = object.metadata;
    if (ownerReferences.length === 0 || trail.includes(uid)) return undefined;
    const causes = await Promise.all(
      ownerReferences.map(async (reference) => {
        const deleted = this.going.get(reference.uid);
        if (deleted) return [deleted];
        const owner = await this.ownerOf(object, reference);
        if (owner === "hidden") return undefined;
        return owner === "gone" || owner.metadata.deletionTimestamp ? [] : this.collectedWith(owner, [...trail, uid]);
      }),
    );
    return causes.includes(undefined) ? undefined : causes.flatMap((cause) => cause ?? []);
  }

  ownerOf(dependent: LiveObject, reference: OwnerReference): Owner | Promise<Owner> {
    const owner = this.owners.get(reference.uid) ?? this.fetch(dependent.metadata.namespace, reference);
    this.owners.set(reference.uid, owner);
    return owner;
  }

  private async fetch(namespace: string | undefined, reference: OwnerReference): Promise<Owner> {
    const client = this.client.with({ authUntil: 0, until: Math.min(this.client.patience.until, Date.now() + 5000) });
    const type = await client.discovery.findInGroup(reference).catch(ignoring(403, 503));
    // The collector cannot resolve these either, and leaves their dependents alone.
    if (!type || (type.namespaced && namespace === undefined)) return "hidden";
    const found = await client
      .get(type, { name: reference.name, namespace })
      .then((live): Owner => (live?.metadata.uid === reference.uid ? live : "gone"), ignoring(403));
    return found ?? "hidden";
  }
}
