import { describe, type ObjectRef } from "../../manifest/object";

/** An object that holds a set up. */
export interface Holdup {
  readonly object: ObjectRef;
  readonly detail?: string;
  /** Why its Pods are not ready, which says more than its own status. */
  readonly reason?: string;
}

const HOLDUPS_SHOWN = 3;
const LONGEST_CAUSE = 160;

/** Text from a server, cut down to part of a line. */
export function briefly(text: string): string {
  const line = text.replace(/\s+/g, " ").trim().replace(/\.$/, "");
  return line.length > LONGEST_CAUSE ? `${line.slice(0, LONGEST_CAUSE)}…` : line;
}

/** Such as `prod.shop: 4 of 5 ready; Deployment shop/web: ImagePullBackOff`. */
export function progressLine(
  name: string,
  holdups: readonly Holdup[],
  counts?: { ready: number; total: number },
): string {
  const causes = holdups
    .toSorted(
      (left, right) =>
        Number(!left.reason) - Number(!right.reason) || describe(left.object).localeCompare(describe(right.object)),
    )
    .slice(0, HOLDUPS_SHOWN)
    .map(({ object, detail, reason }) => `${briefly(describe(object))}: ${briefly(reason || detail || "not ready")}`);
  const parts = [
    ...(counts ? [`${counts.ready} of ${counts.total} ready`] : []),
    ...causes,
    ...(holdups.length > HOLDUPS_SHOWN ? [`and ${holdups.length - HOLDUPS_SHOWN} more`] : []),
  ];
  return `${name}: ${parts.join("; ")}`;
}
