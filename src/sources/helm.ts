import { differingPaths } from "../manifest/differences";
import { type Document, parseSource } from "../manifest/documents";
import { type FieldPath, formatPath, type Json, stringAt, toJson } from "../manifest/json";
import { ManifestsError, type Problem } from "../manifest/problem";
import type { References } from "../manifest/read";
import { Markers } from "./helm-markers";
import type { HelmSource } from "./options";
import { notInstalled, outputOf } from "./program";

export interface HelmContext {
  readonly namespace: string;
  readonly references: References | undefined;
  /** Whether a field is written only once, so that it may differ from one rendering to the next. */
  isIgnored(object: Json, path: FieldPath): boolean;
  warn(problem: Problem): void;
}

export function renderChart(source: HelmSource, context: HelmContext): Document[] {
  const [markers, otherMarkers] = [new Markers(0, context.references), new Markers(1, context.references)];
  const documents = render(source, context, markers);
  const change = firstDifference(documents, render(source, context, otherMarkers), context);
  if (change) {
    const random =
      markers.size === 0
        ? change
        : firstDifference(documents, render(source, context, new Markers(0, context.references)), context);
    const message = random
      ? `${random.field} is different each time the chart is rendered, so every apply would change it. Set it in values, or list it in ignoreFields.`
      : `The chart computes ${change.field} from a value that is a reference, and so not known yet. Give a literal, or set the field with transform.`;
    throw new ManifestsError([{ where: (random ?? change).where, message }]);
  }
  if (markers.isAnyValueLost) {
    const message =
      "A reference in values does not show in the rendered objects: the chart ignores it, or only computes with it. Give a literal.";
    throw new ManifestsError([{ where: nameOf(source), message }]);
  }
  return documents.filter((document) => isInstalled(document, context));
}

function nameOf({ releaseName }: HelmSource): string {
  return `helm ${releaseName}`;
}

function render(source: HelmSource, { namespace }: HelmContext, markers: Markers): Document[] {
  const { chart, repository, version, releaseName, values = {} } = source;
  const input = toJson(markers.insertInValues(values));
  const flags = Object.entries({
    repo: repository,
    version,
    namespace: markers.insert(namespace),
    values: "-",
  }).flatMap(([flag, value]) => (value ? [`--${flag}=${String(value)}`] : []));
  const output = outputOf(
    nameOf(source),
    "helm",
    ["template", "--include-crds", "--skip-tests", ...flags, "--", releaseName, chart],
    input,
  );
  if (!output) throw notInstalled(nameOf(source), "helm");
  // Whatever comes before the first template is Helm's own talk, such as that it pulled the chart.
  const [, ...parts] = output.toString().split(/^---\n# Source: (.*)\n/m);
  const templates = parts.flatMap((text, index) =>
    index % 2 ? [{ name: `${nameOf(source)}: ${parts[index - 1]}`, text }] : [],
  );
  return templates.flatMap((template) => parseSource(template)).map((document) => markers.restore(document));
}

function firstDifference(
  left: readonly Document[],
  right: readonly Document[],
  context: HelmContext,
): { where: string; field: string } | undefined {
  for (const [index, { value, locate }] of left.entries()) {
    const other = right[index]?.value;
    // A checksum only exists to roll Pods, so one of the marker is harmless; restartOnChange does its job.
    const isChecksum = (path: FieldPath): boolean =>
      path.at(-2) === "annotations" && /checksum|hash/i.test(String(path.at(-1)));
    const path = [...differingPaths(value, other), ...differingPaths(other, value)].find(
      (each) => !isChecksum(each) && !context.isIgnored(value, each),
    );
    if (path) return { where: locate(path), field: formatPath(path) || "this object" };
  }
  return right.length > left.length ? { where: right[left.length]?.locate() ?? "", field: "this object" } : undefined;
}

/** Install hooks become ordinary members. Any other, such as a clean-up Job, must not run just because it is applied. */
function isInstalled({ value, locate }: Document, context: HelmContext): boolean {
  const hooks = stringAt(value, ["metadata", "annotations", "helm.sh/hook"]);
  if (hooks === undefined || /\b(pre|post|crd)-install\b/.test(hooks)) return true;
  context.warn({ where: locate(), message: `This ${hooks} hook is left out: only install hooks are applied.` });
  return false;
}
