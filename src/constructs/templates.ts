import { unicodeEscape } from "../common/json";

// Terraform's string templates: text with `${expression}` in it.

export type TemplatePart = { readonly text: string } | { readonly expression: string };

/** The offset just past the `}` or `"` that closes what is open at `start`. */
function endOf(template: string, start: number, closer: "}" | '"'): number {
  for (let at = start; at < template.length; at++) {
    const character = template[at];
    if (character === closer) return at + 1;
    if (closer === "}") {
      if (character === "{" || character === '"') at = endOf(template, at + 1, character === "{" ? "}" : '"') - 1;
    } else if (character === "\\") at++;
    else if (template.startsWith("$${", at)) at += 2;
    else if (template.startsWith("${", at)) at = endOf(template, at + 2, "}") - 1;
  }
  return Infinity;
}

export function splitTemplate(template: string): TemplatePart[] {
  const parts: TemplatePart[] = [];
  let rest = template;
  for (let start = rest.search(/(?<!\$)\$\{/); start >= 0; start = rest.search(/(?<!\$)\$\{/)) {
    const end = endOf(rest, start + 2, "}");
    if (end === Infinity) break;
    parts.push({ text: rest.slice(0, start) }, { expression: rest.slice(start + 2, end - 1) });
    rest = rest.slice(end);
  }
  return [...parts, { text: rest }].flatMap((part): TemplatePart[] => {
    if ("expression" in part) return [part];
    return part.text ? [{ text: part.text.replace(/([$%])\1\{/g, "$1{") }] : [];
  });
}

/** The inside of an HCL string that stands for exactly this text. */
export function quoted(text: string): string {
  return JSON.stringify(text)
    .slice(1, -1)
    .replace(/\\(.)|[$%](?=\{)/g, (found, escaped?: string) => {
      if (escaped === undefined) return unicodeEscape(found);
      // HCL has neither of these two escapes.
      return escaped === "b" || escaped === "f" ? unicodeEscape(escaped === "b" ? "\b" : "\f") : found;
    });
}

/** A template for JSON configuration in which the text stays text, even where it ends in `$` before an expression. */
export function joinTemplate(parts: readonly TemplatePart[]): string {
  const pieces = parts.map((part, index) => {
    if ("expression" in part) return `\${${part.expression}}`;
    const danger = index < parts.length - 1 ? /[$%]+(?=\{|$)/g : /[$%]+(?=\{)/g;
    return part.text.replace(danger, (run) => `\${"${run}"}`);
  });
  return pieces.join("");
}

/** An expression for the same string. */
export function expressionFor(parts: readonly TemplatePart[]): string {
  const [only] = parts;
  if (parts.length === 1 && only && "expression" in only) return `(${only.expression})`;
  const pieces = parts.map((part) =>
    "expression" in part ? `\${${part.expression}}` : quoted(part.text).replace(/[$%]$/, unicodeEscape),
  );
  return `"${pieces.join("")}"`;
}

/** A template that means the same in JSON and in HCL, whose CDKTF renderer escapes little. */
export function portableTemplate(parts: readonly TemplatePart[]): string {
  const isPlain = parts.every((part) => "expression" in part || !/["\\$%\p{Cc}]/u.test(part.text));
  return isPlain ? joinTemplate(parts) : `\${${expressionFor(parts)}}`;
}
