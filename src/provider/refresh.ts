import type { Change } from "../engine/plan/compare";
import type { Difference } from "../engine/update/drift";
import type { PatchChange } from "../engine/plan/patches";
import type { Plan } from "../engine/plan/plan";
import { childOf, type FieldPath, formatPath, type Json, toJson, valueAt, withValueAt } from "../common/json";
import type { KubeObject } from "../manifest/object";
import { hasPlaceholder } from "../common/placeholders";
import { bodyDigestOf, inertJson } from "../stack/entries";
import type { Entry } from "./declaration";
import type { Call, Stored } from "./resource";
import type { EntryMap, Section, SetPrivate, SetState } from "./set-state";

const DRIFT = "(drift)";
const HIDDEN = "(changed outside Terraform)";
const PATHS_SHOWN = 20;

/** Draws drift into the state, so that Terraform's own diff shows it field by field. */
export function withDrift(call: Call, applied: SetState, plan: Plan): Stored<SetState, SetPrivate> {
  const originals: Partial<Record<Section, Record<string, string>>> = {};
  const redraw = (section: Section, changes: readonly (Change | PatchChange)[]): EntryMap => {
    const entries = { ...applied[section] };
    for (const change of changes) {
      const { declaredAs, template } = change as typeof change & Entry;
      const shown = appearanceOf(call, change, template);
      if (shown === template) continue;
      (originals[section] ??= {})[declaredAs] = entries[declaredAs] ?? "";
      if (shown) entries[declaredAs] = inertJson(shown);
      else delete entries[declaredAs];
    }
    return entries;
  };
  const state = {
    ...applied,
    objects: redraw("objects", plan.changes),
    patches: applied.patches && redraw("patches", plan.patches),
  };
  return { state, private: Object.keys(originals).length > 0 ? { applied: originals } : {} };
}

/** Undefined if the object is not there, or is no longer ours. */
function appearanceOf(call: Call, change: Change | PatchChange, template: KubeObject): KubeObject | undefined {
  if (change.action === "skip" || change.action === "none") return template;
  if (change.action !== "update" || !change.live) return undefined;
  if ("isEdited" in change && change.isEdited && change.lacks !== "values")
    return { ...template, [DRIFT]: "written by a run that this state does not record" };
  if (change.drift.length === 0) return template;
  if (bodyDigestOf(template)) {
    return {
      ...template,
      [DRIFT]: change.drift.slice(0, PATHS_SHOWN).map(({ path }) => call.redactor.text(formatPath(path))),
    };
  }
  // From the back, so that dropping a list item does not shift the paths that follow.
  return change.drift.reduceRight((shown, difference) => draw(call, shown, difference), template);
}

/** Where the declaration has a reference, the live value may be just as sensitive, and is not shown. */
function draw(call: Call, shown: KubeObject, { path, live }: Difference): KubeObject {
  const reached = longestPrefixIn(shown, path);
  if (reached.length < path.length && !hasPlaceholder(valueAt(shown, reached))) return { ...shown, [DRIFT]: HIDDEN };
  const isSensitive =
    reached.length < path.length || (live !== undefined && hasPlaceholder(toJson(valueAt(shown, path))));
  const isEcho = live !== undefined && call.redactor.text(toJson(live)) !== toJson(live);
  return withValueAt(shown, reached, isSensitive || isEcho ? HIDDEN : live);
}

function longestPrefixIn(root: Json, path: FieldPath): FieldPath {
  let value: Json | undefined = root;
  const depth = path.findIndex((step) => (value = childOf(value, step)) === undefined);
  return depth < 0 ? path : path.slice(0, depth);
}
