import { unicodeEscape } from "./json";

/** Something to tell the user: where, what, and what to do. */
export interface Problem {
  /** A file and line, an option or a construct. */
  readonly where?: string;
  /** The object concerned, such as `Deployment shop/web`. */
  readonly object?: string;
  /** The cause and the fix. */
  readonly message: string;
}

/** What a check found. Errors refuse the input; warnings do not. */
export interface Findings {
  readonly errors: Problem[];
  readonly warnings: Problem[];
}

export function mergeFindings(all: readonly Findings[]): Findings {
  return { errors: all.flatMap(({ errors }) => errors), warnings: all.flatMap(({ warnings }) => warnings) };
}

// eslint-disable-next-line no-control-regex
const TERMINAL_CONTROLS = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;

/** Spells out control characters, so that text from a manifest or a server cannot drive a terminal. */
export function printable(text: string): string {
  return text.replace(TERMINAL_CONTROLS, unicodeEscape);
}

export function formatProblem({ where, object, message }: Problem): string {
  const heading = [where, object].filter(Boolean).join("  ");
  return printable(heading ? `${heading}\n${message.replace(/^/gm, "  ")}` : message);
}

/** An expected failure: its message is complete, and a stack trace would add nothing. */
export class ManifestsError extends Error {
  /** Behind a getter, so that Node.js does not print them a second time after the message. */
  readonly #problems: readonly Problem[];

  constructor(problems: string | readonly Problem[]) {
    const all = typeof problems === "string" ? [{ message: problems }] : problems;
    super(all.map(formatProblem).join("\n"));
    this.name = "ManifestsError";
    this.#problems = all;
  }

  get problems(): readonly Problem[] {
    return this.#problems;
  }
}

export function refuseIfAny(problems: readonly Problem[]): void {
  if (problems.length > 0) throw new ManifestsError(problems);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function problemsOf(error: unknown): readonly Problem[] {
  return error instanceof ManifestsError ? error.problems : [{ message: messageOf(error) }];
}

/** `a, b, c and 4 more`. */
export function abridge(items: readonly string[], limit = 10): string {
  const shown = items.slice(0, limit).join(", ");
  return items.length > limit ? `${shown} and ${items.length - limit} more` : shown;
}
