import { releaseAsManifest, releaseRef } from "../../helm/chart";
import type { History } from "../../helm/history";
import type { LiveObject } from "../../kube/client";
import { keyOf } from "../../manifest/object";
import { markOf } from "../ownership/mark";
import { type Standing, standingOf } from "../ownership/standing";
import type { Basis } from "../plan/basis";

/** A release as if it were one object, so that the rules on objects can judge it. Undefined if it is not installed. */
export function asObject(history: History): LiveObject | undefined {
  const { last, revisions, id } = history;
  // The mark is on the last revision that a set wrote.
  const secret =
    last && last.status !== "uninstalled" && history.secretOf(revisions.findLast(({ isOurs }) => isOurs) ?? last);
  if (!secret) return undefined;
  const { object } = releaseAsManifest(id);
  const { uid, resourceVersion, annotations } = secret.metadata;
  return { ...object, metadata: { ...object.metadata, uid, resourceVersion, annotations } };
}

export function standingOfRelease({ set, policy, membership }: Basis, history: History, live: LiveObject): Standing {
  // `helm upgrade` drops the mark of the revision that it supersedes, and keeps its labels.
  const hasLostMark =
    !markOf(live) && history.last?.inputs !== undefined && membership.keys.has(keyOf(releaseRef(history.id)));
  return hasLostMark ? { is: "member", hasLostMark } : standingOf(live, set, policy, membership);
}
