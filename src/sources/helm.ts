import { differingPaths } from "../manifest/differences";
import type { Document } from "../manifest/documents";
import { type FieldPath, formatPath, type Json, stringAt, valueAt } from "../common/json";
import { ManifestsError, messageOf, type Problem } from "../common/problem";
import type { References } from "../manifest/read";
import { nameOf, type Render, withChart } from "./helm-chart";
import { isChecksum, withSoundChecksums } from "./helm-checksums";
import { Markers, type Variant } from "./helm-markers";
import type { HelmSource } from "./options";

export interface HelmContext {
  readonly namespace: string;
  readonly references: References | undefined;
  /** Whether a field is written only once, so that it may differ from one rendering to the next. */
  isIgnored(object: Json, path: FieldPath): boolean;
  warn(problem: Problem): void;
}

const UNKNOWN = "a value that is a reference, and so not known yet";
const GIVE_LITERAL = "Give a literal, or set the field with transform.";
/** Go's templates refuse to compare a number with text, and quote the comparison. */
const COMPARISON = /<((?:eq|ne) [^>]*"[^">]+"[^>]*)>.*incompatible types/s;

export function renderChart(source: HelmSource, context: HelmContext): Document[] {
  return withChart(source, context.namespace, (render) => new Rendering(source, context, render).checked()).filter(
    (document) => isInstalled(document, context),
  );
}

/** Renders a chart in several ways, to learn whether its objects depend on anything that synth cannot know. */
class Rendering {
  private readonly markers: Markers;
  private readonly documents: Document[];

  constructor(
    private readonly source: HelmSource,
    private readonly context: HelmContext,
    private readonly render: Render,
  ) {
    this.markers = new Markers("first", context.references);
    this.documents = render(this.markers);
  }

  checked(): Document[] {
    const others = this.variant("second");
    let repeated = this.markers.size === 0 ? others : undefined;
    const again = (): Document[] => (repeated ??= this.variant("first"));
    const change = this.firstDifference(others);
    const random = change && this.firstDifference(again());
    if (random)
      refuse(
        random.where,
        `${random.field} is different each time the chart is rendered, so every apply would change it. Set it in values, or list it in ignoreFields.`,
      );
    if (change) refuse(change.where, `The chart computes ${change.field} from ${UNKNOWN}. ${GIVE_LITERAL}`);
    if (this.markers.isAnyValueLost)
      refuse(
        nameOf(this.source),
        "A reference in values does not show in the rendered objects: the chart ignores it, or only computes with it. Give a literal.",
      );
    if (this.markers.hasSwitches) this.refuseSwitching();
    if (this.markers.hasText) this.refuseComparing();
    return this.documents.map((document, index) => ({
      ...document,
      value: withSoundChecksums(document.value, others[index]?.value, () => again()[index]?.value),
    }));
  }

  /** A chart may copy a number or a boolean, and also decide by it, as on whether one replica needs a disruption budget. */
  private refuseSwitching(): void {
    const lowered = this.probe("low");
    const isCopy = (object: Json, other: Json | undefined, path: FieldPath): boolean => {
      const text = stringAt(object, path);
      // A Secret's data is only decoded where it holds a marker.
      if (stringAt(object, ["kind"]) === "Secret" && /^(data|stringData)$/.test(String(path[0]))) return true;
      return text !== undefined && this.markers.lowered(text) === String(valueAt(other, path));
    };
    const change = typeof lowered === "string" ? undefined : this.firstDifference(lowered, isCopy);
    if (change)
      refuse(
        change.where,
        `The chart decides on ${change.field} by ${UNKNOWN}. Give a literal, or a string reference if it is text.`,
      );
  }

  private refuseComparing(): void {
    const outcome = this.probe("numbers for text");
    const comparison = typeof outcome === "string" && COMPARISON.exec(outcome)?.[1];
    if (comparison) refuse(nameOf(this.source), `The chart tests ${UNKNOWN}: ${comparison}. ${GIVE_LITERAL}`);
  }

  private variant(variant: Variant): Document[] {
    return this.render(new Markers(variant, this.context.references));
  }

  /** Gives Helm's message if the chart cannot take these stand-ins, which is no fault of the user's. */
  private probe(variant: Variant): Document[] | string {
    try {
      return this.variant(variant);
    } catch (error) {
      if (error instanceof ManifestsError) return messageOf(error);
      throw error;
    }
  }

  private firstDifference(
    others: readonly Document[],
    mayDiffer: (object: Json, other: Json | undefined, path: FieldPath) => boolean = () => false,
  ): { where: string; field: string } | undefined {
    const { documents, context } = this;
    for (const [index, { value, locate }] of documents.entries()) {
      const other = others[index]?.value;
      if (stringAt(value, ["kind"]) !== stringAt(other, ["kind"])) return { where: locate(), field: "this object" };
      const path = [...differingPaths(value, other), ...differingPaths(other, value)].find(
        (each) => !isChecksum(each) && !context.isIgnored(value, each) && !mayDiffer(value, other, each),
      );
      if (path) return { where: locate(path), field: formatPath(path) || "this object" };
    }
    const extra = others[documents.length];
    return extra && { where: extra.locate(), field: "this object" };
  }
}

function refuse(where: string, message: string): never {
  throw new ManifestsError([{ where, message }]);
}

/** Install hooks become ordinary members. Any other, such as a clean-up Job, must not run just because it is applied. */
function isInstalled({ value, locate }: Document, context: HelmContext): boolean {
  const hooks = stringAt(value, ["metadata", "annotations", "helm.sh/hook"]);
  if (hooks === undefined || /\b(pre|post|crd)-install\b/.test(hooks)) return true;
  context.warn({ where: locate(), message: `This ${hooks} hook is left out: only install hooks are applied.` });
  return false;
}
