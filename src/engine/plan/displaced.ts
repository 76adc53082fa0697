import { ManifestsError } from "../../common/problem";
import type { KubeClient } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { ignoring } from "../../kube/errors";
import { describe, keyOf, type KubeObject, refOf } from "../../manifest/object";
import { allocationsOf, isAllocationRefusal } from "../update/allocations";
import { isRemoval, type Removal, type Step, type Write } from "./steps";

/**
 * The Services that have to be pruned before this one can be written, since they hold its address or a node port.
 * Throws unless that is why the server refused it.
 */
export async function displacedBy(
  client: KubeClient,
  type: ResourceType,
  { ref, body }: Write,
  steps: readonly Step[],
  refusal: unknown,
): Promise<Removal[]> {
  if (!isAllocationRefusal(refusal)) throw refusal;
  const wanted = allocationsOf(body);
  const sharedWith = (other: KubeObject): string[] =>
    keyOf(refOf(other)) === keyOf(ref) ? [] : allocationsOf(other).filter((each) => wanted.includes(each));
  const pruned = steps.filter(isRemoval).filter(({ action, goesWith }) => action === "delete" && !goesWith);
  const displaced = pruned.filter(({ live }) => sharedWith(live).length > 0);

  // The server names only the first value that is taken, and nothing may be deleted for a write that would still fail.
  const lister = client.with({ authUntil: 0 });
  const all =
    (await lister.list(type, {}).catch(ignoring(403))) ??
    (await lister.list(type, { namespace: ref.namespace }).catch(ignoring(403)));
  const going = new Set(displaced.map(({ live }) => live.metadata.uid));
  const holder = all?.items.find((other) => !going.has(other.metadata.uid) && sharedWith(other).length > 0);
  if (holder)
    throw new ManifestsError(
      `${describe(refOf(holder))} holds ${sharedWith(holder).join(" and ")}. Choose another, or first apply a change that takes it from that Service.`,
    );
  if (displaced.length === 0) throw refusal;
  return displaced;
}
