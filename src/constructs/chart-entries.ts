import { leavesOf, toJson } from "../common/json";
import { placeholdersIn } from "../common/placeholders";
import { sha256Of } from "../common/sha256";
import { mergeValues } from "../helm/chart";
import { HOOK_EVENTS, hooksFor } from "../helm/hooks";
import { describe, keyOf, type Manifest, refOf } from "../manifest/object";
import type { LoadedChart } from "../sources/helm/load";
import type { ChartEntry, ChartInputsFile } from "../stack/charts";
import { inertJson } from "../stack/entries";

/** A set's charts, in the form that Terraform and the stack's folder hold them. */
export function toChartEntries(charts: readonly LoadedChart[]): { entries: Record<string, string>; inputs: string } {
  const entries: Record<string, string> = {};
  const inputs: ChartInputsFile = {};
  for (const chart of charts) {
    const { digest, values, variables, edits } = chart.packed;
    const hooks = HOOK_EVENTS.map((event) => [event, hooksFor(event, chart.hooks)] as const)
      .filter(([, { length }]) => length > 0)
      .map(([event, each]) => [event, each.map(({ object }) => describe(refOf(object)))] as const);
    const entry: ChartEntry = {
      chart: chart.nameAndVersion,
      namespace: chart.id.namespace,
      digest,
      stamp: stampOf(chart),
      crds: keysOf(chart.crds),
      subcharts: Object.keys(chart.subcharts).length > 0 ? chart.subcharts : undefined,
      preview: keysOf(chart.preview),
      hooks: hooks.length > 0 ? Object.fromEntries(hooks) : undefined,
    };
    entries[chart.id.name] = inertJson(entry);
    inputs[chart.id.name] = { stamp: entry.stamp, values, variables, edits };
  }
  return { entries, inputs: toJson(inputs) };
}

function keysOf(manifests: readonly Manifest[]): string[] | undefined {
  return manifests.length > 0 ? manifests.map(({ object }) => keyOf(refOf(object))) : undefined;
}

/** Of the values it covers the names, the switches and the references. The rest counts as far as the preview shows it. */
function stampOf({ packed, preview, hooks }: LoadedChart): string {
  const outline = leavesOf(mergeValues(packed.values)).map(([path, value]) => [
    path,
    typeof value === "boolean" ? value : placeholdersIn(String(value)),
  ]);
  return sha256Of(toJson([outline, [...preview, ...hooks].map(({ object }) => object)])).slice(0, 12);
}
