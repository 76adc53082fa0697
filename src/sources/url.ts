import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { cachePath } from "../common/assets";
import { type Document, parseSource } from "../manifest/documents";
import { decodeSource } from "../manifest/files";
import { ManifestsError } from "../common/problem";
import { sha256Of } from "../common/sha256";
import type { UrlSource } from "./options";
import { outputOf } from "./program";

// Synth is synchronous and fetch is not, so a child process does the fetching. The URL comes on standard input.
const FETCH = `
fetch(require("node:fs").readFileSync(0, "utf8"))
  .then(async (response) => {
    if (!response.ok) throw new Error("the server answered " + response.status + ". Check the URL.");
    await require("node:stream/promises").pipeline(response.body, process.stdout);
  })
  .catch((error) => {
    console.error(error.cause?.message || (error.name === "TypeError" ? "the URL cannot be fetched." : error.message));
    process.exitCode = 1;
  });`;

export function fetchUrl({ url, sha256 }: UrlSource): Document[] {
  // A query or a password may be a credential.
  const name = url.replace(/\/\/[^/]*@/, "//").replace(/[?#].*/, "");
  const wanted = sha256.toLowerCase();
  const file = cachePath("urls", wanted);
  let bytes: Buffer | undefined = existsSync(file) ? readFileSync(file) : undefined;
  if (!bytes || sha256Of(bytes) !== wanted) {
    bytes = outputOf(name, process.execPath, ["--eval", FETCH], url) ?? Buffer.alloc(0);
    if (sha256Of(bytes) !== wanted) {
      const message = `Its SHA-256 is ${sha256Of(bytes)}, not ${wanted}. If you trust what is there now, update sha256.`;
      throw new ManifestsError([{ where: name, message }]);
    }
    remember(file, bytes);
  }
  return parseSource(decodeSource(name, bytes));
}

function remember(file: string, bytes: Buffer): void {
  try {
    mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, bytes);
  } catch {
    // On a read-only file system, as in a Lambda function, it is fetched each time.
  }
}
