import { type FieldPath, formatPath } from "../common/json";
import { ManifestsError, type Problem } from "../common/problem";

/** A fault at one place in a document. A message that starts in lower case continues after the path. */
export class FieldError extends Error {
  constructor(
    readonly path: FieldPath,
    message: string,
  ) {
    super(message);
  }
}

export function problemAt(document: { locate(path?: FieldPath): string }, error: unknown): Problem {
  if (error instanceof ManifestsError) return { where: document.locate(), message: error.message };
  if (!(error instanceof FieldError)) throw error;
  const subject = /^[a-z]/.test(error.message) ? `${formatPath(error.path) || "The document"} ` : "";
  return { where: document.locate(error.path), message: subject + error.message };
}
