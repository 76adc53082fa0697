import { type Effect, type Forecast, listOf, type Run } from "../../engine";
import { describe, keyOf } from "../../manifest/object";
import { printable } from "../../common/problem";
import type { Call } from "../resource";

// To Terraform a set is one resource that changes in place. What its diff cannot show goes into attributes that are
// lists of lines, since a saved plan keeps those and no warnings.

/** What a refresh keeps in the private data for a destroy, whose apply is given only that. */
export interface DestroyPrivate {
  readonly onDestroy?: Forecast;
  /** Only planning a destroy sets this. Terraform also deletes a resource to replace it, and that must delete nothing. */
  readonly isDestroy?: true;
}

/** @param literalKeys The objects whose names hold no reference, and so cannot give a sensitive value away. */
function subjectOf(call: Call, { object, note }: Effect, literalKeys: ReadonlySet<string>): string {
  const name = literalKeys.has(keyOf(object)) ? describe(object) : call.redactor.text(describe(object));
  return printable(note ? `${name}: ${call.redactor.text(note)}` : name);
}

/** Lines such as `delete Deployment shop/web`, or null if there are none. */
export function linesFor(
  call: Call,
  effects: readonly Effect[],
  literalKeys: ReadonlySet<string> = new Set(),
): string[] | null {
  const lines = effects.map(
    (effect) => `${effect.isPossible ? "may " : ""}${effect.action} ${subjectOf(call, effect, literalKeys)}`,
  );
  return lines.length > 0 ? [...new Set(lines)].sort() : null;
}

const WARNINGS: readonly (readonly [actions: readonly Effect["action"][], summary: (count: number) => string])[] = [
  [["delete"], (count) => `will delete ${count} object${count === 1 ? "" : "s"}`],
  [["replace"], () => "will replace objects"],
  [["take over"], () => "will take over objects that exist"],
  [["keep", "release"], () => "leaves objects in the cluster"],
];

/** Repeats the gravest lines at the end of the plan's output, where a long diff cannot bury them. */
export function announce(call: Call, who: string, effects: readonly Effect[]): void {
  for (const [actions, summary] of WARNINGS) {
    const lines = effects
      .filter(({ action, isPossible }) => actions.includes(action) && (!isPossible || action === "delete"))
      .map(({ object, note }) => (note ? `${describe(object)}: ${note}` : describe(object)));
    if (lines.length > 0) call.warn(`${who} ${summary(lines.length)}`, listOf(lines));
  }
}

/** Turns the notices of a run into warnings. */
export function reportTo(call: Call, suffix = ""): Run["report"] {
  return (event) => {
    if (event.type === "notice") call.warn(event.summary + suffix, event.detail);
  };
}
