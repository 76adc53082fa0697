import { abridge } from "../../common/problem";
import { releaseOf } from "../../helm/chart";
import { keyOf, type ObjectRef } from "../../manifest/object";
import { markOf } from "../ownership/mark";
import { isContainer } from "../ownership/kinds";
import type { Grant } from "../ownership/may-write";
import type { Recording } from "../release/steps";
import { isRemoval, type Step } from "./steps";

/** What a reviewer has to know of a step, beyond the fields that it changes. It is plain data, and holds no value. */
export interface Effect {
  readonly action:
    | "delete"
    | "replace"
    | "release"
    | "take over"
    | "change"
    | "keep"
    | "hand over"
    | "restart"
    | "install"
    | "upgrade"
    | "restore"
    | "run";
  readonly object: ObjectRef;
  readonly note?: string;
  /** Whether it depends on something that the plan could not know. */
  readonly isPossible?: boolean;
}

/** These happen only if the approved plan has them. */
const GUARDED = new Set<Effect["action"]>([
  "delete",
  "replace",
  "release",
  "take over",
  "change",
  "install",
  "upgrade",
]);

export function destroys({ action }: Effect): boolean {
  return action === "delete" || action === "replace";
}

function originOf({ by, from }: Grant): string | undefined {
  if (from) return `from the set ${from}`;
  if (by === "adoption") return "it is adopted";
  return by === "migration" ? "from another Terraform resource" : undefined;
}

function recordingEffects({ ref: object, change, grant, obstacle, mayDrop = [] }: Recording): Effect[] {
  const origin = grant && (grant.by === "migration" ? "from Helm, with its objects" : originOf(grant));
  const takeover: Effect[] = origin ? [{ action: "take over", object, note: origin }] : [];
  if (change === "none" || change === "continue") return takeover;
  const note = change === "restore" ? "Helm was run by hand since the last apply" : obstacle;
  const drops = mayDrop.map((each): Effect => ({
    action: "delete",
    object: each,
    note: "if the chart's values drop it",
    isPossible: true,
  }));
  return [...takeover, { action: change, object, note, isPossible: obstacle !== undefined || undefined }, ...drops];
}

export function effectsOf(step: Step): Effect[] {
  const object = step.ref;
  if (step.action === "unpatch" || step.action === "create") return [];
  if (step.action === "hook") return [{ action: "run", object, note: `${step.event} hook` }];
  if (step.action === "uninstall") return [{ action: step.fate.action, object, note: step.fate.reason }];
  if (step.action === "record") return recordingEffects(step);
  if (isRemoval(step)) {
    const isConditional = step.action === "delete" && isContainer(object) && !step.reason;
    return [{ action: step.action, object, note: isConditional ? "unless it still holds other objects" : step.reason }];
  }
  const { secretKeys, isRestarted } = step.diff;
  const origin = step.action !== "patch" && step.grant && originOf(step.grant);
  const effects: (Effect | false | undefined | "")[] = [
    origin && { action: "take over", object, note: origin },
    step.action === "replace" && {
      action: "replace",
      object,
      note: step.ref.kind === "Job" ? "it runs again" : undefined,
    },
    secretKeys.length > 0 && { action: "change", object, note: `the value of ${abridge(secretKeys)} changes` },
    isRestarted &&
      step.action === "update" && { action: "restart", object, note: "configuration that it uses changes" },
  ];
  return effects.flatMap((effect) => effect || []);
}

/** The effects that a run may have: those of the plan that someone has seen. */
export class Approval {
  private readonly listed: ReadonlySet<string>;

  constructor(effects: readonly Effect[]) {
    this.listed = new Set(effects.map(({ action, object }) => `${action} ${keyOf(object)}`));
  }

  /** The effects of a step that the plan did not list. */
  unlisted(step: Step): Effect[] {
    if (step.action === "unpatch") return [];
    // A plan may have known an object only by a name with placeholders, or not known that its kind has no namespace.
    const declaredAs = isRemoval(step)
      ? markOf(step.live)?.declaredAs
      : "source" in step
        ? step.source.declaredAs
        : step.action === "record" && step.declaredAs;
    const has = (action: Effect["action"]): boolean =>
      [keyOf(step.ref), declaredAs].some((key) => this.listed.has(`${action} ${key}`));
    // A preview may lack some of a release's objects, and the release stands for them all.
    const release = isRemoval(step) && releaseOf(step.live);
    if (release && this.listed.has(`delete ${keyOf(release)}`)) return [];
    return effectsOf(step).filter(
      ({ action }) => GUARDED.has(action) && !has(action) && !(action === "release" && has("delete")),
    );
  }

  covers(step: Step): boolean {
    return this.unlisted(step).length === 0;
  }
}
