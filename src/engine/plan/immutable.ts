import { toJson } from "../../common/json";
import { ManifestsError } from "../../common/problem";
import type { KubeClient } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { hasCode, type KubeError } from "../../kube/errors";
import { CRD } from "../../manifest/kinds";
import { groupKindOf } from "../../manifest/object";
import { selects } from "../../manifest/selector";
import { timeoutMs } from "../options";
import { holdsData, isContainer, isSystemNamespace } from "../ownership/kinds";
import type { DeclaredSet } from "../set";
import { takesClaimsAlong } from "./dependents";
import type { Write } from "./steps";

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
  { ref, body, live }: Write,
  fields: readonly string[],
): Promise<void> {
  const { replaceImmutable, retain } = set.options;
  const cause = `${fields.join(" and ")} cannot change once the object exists.`;
  const isPrecious = holdsData(ref) || takesClaimsAlong(live) || isContainer(ref) || selects(retain, ref);
  if (!selects(replaceImmutable, ref) || (isPrecious && replaceImmutable === true) || isSystemNamespace(ref)) {
    const optIn = isPrecious ? "name it in a replaceImmutable selector" : "set replaceImmutable";
    throw new ManifestsError(`${cause} Undo the change, or ${optIn} to delete the object and create it again.`);
  }
  if (groupKindOf(ref) === CRD && timeoutMs(set.options) < CRD_REPLACEMENT_SECONDS * 1000)
    throw new ManifestsError(
      `${cause} Replacing a CRD takes a while: raise timeout to ${CRD_REPLACEMENT_SECONDS} or more.`,
    );
  try {
    await client.create(type, body, { dryRun: true });
  } catch (error) {
    // The server validates first, so "already exists" means valid. An address is free once the old object has gone.
    const isHeldByOld = ({ message = "" }): boolean =>
      message.includes("already allocated") && toJson(live).includes(/\d[\d.]*/.exec(message)?.[0] ?? "\0");
    if (!hasCode(error, 409) && !(hasCode(error, 422) && error.causes.every(isHeldByOld))) throw error;
  }
}
