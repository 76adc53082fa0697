import { loadAll, YAMLException } from "js-yaml";
import { type Budget, copyData } from "./copy";
import { problemAt } from "./field-error";
import { type FieldPath, isObject, type Json, stringAt } from "../common/json";
import { LIMITS, mebibytes } from "./limits";
import { Positions } from "./positions";
import { ManifestsError, type Problem } from "../common/problem";
import { KUBECTL_SCHEMA } from "./yaml-schema";

/** YAML or JSON text, and what messages call it. */
export interface Source {
  readonly name: string;
  readonly text: string;
  /** Whether the last of two equal keys wins, as in Helm. */
  readonly allowsDuplicateKeys?: boolean;
}

/** Data that should be one Kubernetes object. */
export interface Document {
  readonly value: Json;
  locate(path?: FieldPath): string;
  /** Whether the source has the value at this path in quotes. */
  isQuoted?(path: FieldPath): boolean;
}

/**
 * Reads the documents of a source as kubectl does, leaving out empty ones.
 * @param opaque Matches text that must come through untouched although it looks like YAML syntax.
 */
export function parseSource(source: Source, opaque?: RegExp): Document[] {
  if (source.text.length > LIMITS.sourceBytes) throw tooLarge(source.name);
  const hidden: string[] = [];
  const text = prepare(
    opaque ? source.text.replace(opaque, (match) => `\uE000${hidden.push(match)}\uE001`) : source.text,
  );
  const reveal = (value: unknown): string | undefined =>
    typeof value === "string" && value.includes("\uE000")
      ? value.replace(/\uE000(\d+)\uE001/g, (whole, index) => hidden[Number(index) - 1] ?? whole)
      : undefined;

  const positions = new Positions(text);
  const budget: Budget = {
    bytes: text.length * 10 + LIMITS.aliasGrowthBytes,
    exhausted: `Its aliases expand to more than ten times its size plus ${mebibytes(LIMITS.aliasGrowthBytes)}, which is the limit.`,
  };
  try {
    loadAll(text, undefined, {
      schema: KUBECTL_SCHEMA,
      json: source.allowsDuplicateKeys,
      listener: positions.listener,
    });
  } catch (error) {
    throw new ManifestsError([syntaxProblem(source.name, text, positions, error)]);
  }
  return positions.documents.flatMap((node) => {
    if (node.value === null) return [];
    const locate = (path: FieldPath = []): string => `${source.name}:${positions.lineOf(node, path)}`;
    const isQuoted = (path: FieldPath): boolean => positions.isQuoted(node, path);
    try {
      const value = copyData(node.value, { budget, replace: hidden.length > 0 ? reveal : undefined });
      return [{ value, locate, isQuoted }];
    } catch (error) {
      throw new ManifestsError([problemAt({ locate }, error)]);
    }
  });
}

export function tooLarge(name: string): ManifestsError {
  const message = `It is larger than ${mebibytes(LIMITS.sourceBytes)}, which is the limit. Split it.`;
  return new ManifestsError([{ where: name, message }]);
}

function prepare(text: string): string {
  // Joining files leaves their byte order marks at the start of each document.
  const unmarked = text.replace(/(^|^---.*\r?\n)\uFEFF/gm, "$1");
  // kubectl takes a stream of JSON objects, as jq prints it. Marking each keeps the line numbers.
  return /^\s*\{/.test(unmarked) ? unmarked.replace(/(\}\s*\n)\{/g, "$1--- {") : unmarked;
}

// The parser's own message quotes the lines around the fault, and those may hold a Secret.
function syntaxProblem(name: string, text: string, positions: Positions, error: unknown): Problem {
  if (!(error instanceof YAMLException)) throw error;
  const where = `${name}:${error.mark.line + 1}`;
  const first = error.reason === "duplicated mapping key" ? positions.firstUseOfLastKey() : undefined;
  if (first && first.key !== "[object Object]") {
    const fix = ["apiVersion", "kind", "metadata"].includes(first.key)
      ? "If another object starts here, put a line with --- before it."
      : "Remove one of them.";
    return { where, message: `The key "${first.key}" is there twice: here and at ${name}:${first.line}. ${fix}` };
  }
  const reason = error.reason.replace(/ ".*|: .*| !<.*/s, "");
  return { where, message: `This is not valid YAML: ${reason}. ${syntaxAdvice(text, error)}` };
}

function syntaxAdvice(text: string, { mark, reason }: YAMLException): string {
  if (reason.includes("maxDepth")) return `The limit is ${LIMITS.nesting} levels.`;
  if (text.includes("\0")) return "The file is binary, or UTF-16 without a byte order mark. Save it as UTF-8.";
  const nearby = text
    .split("\n", mark.line + 1)
    .slice(-2)
    .join("\n");
  if (nearby.includes("{{")) return "It looks like a template. Render a chart with the helm option.";
  if (/^ *\t/m.test(nearby)) return "Indent with spaces, not tabs.";
  if (/(^ *|:)\u00a0/m.test(text)) return "It has no-break spaces, as after copying from a web page. Use plain spaces.";
  if (/^```/m.test(text)) return "Remove the Markdown fence (```) around it.";
  if (/^\s*\/\//m.test(text)) return "Comments start with #, not //.";
  if (reason.includes("alias")) return "Quote a value that starts with *.";
  return "Check the indentation and the quotes at this line and just above it.";
}

/** The items of a `List`, however deeply nested, or else the document itself. */
export function flattenLists(document: Document): Document[] {
  const { value } = document;
  if (!isObject(value) || typeof value.kind !== "string" || !value.kind.endsWith("List")) return [document];
  const items = value.items ?? [];
  if (!Array.isArray(items)) return [document];
  // A custom kind may end in "List" too. It has a name, and no objects under `items`.
  const holdsObjects = items.length > 0 && items.every((item) => stringAt(item, ["kind"]));
  const isList = value.kind === "List" || holdsObjects || ("items" in value && !stringAt(value, ["metadata", "name"]));
  if (!isList) return [document];
  const inherited = { apiVersion: value.apiVersion, kind: value.kind.slice(0, -"List".length) };
  return items.flatMap((item, index) =>
    flattenLists({
      value: isObject(item) && inherited.kind && !item.kind && !item.apiVersion ? { ...item, ...inherited } : item,
      locate: (path = []) => document.locate(["items", index, ...path]),
      isQuoted: (path) => document.isQuoted?.(["items", index, ...path]) ?? false,
    }),
  );
}
