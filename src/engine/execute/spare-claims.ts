import type { LiveObject } from "../../kube/client";
import { hasCode, ignoring } from "../../kube/errors";
import { backoffMs, pause } from "../../kube/requester";
import { describe, refOf } from "../../manifest/object";
import { isRemoval, isWrite } from "../plan/steps";
import { claimsOwnedBy } from "../read/claims";
import { OwnerGraph } from "../read/owners";
import { Snapshot } from "../read/snapshot";
import type { Existing } from "../set";
import type { Execution } from "./execution";

// Taking the owner reference off a claim would not save it: the owner's controller puts it back at once. But the
// garbage collector deletes only what has no owner left, so for the length of the deletion the claim owns itself.

type References = NonNullable<LiveObject["metadata"]["ownerReferences"]>;

const OWNERS_GOING_MS = 5000;

/**
 * Deletes some objects without the claims that they own, but for those whose deletion the plan listed.
 * Gives the claims that it spared.
 */
export async function sparingClaims(
  run: Execution,
  going: readonly LiveObject[],
  deletion: () => Promise<void>,
): Promise<string[]> {
  const { client, set, plan, approval } = run;
  const listed = plan.steps
    .filter(isRemoval)
    .filter((step) => step.goesWith && step.action === "delete" && approval.covers(step));
  const goingToo = new Set(listed.map(({ live }) => live.metadata.uid));
  // A rollout may have taken minutes, and made new claims.
  const snapshot = plan.steps.some(isWrite) ? new Snapshot(set) : plan.basis.snapshot;
  const { claims } = await claimsOwnedBy(client, snapshot, [...going, ...listed.map(({ live }) => live)]);
  const spared = claims.filter(({ live }) => !goingToo.has(live.metadata.uid));
  await Promise.all(
    spared.map((claim) => editOwners(run, claim, (all) => [...othersAmong(all, claim), selfOf(claim)])),
  );
  await deletion();
  await Promise.all(spared.map((claim) => disownOnceAlone(run, claim)));
  return spared.map(
    ({ live, owner }) => `${describe(refOf(live))}: it holds data, and outlives ${describe(refOf(owner))}`,
  );
}

function selfOf({ live: { apiVersion, kind, metadata } }: Existing): References[number] {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid };
}

function othersAmong(references: References, { live }: Existing): References {
  return references.filter(({ uid }) => uid !== live.metadata.uid);
}

/** While an owner is still there, its controller could claim it again. It then goes on owning itself, which does no harm. */
async function disownOnceAlone(run: Execution, claim: Existing): Promise<void> {
  const owners = othersAmong(claim.live.metadata.ownerReferences ?? [], claim);
  for (let attempt = 0, until = Date.now() + OWNERS_GOING_MS; Date.now() < until; attempt++) {
    const graph = new OwnerGraph(run.client, new Map());
    const found = await Promise.all(owners.map((reference) => graph.ownerOf(claim.live, reference)));
    if (found.every((owner) => owner === "gone")) {
      const gone = new Set(owners.map(({ uid }) => uid));
      return editOwners(run, claim, (all) => othersAmong(all, claim).filter(({ uid }) => !gone.has(uid)));
    }
    await pause(backoffMs(attempt), run.client.patience.signal);
  }
}

async function editOwners(
  run: Execution,
  claim: Existing,
  edit: (references: References) => References,
): Promise<void> {
  const current = await run.client.get(claim.type, claim.live.metadata);
  if (current?.metadata.uid !== claim.live.metadata.uid) return;
  const { resourceVersion, ownerReferences = [] } = current.metadata;
  try {
    await run.client
      .mergePatch(claim.type, current.metadata, {
        metadata: { resourceVersion, ownerReferences: edit(ownerReferences) },
      })
      .catch(ignoring(404));
  } catch (error) {
    if (!hasCode(error, 409) || Date.now() > run.client.patience.until) throw error;
    await editOwners(run, claim, edit);
  }
}
