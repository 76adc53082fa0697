import type { Json } from "../../common/json";
import { copyObject } from "../../manifest/prepare";
import type { References } from "../../manifest/read";

/**
 * Helm cannot render a reference, so in a preview each goes in as a stand-in and comes back out as the reference. The
 * stand-ins of two renderings differ in length, case and value, so whatever a chart computes from them differs too.
 */
export class StandIns {
  private readonly byReference = new Map<string, string>();

  constructor(
    private readonly references: References | undefined,
    private readonly isSecond: boolean,
  ) {}

  insert(value: unknown): Json {
    const { references } = this;
    return copyObject(value, (item) => {
      if (typeof item === "string") return references && item.replace(references.pattern, (each) => this.of(each));
      if (!references?.isReference(item)) return undefined;
      const standIn = this.of(references.asText(item), typeof item === "number");
      return /^\d/.test(standIn) ? Number(standIn) : standIn;
    });
  }

  restore(value: Json): Json {
    if (this.byReference.size === 0) return value;
    const references = new Map([...this.byReference].map(([reference, standIn]) => [standIn, reference]));
    const patterns = [...references.keys()].map((each) => (/^\d/.test(each) ? `(?<![\\w.])${each}(?!\\d)` : each));
    const pattern = new RegExp(patterns.join("|"), "g");
    return copyObject(value, (item) => {
      if (typeof item === "number") return references.get(String(item));
      return typeof item === "string" ? item.replace(pattern, (each) => references.get(each) ?? each) : undefined;
    });
  }

  private of(reference: string, isNumber = false): string {
    const { byReference, isSecond } = this;
    // A number has to pass for a port, and Helm prints large ones with an exponent.
    const standIn =
      byReference.get(reference) ??
      (isNumber
        ? String((isSecond ? 62_411 : 61_300) + byReference.size)
        : `cdktfref${byReference.size}${isSecond ? "Marked" : "x"}`);
    byReference.set(reference, standIn);
    return standIn;
  }
}

export function holdsReference(value: unknown, references: References | undefined): boolean {
  if (!references) return false;
  if (typeof value === "string") return value.search(references.pattern) >= 0;
  if (references.isReference(value)) return true;
  return Object.entries(value ?? {}).some((entry) => entry.some((part) => holdsReference(part, references)));
}

/** Values with the chart's own defaults wherever they had a reference. */
export function withoutReferences(values: unknown, references: References | undefined): Json {
  const isMap = (value: unknown): boolean =>
    typeof value === "object" && value !== null && !Array.isArray(value) && !references?.isReference(value);
  const entries = Object.entries(isMap(values) ? (values as object) : {}).flatMap(([key, value]: [string, unknown]) => {
    if (holdsReference(key, references)) return [];
    if (isMap(value)) return [[key, withoutReferences(value, references)]];
    return holdsReference(value, references) ? [] : [[key, value]];
  });
  return copyObject(Object.fromEntries(entries));
}
