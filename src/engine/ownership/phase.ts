import type { Policy } from "../set";
import type { Inventory } from "./inventory";

/**
 * Where a set stands in the cluster, as one run sees it. docs/architecture.md has the diagram.
 *
 * - `absent`: it has no inventory.
 * - `installing`: a first apply has begun, and none has finished. Any state may resume it.
 * - `applied`: the last apply finished.
 * - `updating`: a later apply is under way, or stopped short.
 * - `orphaned`: its Terraform resource has gone, and what it still lists waits for another set to take it.
 * - `foreign`: another state, or the command line, has finished an apply of it.
 * - `hidden`: the identity may not read its inventory.
 */
export type Phase = "absent" | "installing" | "applied" | "updating" | "orphaned" | "foreign" | "hidden";

export function phaseOf(inventory: Inventory | "hidden" | undefined, policy: Pick<Policy, "owns">): Phase {
  if (inventory === undefined || inventory === "hidden") return inventory ?? "absent";
  const { instance, state, stack, members } = inventory;
  if (instance === undefined && state === "applying") return "installing";
  if (!policy.owns(stack) && (instance !== undefined || members.length > 0)) return "foreign";
  if (instance === undefined) return "orphaned";
  return state === "applied" ? "applied" : "updating";
}

/** Whether the next apply has to wait for every member, and not only for those that it writes. */
export function isUnfinished(phase: Phase, policy: Pick<Policy, "isUnfinished">): boolean {
  return policy.isUnfinished || phase === "absent" || phase === "installing" || phase === "updating";
}

/** Whether another resource instance has applied the set since this one did, as under `create_before_destroy`. */
export function isSuperseded(inventory: Inventory | undefined, { instance }: Pick<Policy, "instance">): boolean {
  return instance !== undefined && inventory?.instance !== undefined && inventory.instance !== instance;
}
