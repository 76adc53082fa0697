import { ManifestsError } from "../../common/problem";
import type { LiveObject } from "../../kube/client";
import { CRD } from "../../manifest/kinds";
import { groupKindOf, refOf } from "../../manifest/object";
import { selects } from "../../manifest/selector";
import { timeoutMs } from "../options";
import { holdsData, isContainer, isSystemNamespace } from "../ownership/kinds";
import { markOf } from "../ownership/mark";
import { protectionOf } from "../ownership/may-remove";
import type { Context } from "../set";
import type { Obstacle } from "../update/obstacle";
import { jobOutcomeOf } from "../wait/readiness";
import { takesClaimsAlong } from "./dependents";

/** The wait for the garbage collector, and time for the rest of the run. */
const CRD_REPLACEMENT_SECONDS = 60;

type Terms = Pick<Context, "set" | "policy">;

/** How a Job has ended, if it has and nothing forbids running it again. Deleting such a Job stops no work. */
export function rerunnableOutcome({ set, policy }: Terms, live: LiveObject): ReturnType<typeof jobOutcomeOf> {
  const ref = refOf(live);
  if (groupKindOf(ref) !== "Job.batch" || selects(set.options.retain, ref)) return undefined;
  return protectionOf(ref, markOf(live), set.options, policy.preventsDestroy) ? undefined : jobOutcomeOf(live);
}

/** Throws unless the object may be deleted and created again. */
export function requireReplaceable(terms: Terms, live: LiveObject, { cause, remedy }: Obstacle): void {
  if (rerunnableOutcome(terms, live)) return;
  const { options } = terms.set;
  const { replaceImmutable, retain } = options;
  const ref = refOf(live);
  const isPrecious = holdsData(ref) || takesClaimsAlong(live) || isContainer(ref) || selects(retain, ref);
  if (!selects(replaceImmutable, ref) || (isPrecious && replaceImmutable === true) || isSystemNamespace(ref)) {
    const optIn = isPrecious ? "name it in a replaceImmutable selector" : "set replaceImmutable";
    throw new ManifestsError(`${cause} ${remedy}, or ${optIn} to delete the object and create it again.`);
  }
  if (groupKindOf(ref) === CRD && timeoutMs(options) < CRD_REPLACEMENT_SECONDS * 1000)
    throw new ManifestsError(
      `${cause} Replacing a CRD takes a while: raise timeout to ${CRD_REPLACEMENT_SECONDS} or more.`,
    );
}
