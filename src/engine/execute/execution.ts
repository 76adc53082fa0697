import { abridge, ManifestsError } from "../../common/problem";
import { describe } from "../../manifest/object";
import type { Approval } from "../plan/effects";
import type { Plan } from "../plan/plan";
import type { Step } from "../plan/steps";
import type { Run } from "../set";
import type { Journal } from "./journal";

/** A run that is carrying out a plan. */
export interface Execution extends Run {
  readonly plan: Plan;
  /** What was shown and agreed to. Since then the cluster may have changed, and the plan with it. */
  readonly approval: Approval;
  /** Only for a run that is rolled back if it fails. */
  readonly journal?: Journal;
}

/** Sees each plan before it is acted on, and may throw to stop it. */
export type Approve = (plan: Plan) => Approval | Promise<Approval>;

export function requireApproved(approval: Approval, steps: readonly Step[]): void {
  const unlisted = steps.flatMap((step) => approval.unlisted(step));
  if (unlisted.length === 0) return;
  const lines = unlisted.map(({ action, object }) => `${action} ${describe(object)}`);
  throw new ManifestsError(
    `This run would have to ${abridge(lines)}, which its plan did not list. The cluster or a value has changed since the plan was made. Plan again.`,
  );
}

export function listOf(lines: readonly string[]): string {
  return lines.map((line) => `- ${line}`).join("\n");
}
