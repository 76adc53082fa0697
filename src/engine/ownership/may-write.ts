import { isRelease } from "../../helm/chart";
import type { LiveObject } from "../../kube/client";
import { refOf } from "../../manifest/object";
import { selects } from "../../manifest/selector";
import { type DeclaredSet, labelOf, parseLabel, type SetId } from "../set";
import { entriesOf } from "../update/managed-fields";
import { comesWithNamespace } from "./kinds";
import { PART_OF } from "./mark";
import type { Standing } from "./standing";

/** On what grounds a set may write an object that exists. */
export interface Grant {
  /** `handover` is between sets of one state. `namespace` is for what Kubernetes made in a Namespace of that state's. */
  readonly by: "membership" | "handover" | "takeOver" | "adoption" | "migration" | "namespace" | "release";
  /** The set that it is taken from. */
  readonly from?: string;
  /** Whether it is to be released, and not deleted, when it leaves. */
  readonly isAdopted?: boolean;
}

export interface Denial {
  readonly reason: string;
}

export interface WriteFacts {
  readonly set: Pick<DeclaredSet, "name" | "namespace" | "options">;
  readonly live: LiveObject;
  readonly standing: Standing;
  /** Of the other set whose mark it has: whether that still declares it, and whether its inventory still lists it. */
  readonly holder?: { readonly declaresIt: boolean; readonly listsIt: boolean };
  readonly isInOwnNamespace?: boolean;
  readonly isMigrating?: boolean;
}

/** The field managers of kubernetes_manifest, kubectl_manifest and k8s_manifest. */
const TERRAFORM_MANAGERS = /^(Terraform|HashiCorp|kubectl|terraform-provider-.*)$/;

/** Whether `takeOver` names a set. A name alone stands for that name in any namespace. */
export function takesOver({ options }: WriteFacts["set"], other: SetId): boolean {
  return options.takeOver?.some((label) => label === other.name || label === labelOf(other)) ?? false;
}

/** Decides whether a set may write an object that it declares and that exists. The first rule that fits counts. */
export function mayWrite(facts: WriteFacts): Grant | Denial {
  const { set, live, standing, holder } = facts;
  const ref = refOf(live);
  if (standing.is === "newer")
    return { reason: "A newer release of cdktf-manifests wrote this object. Upgrade the package." };
  if (standing.is === "member") return { by: standing.isHelms ? "release" : "membership", isAdopted: standing.adopted };
  // A namesake that is in use makes the whole set foreign, so this is what an unfinished or destroyed one left.
  if (standing.is === "namesake's")
    return { by: "takeOver", from: labelOf(set), isAdopted: standing.adopted && !takesOver(set, set) };

  if (standing.is === "another set's") {
    const from = standing.set;
    if (takesOver(set, parseLabel(from))) return { by: "takeOver", from };
    if (standing.isOfOwnState && !holder?.declaresIt) return { by: "handover", from, isAdopted: standing.adopted };
    if (holder?.listsIt)
      return {
        reason: `This object belongs to the set ${from}. Declare it in one set only. To move it here, set takeOver: ["${parseLabel(from).name}"].`,
      };
  }
  if (standing.is === "unmarked" && facts.isInOwnNamespace && comesWithNamespace(ref)) return { by: "namespace" };

  // A release that is continued is as much the set's as one that it installed.
  if (isRelease(ref)) {
    if (facts.isMigrating || selects(set.options.adopt, ref)) return { by: "migration" };
    return {
      reason: `This Helm release already exists, and is not this set's. To continue it, list its helm_release in migrateFrom, or set adopt to true or to [{ kind: "Release" }].`,
    };
  }

  const managers = [
    ...new Set(entriesOf(live).flatMap(({ manager = "", subresource }) => (subresource ? [] : [manager]))),
  ];
  const isInOtherApplySet = standing.is === "unmarked" && live.metadata.labels?.[PART_OF] !== undefined;
  if (facts.isMigrating && !isInOtherApplySet && managers.some((manager) => TERRAFORM_MANAGERS.test(manager)))
    return { by: "migration" };
  if (selects(set.options.adopt, ref)) return { by: "adoption", isAdopted: true };
  const origin =
    standing.is === "unmarked"
      ? `it belongs to no set${writtenBy(live, managers)}`
      : `the set ${standing.set} left it behind`;
  return {
    reason: `This object already exists, and ${origin}. To take it over, set adopt. To change only some of its fields, use patches.`,
  };
}

function writtenBy(live: LiveObject, managers: readonly string[]): string {
  const release = live.metadata.annotations?.["meta.helm.sh/release-name"];
  if (release) return ` (it is part of the Helm release ${release})`;
  return managers.length > 0 ? ` (written by ${managers.join(", ")})` : "";
}
