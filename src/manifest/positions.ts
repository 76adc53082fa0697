import type { State } from "js-yaml";
import type { FieldPath } from "../common/json";

/** A parsed YAML node. A map's children alternate between key and value. */
export interface SourceNode {
  readonly offset: number;
  readonly children: SourceNode[];
  value?: unknown;
}

const BLANKS_AND_COMMENTS = /(?:\s+|#.*)*/y;

/** Listens to the YAML parser, and afterwards tells the line of any field. */
export class Positions {
  readonly documents: SourceNode[] = [];
  private readonly open: SourceNode[] = [];
  private lineStarts: number[] | undefined;

  constructor(private readonly text: string) {}

  readonly listener = (event: "open" | "close", state: State): void => {
    if (event === "open") {
      const node: SourceNode = { offset: state.position, children: [] };
      (this.open.at(-1)?.children ?? this.documents).push(node);
      this.open.push(node);
      return;
    }
    const node = this.open.pop();
    if (node) node.value = state.result;
  };

  /** The line of the field at `path`, or of the nearest field above it that the text has. */
  lineOf(document: SourceNode, path: FieldPath): number {
    return this.lineAt(this.find(document, path).place.offset);
  }

  /** Whether the value at `path` is written in quotes. */
  isQuoted(document: SourceNode, path: FieldPath): boolean {
    return /["']/.test(this.text.charAt(this.startOf(this.find(document, path).node.offset)));
  }

  /** The value at a path, and the key or list item that holds it. */
  private find(document: SourceNode, path: FieldPath): { node: SourceNode; place: SourceNode } {
    let node = document;
    let place = document;
    for (const step of path) {
      // The parser wraps a node in another when it first tries it as the key of a map.
      while (node.children.length === 1 && node.children[0]?.value === node.value) node = node.children[0] ?? node;
      const index =
        typeof step === "number"
          ? step
          : node.children.findIndex((key, at) => at % 2 === 0 && String(key.value) === step);
      const found = node.children[index];
      if (!found) break;
      place = found;
      node = typeof step === "number" ? found : (node.children[index + 1] ?? found);
    }
    return { node, place };
  }

  /** After the parser stopped at a duplicate key: that key, and the line of its first use. */
  firstUseOfLastKey(): { key: string; line: number } | undefined {
    const keys = this.open.at(-1)?.children.filter((_, index) => index % 2 === 0) ?? [];
    const key = String(keys.at(-1)?.value);
    const first = keys.find(({ value }) => String(value) === key);
    return first && { key, line: this.lineAt(first.offset) };
  }

  private startOf(offset: number): number {
    BLANKS_AND_COMMENTS.lastIndex = offset;
    return offset + (BLANKS_AND_COMMENTS.exec(this.text)?.[0].length ?? 0);
  }

  private lineAt(offset: number): number {
    const start = this.startOf(offset);
    this.lineStarts ??= Array.from(this.text.matchAll(/\r\n?|\n/g), (match) => match.index + match[0].length);
    let [low, high] = [0, this.lineStarts.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.lineStarts[middle] ?? Infinity) <= start) low = middle + 1;
      else high = middle;
    }
    return low + 1;
  }
}
