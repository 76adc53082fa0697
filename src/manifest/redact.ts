import { isObject, type Json, leavesOf, toJson } from "../common/json";
import { foldStringData, MASK } from "./normalize";
import { isSecret, type KubeObject } from "./object";
import type { Problem } from "../common/problem";

/** Shorter values are all over any message, and hiding them would only show where they are. */
const SHORTEST = 3;
/** Up to this length, a value is hidden only where it stands as a word of its own. */
const WORD = 7;
const SHORTEST_LINE = 12;

/** Hides values in messages, since servers and webhooks quote what they refuse. It does no work until it is used. */
export class Redactor {
  private readonly sources: (() => Iterable<readonly [value: Json | undefined, label: string]>)[] = [];
  /** Each form of each value with its label, the longest first. */
  private forms: [form: string, label: string][] | undefined;

  hide(values: () => Iterable<readonly [value: Json | undefined, label: string]>): void {
    this.sources.push(values);
    this.forms = undefined;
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
    const covered = new Uint8Array(text.length);
    const found: { start: number; end: number; label: string }[] = [];
    for (const [form, label] of (this.forms ??= this.allForms())) {
      for (let start = text.indexOf(form); start >= 0; start = text.indexOf(form, start + form.length)) {
        const end = start + form.length;
        const isInsideWord = form.length <= WORD && /[A-Za-z\d]/.test(text.charAt(start - 1) + text.charAt(end));
        if (isInsideWord || covered.subarray(start, end).includes(1)) continue;
        covered.fill(1, start, end);
        found.push({ start, end, label });
      }
    }
    found.sort((left, right) => left.start - right.start);
    const pieces = found.map(({ start, label }, index) => text.slice(found[index - 1]?.end ?? 0, start) + label);
    return pieces.join("") + text.slice(found.at(-1)?.end ?? 0);
  }

  problem({ where, object, message }: Problem): Problem {
    return { where, object: object && this.text(object), message: this.text(message) };
  }

  private allForms(): [string, string][] {
    const values = this.sources.flatMap((source) => [...source()]);
    const forms = new Map(
      values.flatMap(([value, label]) =>
        leavesOf(value)
          .flatMap(([, leaf]) => (leaf === null || typeof leaf === "boolean" ? [] : formsOf(String(leaf))))
          .map((form) => [form, label]),
      ),
    );
    return [...forms].sort(([left], [right]) => right.length - left.length);
  }
}

/** The ways in which a message may quote a value. */
function formsOf(value: string): string[] {
  if (value.trim().length < SHORTEST) return [];
  const quoted = toJson(value).slice(1, -1);
  const lines = value
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line.length >= SHORTEST_LINE);
  const goQuoted = quoted.replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
  return [value, value.trim(), quoted, goQuoted, Buffer.from(value).toString("base64"), ...lines];
}
