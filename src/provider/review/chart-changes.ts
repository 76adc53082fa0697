import { type FieldPath, formatPath, type Json, leavesOf, toJson, valueAt } from "../../common/json";
import { hasPlaceholder } from "../../common/placeholders";
import { printable } from "../../common/problem";
import { type Declared, type DeclaredSet, isWrite, type Plan, type Write } from "../../engine";
import { isChecksum, withReleaseMetadata } from "../../helm/chart";
import { renderingOf } from "../../helm/rendering";
import { changesBetween } from "../../manifest/differences";
import { masked } from "../../manifest/normalize";
import { describe, keyOf, type KubeObject, type Manifest, refOf } from "../../manifest/object";
import type { Call } from "../resource";

// Terraform's diff shows a chart's preview. These lines add where the real rendering changes in other ways.

const LONGEST_VALUE = 100;

function byKey<T extends Manifest>(manifests: readonly T[]): Map<string, KubeObject> {
  return new Map(manifests.map(({ object }) => [keyOf(refOf(object)), object]));
}

/**
 * @param declared The set with its previews.
 * @param hasReferences Whether a chart's values do. It may compute anything from them, so no text of its is safe to show.
 */
export function chartChanges(call: Call, plan: Plan, declared: DeclaredSet, hasReferences: boolean): string[] {
  const previews = byKey(declared.manifests);
  const recordings = plan.steps.filter((step) => step.action === "record");
  const earlier = byKey(recordings.flatMap(({ wanted }) => (wanted?.before ? renderingOf(wanted.before).members : [])));
  const rendered = byKey(plan.basis.set.manifests);

  const linesOf = ({ ref, source, diff, action }: Write, name: string): string[] => {
    const [preview, before, after] = [previews.get(keyOf(ref)), earlier.get(keyOf(ref)), masked(source.object)];
    if (action === "create") return preview ? [] : [`create ${describe(ref)}`];
    const chart = declared.charts?.find((each) => each.name === name);
    const shown = preview && chart && withReleaseMetadata(preview, chart);
    const edits = before
      ? changesBetween(masked(before), after).map(({ path }) => [path, valueAt(before, path)] as const)
      : [];
    const drift = diff.drift.map(({ path, live }) => [path, live] as const);
    return [...edits, ...drift]
      .filter(([path]) => !shown || toJson(valueAt(shown, path)) !== toJson(valueAt(after, path)))
      .map(([path, old]) => {
        const value = valueAt(after, path);
        const isHidden = hasReferences || mayBeSecret(ref.kind, path, [old, value], valueAt(shown, path));
        const change = isHidden ? "changes" : `${spelt(old)} -> ${spelt(value)}`;
        return `${describe(ref)}: ${formatPath(path)}${isHidden ? " " : ": "}${call.redactor.text(change)}`;
      });
  };
  const isLacking = ({ release, object }: Declared): boolean =>
    recordings.some(({ ref, wanted }) => ref.name === release && wanted) && !rendered.has(keyOf(refOf(object)));
  const lines = [
    ...plan.steps
      .filter(isWrite)
      .flatMap((step) => (step.source.release && !step.source.lacks ? linesOf(step, step.source.release) : [])),
    ...declared.manifests.filter(isLacking).map(({ object }) => `${describe(refOf(object))}: only the preview has it`),
  ];
  return [...new Set(lines.map((line) => printable(hasReferences ? call.redactor.text(line) : line)))].sort();
}

function mayBeSecret(
  kind: string,
  path: FieldPath,
  values: readonly (Json | undefined)[],
  previewed: Json | undefined,
): boolean {
  return (
    (kind === "Secret" && path[0] !== "metadata") ||
    hasPlaceholder(toJson(previewed)) ||
    values.some((value) => leavesOf(value, path).some(([at, leaf]) => typeof leaf === "string" && isChecksum(at, leaf)))
  );
}

/** With no quotes, which Terraform would escape. A long value is left out, and never cut: the redactor would not recognise a part of a secret. */
function spelt(value: Json | undefined): string {
  const text = typeof value === "string" && value ? value : value === undefined ? "(none)" : toJson(value);
  return text.length > LONGEST_VALUE ? `(${text.length} characters)` : text;
}
