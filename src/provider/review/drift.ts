import {
  childOf,
  type FieldPath,
  formatPath,
  fromJson,
  type Json,
  listAt,
  toJson,
  valueAt,
  withValueAt,
} from "../../common/json";
import { hasPlaceholder } from "../../common/placeholders";
import { type Difference, isPatch, isWrite, type Patch, type Plan, type Settled, type Write } from "../../engine";
import { isSecret, type KubeObject } from "../../manifest/object";
import { abridged, bodyDigestOf, inertJson } from "../../stack/entries";
import type { Call, Stored } from "../resource";
import type { EntryMap, Section, SetPrivate, SetState } from "../resources/set-state";

const DRIFT = "(drift)";
const HIDDEN = "(changed outside Terraform)";

type Comparison = Write | Patch | Settled;

/** Draws drift into the state, so that Terraform's own diff shows it field by field. */
export function withDrift(call: Call, applied: SetState, plan: Plan): Stored<SetState, SetPrivate> {
  const originals: Partial<Record<Section, Record<string, string>>> = {};
  const redraw = (section: Section, comparisons: readonly Comparison[]): EntryMap => {
    const entries = { ...applied[section] };
    for (const comparison of comparisons) {
      const { declaredAs = "" } = comparison.source;
      const entry = entries[declaredAs];
      const shown = entry && appearanceOf(call, comparison, entry);
      if (entry === undefined || shown === entry) continue;
      (originals[section] ??= {})[declaredAs] = entry;
      if (shown) entries[declaredAs] = shown;
      else delete entries[declaredAs];
    }
    return entries;
  };
  const state = {
    ...applied,
    objects: redraw("objects", [...plan.steps.filter(isWrite), ...plan.settled]),
    patches: applied.patches && redraw("patches", plan.steps.filter(isPatch)),
  };
  return { state, private: Object.keys(originals).length > 0 ? { applied: originals } : {} };
}

/** Undefined if the object is not there, or is no longer ours. */
function appearanceOf(call: Call, comparison: Comparison, entry: string): string | undefined {
  if (comparison.action === "skip" || comparison.action === "none") return entry;
  if (!("diff" in comparison) || comparison.action === "create" || !comparison.live) return undefined;
  const { isEdited, drift } = comparison.diff;
  const template = (): KubeObject => fromJson(entry) as KubeObject;
  if (isEdited && comparison.source.lacks !== "values")
    return inertJson({ ...template(), [DRIFT]: "written by a run that this state does not record" });
  // From the back, so that dropping a list item does not shift the paths that follow.
  return drift.length === 0
    ? entry
    : inertJson(drift.reduceRight((shown, each) => draw(call, shown, each), template()));
}

/** Where the declaration has a reference, the live value may be just as sensitive, and is not shown. */
function draw(call: Call, shown: KubeObject, { path, live, isAdded }: Difference): KubeObject {
  const isEcho = (value: unknown): boolean => call.redactor.text(toJson(value)) !== toJson(value);
  const reached = longestPrefixIn(shown, path);
  const isShort = reached.length < path.length;
  if (isShort && hasPlaceholder(valueAt(shown, reached))) return withValueAt(shown, reached, HIDDEN);
  const isAbridged = bodyDigestOf(shown) !== undefined;
  // Some tools keep a copy of a whole Secret in an annotation.
  const mayBeSecret = isAdded ? isSecret(shown) : hasPlaceholder(toJson(valueAt(shown, path)));
  const isSensitive = live !== undefined && (mayBeSecret || isEcho(live));
  const value = isSensitive ? HIDDEN : live && isAbridged ? abridged(live) : live;
  if (isAdded && !isEcho(path.slice(reached.length))) return withAddition(shown, path, value);
  if (isShort) return { ...shown, [DRIFT]: isAbridged ? call.redactor.text(formatPath(path)) : HIDDEN };
  return withValueAt(shown, path, value);
}

function withAddition(shown: KubeObject, path: FieldPath, value: Json = null): KubeObject {
  const [parent, step] = [path.slice(0, -1), path.at(-1)];
  if (typeof step !== "number") return withValueAt(shown, path, value);
  return withValueAt(shown, parent, listAt(shown, parent).toSpliced(step, 0, value));
}

function longestPrefixIn(root: Json, path: FieldPath): FieldPath {
  let value: Json | undefined = root;
  const depth = path.findIndex((step) => (value = childOf(value, step)) === undefined);
  return depth < 0 ? path : path.slice(0, depth);
}
