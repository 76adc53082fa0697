import { listInventories } from "../../engine";
import type { KubeClient } from "../../kube/client";
import { ignoring } from "../../kube/errors";

/** The sets that no resource stands for, in the order in which they were left. */
export async function listUnclaimed(
  client: KubeClient,
  namespace: string,
): Promise<{ name: string; stateId?: string }[]> {
  const found = await listInventories(client.with({ authUntil: 0 }), namespace, { unclaimed: true }).catch(
    ignoring(403),
  );
  return (found ?? [])
    .filter(({ instance }) => !instance)
    .sort((left, right) => Number(left.resourceVersion) - Number(right.resourceVersion))
    .map(({ name, stack }) => ({ name, stateId: stack }));
}
