import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { Json } from "../common/json";
import { FOLDER } from "./names";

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

/** Only beside a configuration in HCL: the same as JSON, for whatever cannot read that. */
export const JSON_CONFIGURATION = `${FOLDER.root}/configuration.json`;

/** The configuration of a synthesized stack, as JSON. */
export function readConfiguration(folder: string): Json {
  const file = [JSON_CONFIGURATION, "cdk.tf.json"].map((name) => path.join(folder, name)).find(existsSync);
  return file ? (JSON.parse(readFileSync(file, "utf8")) as Json) : null;
}
