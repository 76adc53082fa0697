import type { V1StatusCause } from "@kubernetes/client-node";
import type { KubeClient } from "../../kube/client";
import { hasCode, type KubeError } from "../../kube/errors";
import { type FieldPath, formatPath, toJson, valueAt } from "../../common/json";
import { isSecret } from "../../manifest/object";
import { allocationsOf, isAllocationRefusal } from "./allocations";
import type { Subject } from "./subject";

/** Why a live object cannot become what a valid manifest declares. */
export interface Obstacle {
  readonly cause: string;
  /** What the manifest would have to say for the object to stay. It starts a sentence, and has no full stop. */
  readonly remedy: string;
}

const IMMUTABLE =
  /immutable|may not change once set|cannot change roleRef|updates to .* are forbidden|may not be changed|pod updates may not change/;
const UNDO = "Undo the change";

export function pathOf({ field = "" }: V1StatusCause): FieldPath {
  const steps = field.split(/[.[\]]+/).filter(Boolean);
  return steps.map((step) => (/^\d+$/.test(step) ? Number(step) : step));
}

export function obstacleAt(path: FieldPath): Obstacle {
  return { cause: `${formatPath(path)} cannot change once the object exists.`, remedy: UNDO };
}

/** Throws if the refusal is not down to the live object's state. */
export async function obstacleIn(client: KubeClient, subject: Subject, refusal: KubeError): Promise<Obstacle> {
  if (isAllocationRefusal(refusal)) throw refusal;
  const causes = refusal.causes.filter(({ field }) => field);
  if (refusal.code !== 422 || causes.length === 0 || /denied (the )?request/.test(refusal.said)) throw refusal;
  // The manifest's own faults come first. An identity that may not create has to take its validity on trust.
  await requireCreatable(client.with({ authUntil: 0 }), subject).catch((error: unknown) => {
    if (!hasCode(error, 403)) throw error;
  });
  const immutable = causes.filter(({ message = "" }) => IMMUTABLE.test(message));
  const named = immutable.length > 0 ? immutable : causes;
  const fields = [...new Set(named.map(({ field }) => field))].join(" and ");
  const said = named.map(({ field, message }) => `${field}: ${message}`).join("; ");
  const settings = new Set(named.flatMap((cause) => settingFor(subject, pathOf(cause))));
  return {
    cause:
      immutable.length > 0
        ? `${fields} cannot change once the object exists.`
        : `The manifest is valid, but the live object cannot be changed to match it (${said}).`,
    remedy: settings.size > 0 ? `Put ${[...settings].join(" and ")} in the manifest` : UNDO,
  };
}

function settingFor({ live, body }: Subject, path: FieldPath): string[] {
  const value = valueAt(live, path);
  const isShort = value !== undefined && toJson(value).length <= 80;
  const isTellable = isShort && !isSecret(live) && toJson(value) !== toJson(valueAt(body, path));
  return isTellable ? [`${formatPath(path)}: ${toJson(value)}`] : [];
}

/** Throws unless the declaration would be accepted once the live object has gone. */
export async function requireCreatable(
  client: KubeClient,
  { type, body, live }: Pick<Subject, "type" | "body" | "live">,
): Promise<void> {
  try {
    await client.create(type, body, { dryRun: true });
  } catch (error) {
    // The server validates first, so "already exists" means valid. An address is free once the old object has gone.
    const isHeldByOld = ({ message = "" }): boolean =>
      allocationsOf(live).some((held) => held.endsWith(` ${/\d[\d.]*/.exec(message)?.[0]}`));
    if (!hasCode(error, 409) && !(hasCode(error, 422) && isAllocationRefusal(error) && error.causes.every(isHeldByOld)))
      throw error;
  }
}
