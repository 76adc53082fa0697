import { copyData } from "../manifest/copy";
import type { Document } from "../manifest/documents";
import { isObject, type Json, withValueAt } from "../manifest/json";
import { LIMITS } from "../manifest/limits";
import type { References } from "../manifest/read";

/**
 * Helm cannot render a reference, so each goes in as a marker and comes back out as the reference. Two sets of markers
 * differ in length, case and value: whatever a chart computes from one, it does not compute from the other.
 */
export class Markers {
  private readonly referenceByMarker = new Map<string, string>();
  private awaited = new Set<string>();

  constructor(
    private readonly variant: 0 | 1,
    private readonly references: References | undefined,
  ) {}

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
      if (typeof item === "string")
        return references && item.replace(references.pattern, (reference) => this.markerFor(reference, false));
      if (!references?.isReference(item)) return undefined;
      const marker = this.markerFor(references.asText(item), typeof item === "number");
      return typeof item === "number" ? Number(marker) : marker;
    });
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
    // A number has to pass for a port, and Helm prints large ones with an exponent.
    const marker =
      known ??
      (isNumber
        ? String(61_300 + 1111 * this.variant + this.size)
        : `cdktfref${this.size}${this.variant ? "Marked" : "x"}`);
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
