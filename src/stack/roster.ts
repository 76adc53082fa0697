import { stringAt } from "../common/json";
import { groupKindOf, keyOf, type Manifest, type ObjectRef } from "../manifest/object";
import type { Selection } from "../manifest/selector";

/**
 * Which set declares which object, by set name. It is provider configuration, since that is all that Terraform shows
 * a resource that it is deleting. It holds placeholders and no references, which would make cycles.
 */
export type RosterEntries = Record<string, RosterEntry>;

export interface RosterEntry {
  /** The name of the set's Terraform resource. */
  readonly address: string;
  /** Where its bookkeeping is, if that is not where this provider keeps it. */
  readonly namespace?: string;
  /** Whether it has `count` or `forEach`. */
  readonly isRepeated?: boolean;
  readonly hasDependencies?: boolean;
  /** The address of its cluster's clean-up resource. */
  readonly cleanup?: string;
  /** The addresses of the sets that it depends on, and that Terraform never destroys without it. */
  readonly after?: readonly string[];
  /** For destroying it when its first apply has failed, and there is no state to say so. */
  readonly forceDestroy?: Selection;
  /** The keys of the workloads that its autoscalers target. */
  readonly autoscales?: readonly string[];
  /** Names, by `Kind.group namespace`. */
  readonly objects: Record<string, string[]>;
}

export function autoscaledBy(manifests: readonly Manifest[]): RosterEntry["autoscales"] {
  const keys = manifests
    .filter(({ object }) => groupKindOf(object) === "HorizontalPodAutoscaler.autoscaling")
    .map(({ object }) => {
      const [apiVersion = "apps/v1", kind = "", name = ""] = ["apiVersion", "kind", "name"].map((field) =>
        stringAt(object, ["spec", "scaleTargetRef", field]),
      );
      return keyOf({ apiVersion, kind, name, namespace: object.metadata.namespace });
    });
  return keys.length > 0 ? keys.sort() : undefined;
}

export function rosterObjects(refs: readonly ObjectRef[]): RosterEntry["objects"] {
  const objects: RosterEntry["objects"] = {};
  for (const ref of refs) (objects[[groupKindOf(ref), ref.namespace].filter(Boolean).join(" ")] ??= []).push(ref.name);
  for (const names of Object.values(objects)) names.sort();
  return objects;
}
