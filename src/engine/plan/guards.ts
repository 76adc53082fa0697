import { type Problem, problemsOf } from "../../common/problem";
import { describe } from "../../manifest/object";
import { serialize } from "../ownership/inventory";
import { markOf } from "../ownership/mark";
import { protectionOf } from "../ownership/may-remove";
import { takesOver } from "../ownership/may-write";
import { labelOf } from "../set";
import type { Basis } from "./basis";
import { inventoryDuring } from "./bookkeeping";
import type { Plan } from "./plan";
import { isDestruction, isWrite } from "./steps";

// Reasons not to go ahead with a plan. They need nothing but the plan.

/** Whether the set's name is in use by someone whom `takeOver` does not name. */
export function isOthersSet({ phase, set }: Basis): boolean {
  return phase === "foreign" && !takesOver(set, set);
}

export function nameInUse({ set, inventory }: Basis): Problem {
  const owner = inventory?.stack ? "another Terraform state" : "the command line";
  return {
    message: [
      `The cluster already has a set named ${labelOf(set)}, which ${owner} applied.`,
      "If that is another project's or another workspace's, give this set another name, and check that host is the right cluster.",
      `If its objects should be this state's now, as after the state was lost, set takeOver: ["${set.name}"], or import it: terraform import ADDRESS ${set.name}`,
    ].join("\n"),
  };
}

export function deniedWrites({ settled }: Pick<Plan, "settled">): Problem[] {
  return settled.flatMap(({ action, ref, source, reason = "" }) =>
    action === "refuse" ? [{ where: source.locate(), object: describe(ref), message: reason }] : [],
  );
}

export function protectedObjects({ steps, basis: { set, policy } }: Plan): Problem[] {
  return steps.filter(isDestruction).flatMap(({ action, ref, live }) => {
    const protection = protectionOf(ref, markOf(live), set.options, policy.preventsDestroy);
    return protection ? [{ object: describe(ref), message: `This plan would ${action} it, but ${protection}` }] : [];
  });
}

/** During a run the inventory holds the old names and the new. */
export function oversizedInventory(plan: Plan): readonly Problem[] {
  try {
    if (plan.steps.some(isWrite)) serialize(plan.basis.set, { ...inventoryDuring(plan), uids: undefined });
    return [];
  } catch (error) {
    return problemsOf(error);
  }
}
