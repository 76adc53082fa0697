import { isObject, type Json, toJson } from "./json";
import { foldStringData, MASK } from "./normalize";
import { isSecret, type KubeObject } from "./object";
import type { Problem } from "./problem";

/** Shorter values are all over any message, and hiding them would only show where they are. */
const SHORTEST = 3;
/** Up to this length, a value is hidden only where it stands as a word of its own. */
const WORD = 7;
const SHORTEST_LINE = 12;

/** Hides values in messages, since servers and webhooks quote what they refuse. It does no work until it is used. */
export class Redactor {
  private readonly sources: (() => Iterable<readonly [value: Json | undefined, label: string]>)[] = [];
  private compiled: { pattern: RegExp; labels: Map<string, string> } | undefined;

  hide(values: () => Iterable<readonly [value: Json | undefined, label: string]>): void {
    this.sources.push(values);
    this.compiled = undefined;
  }

  hideSecrets(objects: readonly KubeObject[]): void {
    this.hide(() =>
      objects.filter(isSecret).flatMap((secret) => {
        const { data } = foldStringData(secret);
        const encoded = Object.values(isObject(data) ? data : {}).map(String);
        return [...encoded, ...encoded.map((value) => Buffer.from(value, "base64").toString())].map(
          (value) => [value, MASK] as const,
        );
      }),
    );
  }

  text(text: string): string {
    const { pattern, labels } = (this.compiled ??= this.compile());
    return labels.size === 0 ? text : text.replace(pattern, (found) => labels.get(found) ?? MASK);
  }

  problem({ where, object, message }: Problem): Problem {
    return { where, object: object && this.text(object), message: this.text(message) };
  }

  private compile(): { pattern: RegExp; labels: Map<string, string> } {
    const labels = new Map<string, string>();
    for (const [value, label] of this.sources.flatMap((source) => [...source()])) {
      for (const form of leavesOf(value).flatMap(formsOf)) labels.set(form, label);
    }
    const alternatives = [...labels.keys()]
      .sort((left, right) => right.length - left.length)
      .map((form) => {
        const literal = form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
        return form.length > WORD ? literal : `(?<![A-Za-z\\d])${literal}(?![A-Za-z\\d])`;
      });
    return { pattern: new RegExp(alternatives.join("|"), "g"), labels };
  }
}

function leavesOf(value: Json | undefined): string[] {
  if (value === undefined || value === null || typeof value === "boolean") return [];
  return typeof value === "object" ? Object.values(value).flatMap(leavesOf) : [String(value)];
}

/** A regular expression cannot hold a value of any length, so a long one is hidden piece by piece. */
function formsOf(value: string): string[] {
  if (value.trim().length < SHORTEST) return [];
  const quoted = toJson(value).slice(1, -1);
  const lines = value
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line.length >= SHORTEST_LINE);
  const goQuoted = quoted.replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
  const forms = [value, value.trim(), quoted, goQuoted, Buffer.from(value).toString("base64"), ...lines];
  return forms.flatMap((form) => form.match(/[^]{1,2000}(?:[^]{1,50}$)?/g) ?? []);
}
