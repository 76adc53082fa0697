import { fromJson, type Json, toJson } from "../common/json";
import { fill, type Lookup, placeholder, placeholdersIn, takesOnlyText } from "../common/placeholders";
import { isUnknown, type Unknown } from "./protocol/values";

/** JSON-encoded values, by placeholder name. */
export type ValueMap = Readonly<Record<string, string | null | Unknown>> | Unknown | null;

/** What Terraform has resolved a resource's references to. */
export class Values {
  private readonly known = new Map<string, Json>();
  private readonly given = new Set<string>();

  constructor(...maps: ValueMap[]) {
    for (const [name, text] of maps.flatMap((map) => (map && !isUnknown(map) ? Object.entries(map) : []))) {
      this.given.add(name);
      if (typeof text === "string") this.known.set(name, fromJson(text));
    }
  }

  private readonly lookup: Lookup = (name) => this.known.get(name);

  /** Whether Terraform has a reference for this placeholder, though its value may be unknown. */
  has(name: string): boolean {
    return this.given.has(name);
  }

  /** The placeholders in some JSON text that have no value. */
  missingIn(text: string): string[] {
    return text.includes("⟦") ? placeholdersIn(text).filter((name) => !this.known.has(name)) : [];
  }

  /** @param text The JSON that `template` was parsed from. Most has no placeholder, and is then not copied. */
  fill<T>(text: string, template = fromJson(text) as T, isText = takesOnlyText): T {
    return text.includes("⟦") ? (fill(template as Json, this.lookup, isText) as T) : template;
  }

  /** The same values, with one made up for every placeholder that has none. */
  withGuess(guess: Json): Values {
    const entries = [...this.given].map((name) => [name, toJson(this.known.has(name) ? this.known.get(name) : guess)]);
    return new Values(Object.fromEntries(entries) as ValueMap);
  }

  /** For a redactor: each value, and the placeholder to show in its place. */
  labelled(): [Json, string][] {
    // Terraform allows no sensitive value as the key of an instance.
    const hidden = [...this.known].filter(([name]) => name !== "each.key" && name !== "count.index");
    return hidden.map(([name, value]) => [value, placeholder(name)]);
  }
}
