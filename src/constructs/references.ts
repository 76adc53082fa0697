import { DefaultTokenResolver, StringConcat, Token, Tokenization } from "cdktf";
import type { IConstruct } from "constructs";
import type { Json, JsonObject } from "../common/json";
import { escapeLiteral, placeholder, placeholdersIn } from "../common/placeholders";
import { ManifestsError } from "../common/problem";
import type { References } from "../manifest/read";
import { sha256Of } from "../common/sha256";
import { splitTemplate, type TemplatePart } from "./templates";

/** A token in a string: a string token's marker, or a number token's digits. */
const TOKENS = /\$\{TfToken\[[\w:.-]+\]\}|-\d(?:\.\d+)?e\+(?:28[89]|29\d)/g;
const READABLE_EXPRESSION = /^[\w.[\]-]{1,120}$/;

/** Turns CDKTF's tokens into placeholders, and remembers the Terraform expression behind each. */
export class TerraformReferences implements References {
  readonly pattern = TOKENS;
  private readonly expressions = new Map<string, string>();
  private readonly encodedTokens = new Map<string, string>();

  constructor(private readonly scope: IConstruct) {}

  /** Whether any reference so far is more than an input variable, and so may make Terraform apply something first. */
  get mayWaitForResources(): boolean {
    return [...this.expressions.values()].some(
      (expression) => !/^(var\.[\w-]+|each\.key|count\.index)$/.test(expression),
    );
  }

  /** Whether some text has a placeholder for `each` or `count`. */
  dependsOnInstance(text: string): boolean {
    return placeholdersIn(text).some((name) =>
      /(?<![\w.-])(each\.(key|value)|count\.index)\b/.test(this.expressions.get(name) ?? ""),
    );
  }

  isReference(value: unknown): boolean {
    if (typeof value === "number") return value < -1e280 && Token.isUnresolved(value);
    if (typeof value !== "object" || value === null) return false;
    if (Array.isArray(value)) return value.length === 1 && typeof value[0] !== "object" && Token.isUnresolved(value);
    return Tokenization.isResolvable(value) || firstKeyOf(value).startsWith("&{TfToken[");
  }

  asText(reference: unknown): string {
    // Tokenization.reverse fails on a list of numbers.
    const isNumberList = Array.isArray(reference) && typeof reference[0] === "number";
    const token = isNumberList
      ? Tokenization.reverseNumberList(reference as number[])
      : Tokenization.reverse(reference)[0];
    // Given the token itself, and not its encoding as a number, list or map, this gives the same text each time.
    return Token.asString(token);
  }

  encode(value: unknown): Json | undefined {
    if (typeof value !== "string")
      return this.isReference(value) ? this.encodeResolved(this.resolve(value)) : undefined;
    if (value.includes("#{TfToken[") || value === Token.STRING_MAP_TOKEN_VALUE) {
      throw new ManifestsError(
        "A list or map reference was taken apart in JavaScript. Use it whole, or use Fn.element, Fn.join or Fn.lookup.",
      );
    }
    return escapeLiteral(value).replace(TOKENS, (token) => this.encodeToken(token));
  }

  /** The same for a tree of options, whose shape is checked afterwards. */
  encodeAll(value: unknown): unknown {
    const encoded = this.encode(value);
    if (encoded !== undefined || typeof value !== "object" || value === null)
      return encoded === undefined ? value : encoded;
    if (Array.isArray(value)) return value.map((item) => this.encodeAll(item));
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.encode(key), this.encodeAll(item)]));
  }

  /** The `values` attribute for the placeholders in some texts, or undefined if they have none. */
  valuesFor(texts: Iterable<string>, except: object = {}): Record<string, string> | undefined {
    const names = new Set([...texts].flatMap((text) => (text.includes("⟦") ? placeholdersIn(text) : [])));
    const entries = [...names]
      .filter((name) => this.expressions.has(name) && !(name in except))
      .map((name) => [name, `\${jsonencode(${this.expressions.get(name)})}`]);
    return entries.length > 0 ? (Object.fromEntries(entries) as Record<string, string>) : undefined;
  }

  /** A string with placeholders, as text and expressions again. */
  partsOf(text: string): TemplatePart[] {
    const parts = text
      .split(/⟦([^⟦⟧]+)⟧/)
      .map((piece, index) =>
        index % 2 ? { expression: this.expressions.get(piece) ?? "null" } : { text: piece.replaceAll("⟦⟧", "⟦") },
      );
    return parts.filter(({ text: literal }) => literal !== "") as TemplatePart[];
  }

  /** Preparing is what makes CDKTF wire up a reference to another stack. */
  resolve(value: unknown): unknown {
    const resolver = new DefaultTokenResolver(new StringConcat());
    return Tokenization.resolve(value, { scope: this.scope, resolver, preparing: true });
  }

  private encodeToken(token: string): string {
    let encoded = this.encodedTokens.get(token);
    if (encoded === undefined) {
      const resolved = this.encodeResolved(this.resolve(token));
      encoded = typeof resolved === "object" ? JSON.stringify(resolved) : String(resolved);
      this.encodedTokens.set(token, encoded);
    }
    return encoded;
  }

  /** A token may stand for one expression, or, if it is lazy, for anything at all. */
  private encodeResolved(value: unknown): Json {
    if (typeof value === "string") {
      return splitTemplate(value)
        .map((part) => ("text" in part ? escapeLiteral(part.text) : this.register(part.expression)))
        .join("");
    }
    if (typeof value !== "object" || value === null) return (value ?? null) as Json;
    if (Array.isArray(value)) return value.map((item) => this.encodeResolved(item));
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [this.encodeResolved(key), this.encodeResolved(item)]),
    ) as JsonObject;
  }

  /** The name comes from the expression alone, so it is the same in every set and on every machine. */
  register(expression: string): string {
    const name = READABLE_EXPRESSION.test(expression) ? expression : `expression-${sha256Of(expression).slice(0, 10)}`;
    this.expressions.set(name, expression);
    return placeholder(name);
  }
}

function firstKeyOf(map: object): string {
  for (const key in map) return key;
  return "";
}
