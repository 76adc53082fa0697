import { hasKeepPolicy, releaseOf } from "../../helm/chart";
import { FIELD_MANAGER, type LiveObject } from "../../kube/client";
import { keyOf, refOf } from "../../manifest/object";
import { selects } from "../../manifest/selector";
import { type DeclaredSet, labelOf, type Policy } from "../set";
import { entriesOf, isAppliedBy } from "../update/managed-fields";
import { shortUid } from "./inventory";
import { type Mark, MARK_VERSION, markOf } from "./mark";

/** What a set has on record of its members. */
export interface Membership {
  readonly keys: ReadonlySet<string>;
  /** As in the inventory. The first release recorded none. */
  readonly uids: ReadonlySet<string> | undefined;
  /** The keys of the Helm releases that the set has, or is taking over. */
  readonly releases?: ReadonlySet<string>;
}

/** How a member is to be treated when it leaves. */
export type Terms = Pick<Mark, "adopted" | "retain" | "protect" | "keep" | "declaredAs">;

/** Whose an object is, as one set sees it. */
export type Standing =
  /** `isHelms` if Helm wrote it, for a release that is now the set's. */
  | ({ readonly is: "member"; readonly hasLostMark?: boolean; readonly isHelms?: boolean } & Terms)
  /** It has the set's name, but from another Terraform state or from the command line. */
  | ({ readonly is: "namesake's" } & Terms)
  | ({ readonly is: "another set's"; readonly set: string; readonly isOfOwnState: boolean } & Terms)
  | { readonly is: "unmarked" }
  | { readonly is: "newer" };

export function standingOf(
  live: LiveObject,
  set: Pick<DeclaredSet, "name" | "namespace" | "options">,
  { owns }: Pick<Policy, "owns">,
  membership: Membership,
): Standing {
  const mark = markOf(live);
  // What Helm has put into a release goes where the release goes.
  const release = releaseOf(live);
  const isInOwnRelease = release !== undefined && membership.releases?.has(keyOf(release));
  const keep = (release && hasKeepPolicy(live)) || mark?.keep;
  if (mark) {
    const { adopted, retain, protect, declaredAs } = mark;
    const terms = { adopted, retain, protect, keep, declaredAs };
    if (mark.v !== MARK_VERSION) return { is: "newer" };
    if (mark.set === labelOf(set)) return { is: owns(mark.stack) ? "member" : "namesake's", ...terms };
    if (isInOwnRelease && owns(mark.stack)) return { is: "member", ...terms };
    return { is: "another set's", set: mark.set, isOfOwnState: owns(mark.stack), ...terms };
  }
  if (isInOwnRelease) return { is: "member", isHelms: true, keep };
  // `kubectl replace` wipes a mark. A namesake that someone else made has another UID, and no fields of ours.
  const ref = refOf(live);
  if (!membership.keys.has(keyOf(ref))) return { is: "unmarked" };
  if (membership.uids?.has(shortUid(live))) return { is: "member", hasLostMark: true };
  if (!entriesOf(live).some(isAppliedBy(FIELD_MANAGER))) return { is: "unmarked" };
  const mayBeAdopted = membership.uids !== undefined || selects(set.options.adopt, ref);
  return { is: "member", hasLostMark: true, adopted: mayBeAdopted || undefined };
}
