import { stringAt } from "../../common/json";
import { abridge, type Problem } from "../../common/problem";
import type { LiveObject } from "../../kube/client";
import { isBuiltIn } from "../../manifest/kinds";
import { describe, refOf } from "../../manifest/object";
import { selects } from "../../manifest/selector";
import { isContainer } from "../ownership/kinds";
import { markOf } from "../ownership/mark";
import { mayCollect, mayRemove } from "../ownership/may-remove";
import { standingOf } from "../ownership/standing";
import { claimsOwnedBy } from "../read/claims";
import { contentsOf } from "../read/contents";
import type { Basis } from "./basis";
import { type Destruction, isDestruction, isRemoval, type Removal, type Step } from "./steps";

export function takesClaimsAlong(live: LiveObject | undefined): boolean {
  return stringAt(live, ["spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"]) === "Delete";
}

/** Whether it is of a kind that usually has dependents worth naming. */
export function isLikelyOwner(live: LiveObject): boolean {
  return !isBuiltIn(live.apiVersion) || takesClaimsAlong(live) || isContainer(refOf(live));
}

/**
 * Adds steps for what Kubernetes would delete along with the objects that these steps delete or replace.
 * @param isWorthLooking Which of those objects to look at.
 */
export async function withDependents(
  basis: Basis,
  steps: readonly Step[],
  refusals: Problem[],
  isWorthLooking: (live: LiveObject) => boolean = () => true,
): Promise<Step[]> {
  const destructions = steps.filter(isDestruction);
  const going = destructions.map(({ live }) => live);
  const contents = await contentSteps(basis, destructions, refusals);
  const owners = [...going.filter(isWorthLooking), ...contents.map(({ live }) => live)];
  const { claims, isComplete } = await claimsOwnedBy(basis.client, basis.snapshot, owners);
  const claimSteps = claims.map(({ type, live, owner }): Removal => {
    const ref = refOf(live);
    return {
      type,
      ref,
      live,
      goesWith: "owner",
      ...mayCollect(ref, basis.set.options, describe(refOf(owner)), markOf(live)),
    };
  });

  // A member that was merely to be kept now has a step that says more.
  const superseded = new Set([...contents, ...claimSteps].map(({ live }) => live.metadata.uid));
  const own = steps.filter((step) => step.action !== "keep" || !superseded.has(step.live.metadata.uid));
  const checked = isComplete ? own : own.map((step) => withUnseenClaims(basis, step, refusals));
  return [...checked, ...contents, ...claimSteps];
}

function withUnseenClaims({ set }: Basis, step: Step, refusals: Problem[]): Step {
  if (!isDestruction(step) || !takesClaimsAlong(step.live) || set.options.forceDestroy === true) return step;
  refusals.push({
    object: describe(step.ref),
    message:
      "Its claims would be deleted with it, and this identity may not list persistentvolumeclaims to keep them. Grant that right, or set forceDestroy: true.",
  });
  return step;
}

/** A Namespace or CRD that is deleted only if it is empty takes nothing along. One that is forced or replaced does. */
async function contentSteps(
  basis: Basis,
  destructions: readonly Destruction[],
  refusals: Problem[],
): Promise<Removal[]> {
  const { client, set, policy, membership } = basis;
  const isForced = ({ ref }: Destruction): boolean => selects(set.options.forceDestroy, ref);
  const containers = destructions.filter((step) => isContainer(step.ref) && (!isRemoval(step) || isForced(step)));
  const going = new Map(destructions.map(({ live }) => [live.metadata.uid, live]));
  const isDisposable = (live: LiveObject): boolean => {
    const standing = standingOf(live, set, policy, membership);
    return mayRemove({ ref: refOf(live), options: set.options, standing })?.action === "delete";
  };
  const found = await contentsOf(
    client,
    containers.map(({ live }) => live),
    [...going.values()],
  );
  return containers.flatMap((container, index) => {
    const { objects = [], unseen = [] } = found[index] ?? {};
    const others = [
      ...objects.filter(({ live }) => !isDisposable(live)).map(({ live }) => describe(refOf(live))),
      ...unseen,
    ];
    if (others.length > 0 && !isForced(container))
      refusals.push({
        object: describe(container.ref),
        message: `An immutable field changes, and replacing it would delete ${abridge(others)}. Set forceDestroy to do that.`,
      });
    const reason = `it goes with ${describe(container.ref)}`;
    return objects
      .filter(({ live }) => !going.has(live.metadata.uid))
      .map((existing): Removal => ({
        ...existing,
        ref: refOf(existing.live),
        action: "delete",
        reason,
        goesWith: "container",
      }));
  });
}
