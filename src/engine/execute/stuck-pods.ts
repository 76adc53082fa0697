import { stringAt, valueAt } from "../../common/json";
import type { LiveObject } from "../../kube/client";
import { ignoring } from "../../kube/errors";
import { PODS } from "../../kube/types";
import { refOf } from "../../manifest/object";
import type { Existing, Run } from "../set";
import { readinessOf } from "../wait/readiness";
import { READY, type Verdict, waitUntil } from "../wait/wait";

/**
 * A StatefulSet never replaces a Pod that is not ready, not even once its template is put back. So the Pods that the
 * failed version made, and that did not come up, are deleted. Their claims stay.
 */
export async function deleteStuckPods(run: Run, { type, live: restored }: Existing): Promise<void> {
  const { namespace, uid, generation = 0 } = restored.metadata;
  // Until the controller has seen the old template, it would make the same Pod again.
  const verdict = (live: LiveObject | undefined): Verdict =>
    Number(valueAt(live, ["status", "observedGeneration"]) ?? generation) >= generation
      ? READY
      : { state: "waiting", detail: "Its controller has not seen the old version yet." };
  const [seen] = await waitUntil(run, [{ type, ref: refOf(restored), live: restored, verdict }]);
  // The answer to a write still has the status from before it.
  const [failed, wanted] = [restored, seen?.live].map((live) => stringAt(live, ["status", "updateRevision"]));
  if (seen?.state !== "ready" || !failed || failed === wanted) return;
  const labelSelector = `controller-revision-hash=${failed}`;
  const pods = await run.client.list(PODS, { namespace, labelSelector }).catch(ignoring(403));
  const stuck = (pods?.items ?? []).filter(
    (pod) => pod.metadata.ownerReferences?.some((owner) => owner.uid === uid) && readinessOf(pod).state !== "ready",
  );
  await Promise.all(
    stuck.map(({ metadata }) =>
      run.client.delete(PODS, metadata, { preconditions: { uid: metadata.uid } }).catch(ignoring(409)),
    ),
  );
}
