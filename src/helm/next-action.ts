import type { Revision } from "./history";

/**
 * What a run does about a release.
 *
 * - `none`: the recorded rendering stands.
 * - `install`, `upgrade`: the chart is rendered, and that event's hooks run.
 * - `restore`: Helm was run by hand since. The set's last rendering becomes a new revision, and no hook runs.
 * - `continue`: the set takes up what is there already, and no hook runs.
 */
export type ReleaseAction = "none" | "install" | "upgrade" | "restore" | "continue";

function hasSucceeded({ status }: Revision): boolean {
  return status === "deployed" || status === "superseded";
}

/** Those since the release was last uninstalled, in part or with its history kept. */
function current(revisions: readonly Revision[]): Revision[] {
  return revisions.slice(revisions.findLastIndex(({ status }) => status.startsWith("uninstall")) + 1);
}

/** The last revision that a set rolled out in full. Drift is judged against it. */
export function appliedRevision(revisions: readonly Revision[]): Revision | undefined {
  return current(revisions).findLast((revision) => revision.isOurs && hasSucceeded(revision));
}

/** @param isUnchanged Whether the chart and its values are those of the applied revision. */
export function nextAction(revisions: readonly Revision[], isUnchanged: boolean): ReleaseAction {
  // Helm would upgrade a failed install, and so never run the install hook that failed.
  if (!current(revisions).some(hasSucceeded)) return "install";
  const applied = appliedRevision(revisions);
  if (!applied || !isUnchanged) return "upgrade";
  const later = revisions.filter(({ version }) => version > applied.version);
  if (later.length === 0) return "none";
  return later.some(({ isOurs }) => isOurs) ? "upgrade" : "restore";
}
