import type { Problem } from "../../common/problem";
import type { History } from "../../helm/history";
import { type HookEvent, hooksFor } from "../../helm/hooks";
import type { ReleaseAction } from "../../helm/next-action";
import { type Manifest, type ObjectRef, refOf } from "../../manifest/object";
import { withoutRepeatedItems } from "../../manifest/repeated-items";
import type { Fate } from "../ownership/may-remove";
import type { Grant } from "../ownership/may-write";
import type { DeclaredChart } from "../set";
import type { Wanted } from "./revision";

export type ReleaseStep = Recording | Hook | Uninstall;

/** Records a revision of a Helm release. */
export interface Recording {
  readonly action: "record";
  readonly ref: ObjectRef;
  readonly change: ReleaseAction;
  readonly history: History;
  /** Undefined for a release that is not installed. */
  readonly grant: Grant | undefined;
  readonly declaredAs?: string;
  readonly mark: string;
  /** Undefined in a plan that cannot render the chart yet, which `obstacle` explains. */
  readonly wanted?: Wanted;
  readonly obstacle?: string;
  /** The objects that such a plan cannot be sure to keep. */
  readonly mayDrop?: readonly ObjectRef[];
}

/** Runs one hook. Those of an event are in the plan in the order that they run. */
export interface Hook {
  readonly action: "hook";
  readonly ref: ObjectRef;
  readonly release: ObjectRef;
  readonly event: HookEvent;
  readonly manifest: Manifest;
}

/** What becomes of a release that is no longer declared. Its objects have steps of their own. */
export interface Uninstall {
  readonly action: "uninstall";
  readonly ref: ObjectRef;
  readonly fate: Fate;
  readonly history: History;
  /** What its hooks of any event may have left in the cluster. */
  readonly leftovers: readonly ObjectRef[];
}

export function hookSteps(
  release: ObjectRef,
  events: readonly HookEvent[],
  hooks: readonly Manifest[],
  errors: Problem[],
): Hook[] {
  return events.flatMap((event) =>
    hooksFor(event, hooks).map((hook): Hook => {
      const manifest = withoutRepeatedItems(hook, { errors, warnings: [] });
      return { action: "hook", ref: refOf(hook.object), release, event, manifest };
    }),
  );
}

/** Adds to a note the hooks that a chart's preview has, for a plan that cannot list the real ones. */
export function withHooks(note: string, chart: DeclaredChart | undefined, action: ReleaseAction): string {
  const lists = [`pre-${action}`, `post-${action}`].flatMap((event) => {
    const hooks = chart?.hooks?.[event];
    return hooks ? [`${event} hooks: ${hooks.join(", ")}`] : [];
  });
  return [note, ...lists].join("; ");
}
