import { copyData } from "../manifest/copy";
import type { Document } from "../manifest/documents";
import { isObject, type Json, withValueAt } from "../common/json";
import { LIMITS } from "../manifest/limits";
import type { References } from "../manifest/read";

/**
 * The markers of `first` and `second` differ in length, case and value: whatever a chart computes from one, it does not
 * compute from the other. The other two only probe how a chart decides: `low` gives 1 for a number and false for what
 * may be a boolean, and `numbers for text` makes any comparison with text fail.
 */
export type Variant = "first" | "second" | "low" | "numbers for text";

/** Helm cannot render a reference, so each goes in as a marker and comes back out as the reference. */
export class Markers {
  hasText = false;
  private readonly referenceByMarker = new Map<string, string>();
  private readonly lowValues = new Map<string, 1 | false>();
  private awaited = new Set<string>();

  constructor(
    private readonly variant: Variant,
    private readonly references: References | undefined,
  ) {}

  get isProbe(): boolean {
    return this.variant !== "first" && this.variant !== "second";
  }

  /** Whether any reference is a number, or may be a boolean. */
  get hasSwitches(): boolean {
    return this.lowValues.size > 0;
  }

  /** What a restored text would read in the `low` variant, if the chart only copies. */
  lowered(text: string): string {
    return [...this.lowValues].reduce((result, [reference, low]) => result.replaceAll(reference, String(low)), text);
  }

  get size(): number {
    return this.referenceByMarker.size;
  }

  /** Whether a marker in the values was nowhere in what was restored. */
  get isAnyValueLost(): boolean {
    return this.awaited.size > 0;
  }

  insertInValues(values: unknown): Json {
    const marked = this.insert(values);
    this.awaited = new Set(this.referenceByMarker.keys());
    return marked;
  }

  insert(value: unknown): Json {
    const { references } = this;
    return rewrite(value, (item) => {
      if (typeof item === "string") return references && this.insertInText(item, references);
      if (!references?.isReference(item)) return undefined;
      const [reference, isNumber] = [references.asText(item), typeof item === "number"];
      // Of the rest, lists and maps are known for what they are, and only a resolvable can be a boolean.
      if (isNumber || (isObject(item) && "resolve" in item)) this.lowValues.set(reference, isNumber ? 1 : false);
      const marker = this.markerFor(reference, isNumber);
      const low = this.variant === "low" ? this.lowValues.get(reference) : undefined;
      return low ?? (isNumber ? Number(marker) : marker);
    });
  }

  private insertInText(text: string, { pattern }: References): string | number {
    const marked = text.replace(pattern, (reference) => this.markerFor(reference, false));
    this.hasText ||= marked !== text;
    return marked !== text && this.variant === "numbers for text" ? 1 : marked;
  }

  restore(document: Document): Document {
    if (this.size === 0) return document;
    const value = rewrite(this.withMarkedSecretsDecoded(document.value), (item) => {
      if (typeof item !== "string" && !(typeof item === "number" && this.referenceByMarker.has(String(item))))
        return undefined;
      return String(item).replace(this.pattern, (marker) => {
        this.awaited.delete(marker);
        return this.referenceByMarker.get(marker) ?? marker;
      });
    });
    return { ...document, value };
  }

  private get pattern(): RegExp {
    const markers = [...this.referenceByMarker.keys()];
    return new RegExp(
      markers.map((marker) => (/^\d+$/.test(marker) ? `(?<![\\w.])${marker}(?!\\d)` : marker)).join("|"),
      "g",
    );
  }

  private markerFor(reference: string, isNumber: boolean): string {
    const known = [...this.referenceByMarker].find(([, each]) => each === reference)?.[0];
    const isSecond = this.variant === "second";
    // A number has to pass for a port, and Helm prints large ones with an exponent.
    const marker =
      known ??
      (isNumber
        ? String((isSecond ? 62_411 : 61_300) + this.size)
        : `cdktfref${this.size}${isSecond ? "Marked" : "x"}`);
    this.referenceByMarker.set(marker, reference);
    return marker;
  }

  /** Charts put values into Secrets through b64enc. */
  private withMarkedSecretsDecoded(object: Json): Json {
    if (!isObject(object) || object.kind !== "Secret" || !isObject(object.data)) return object;
    return Object.entries(object.data).reduce((secret, [key, value]) => {
      const text = Buffer.from(String(value), "base64").toString();
      return this.pattern.test(text)
        ? withValueAt(withValueAt(secret, ["data", key], undefined), ["stringData", key], text)
        : secret;
    }, object);
  }
}

function rewrite(value: unknown, replace: (item: unknown) => unknown): Json {
  return copyData(value, { budget: { bytes: LIMITS.sourceBytes, exhausted: "The values are too large." }, replace });
}
