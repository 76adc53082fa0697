import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";

export interface StackFile {
  /** Within the stack's folder. */
  readonly path: string;
  readonly content: string | Buffer;
  readonly mode?: number;
}

export function writeFiles(folder: string, files: readonly StackFile[]): void {
  for (const { path: relative, content, mode } of files) {
    const file = path.join(folder, relative);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, content, { mode });
    // The mode of a file that exists is left as it is, and a copy of the folder may have lost it.
    if (mode) chmodSync(file, mode);
  }
}
