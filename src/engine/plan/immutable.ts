import type { KubeClient, LiveObject } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { hasCode, type KubeError } from "../../kube/errors";
import { stringAt, toJson } from "../../common/json";
import { CRD } from "../../manifest/kinds";
import { groupKindOf, refOf } from "../../manifest/object";
import { abridge, ManifestsError } from "../../common/problem";
import { selects } from "../../manifest/selector";
import { contentsOf, isContainer } from "../read/contents";
import type { Change } from "./compare";
import { timeoutMs } from "../options";
import { isRetained, isSystemNamespace, isVolume, ownMark } from "./removals";
import type { DeclaredSet } from "../set";

const IMMUTABLE =
  /immutable|may not change once set|cannot change roleRef|updates to .* are forbidden|may not be changed|pod updates may not change/;

/** The wait for the garbage collector, and time for the rest of the run. */
const CRD_REPLACEMENT_SECONDS = 60;

/** The fields that cannot change, if those are all that the server objects to. */
export function immutableFields(error: KubeError): string[] | undefined {
  const { code, causes } = error;
  // A Job's new template also fails to match the selector that the server once generated.
  const isConsequence = (message: string): boolean => /does not match template|must be '/.test(message);
  const fields = causes.filter(({ message = "" }) => IMMUTABLE.test(message)).map(({ field }) => field ?? "");
  const isAll = causes.every(({ message = "" }) => IMMUTABLE.test(message) || isConsequence(message));
  return code === 422 && fields.length > 0 && isAll ? [...new Set(fields)] : undefined;
}

/** Throws unless the object may be deleted and created again, and is certain to be accepted then. */
export async function requireReplaceable(
  client: KubeClient,
  set: DeclaredSet,
  type: ResourceType,
  change: Change,
  fields: readonly string[],
): Promise<void> {
  const { ref, body, live } = change;
  const { replaceImmutable, retain, forceDestroy } = set.options;
  const cause = `${fields.join(" and ")} cannot change once the object exists.`;
  const isPrecious = isVolume(ref) || takesClaimsAlong(live) || isContainer(ref) || selects(retain, ref);
  if (!selects(replaceImmutable, ref) || (isPrecious && replaceImmutable === true) || isSystemNamespace(ref)) {
    const optIn = isPrecious ? "name it in a replaceImmutable selector" : "set replaceImmutable";
    throw new ManifestsError(`${cause} Undo the change, or ${optIn} to delete the object and create it again.`);
  }
  if (groupKindOf(ref) === CRD && timeoutMs(set.options) < CRD_REPLACEMENT_SECONDS * 1000)
    throw new ManifestsError(
      `${cause} Replacing a CRD takes a while: raise timeout to ${CRD_REPLACEMENT_SECONDS} or more.`,
    );
  if (live && isContainer(ref) && !selects(forceDestroy, ref)) {
    const others = await contentsOf(client, live, (object) => isDisposable(set, object));
    if (others.length > 0)
      throw new ManifestsError(`${cause} Replacing it would delete ${abridge(others)}. Set forceDestroy to do that.`);
  }
  try {
    await client.create(type, body, { dryRun: true });
  } catch (error) {
    // The server validates first, so "already exists" means valid. An address is free once the old object has gone.
    const isHeldByOld = ({ message = "" }): boolean =>
      message.includes("already allocated") && toJson(live).includes(/\d[\d.]*/.exec(message)?.[0] ?? "\0");
    if (!hasCode(error, 409) && !(hasCode(error, 422) && error.causes.every(isHeldByOld))) throw error;
  }
}

function takesClaimsAlong(live: LiveObject | undefined): boolean {
  return stringAt(live, ["spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"]) === "Delete";
}

/** Whether it is the set's own, and neither adopted nor retained. */
function isDisposable(set: DeclaredSet, object: LiveObject): boolean {
  const mark = ownMark(set, object);
  return mark !== undefined && !mark.adopted && !isRetained(set, refOf(object), mark);
}
