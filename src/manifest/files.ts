import { isUtf8 } from "node:buffer";
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import path from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { globSync, isDynamicPattern } from "tinyglobby";
import { type Source, tooLarge } from "./documents";
import { LIMITS } from "./limits";
import { ManifestsError } from "../common/problem";

const MANIFEST_FILE = /\.(ya?ml|json)$/i;
const KUSTOMIZATION_FILE = /^(kustomization\.ya?ml|Kustomization)$/;

/** The manifest files that a path, a folder or a glob names, in a fixed order. */
export function findFiles(entry: string): string[] {
  const files = existsSync(entry) ? filesUnder(entry, new Set()) : filesMatching(entry);
  const kustomization = files.find((file) => KUSTOMIZATION_FILE.test(path.basename(file)));
  if (kustomization) {
    const message = "This folder is a kustomization, not plain manifests. Give the folder to the kustomize option.";
    throw new ManifestsError([{ where: displayName(kustomization), message }]);
  }
  if (files.length === 0) {
    const cause = existsSync(entry) ? "This folder holds no .yaml, .yml or .json file" : "No file matches this";
    const message = `${cause}. Correct the path; a relative one starts at ${process.cwd()}.`;
    throw new ManifestsError([{ where: entry, message }]);
  }
  return files;
}

function filesMatching(pattern: string): string[] {
  if (!isDynamicPattern(pattern)) return [];
  const isWanted = (file: string): boolean => MANIFEST_FILE.test(file) || /\.[\w{},]+$/.test(pattern);
  return globSync(pattern, { absolute: true, expandDirectories: false }).filter(isWanted).sort();
}

function filesUnder(entry: string, visited: Set<string>): string[] {
  // A dangling link is kept, so that reading it fails: skipping it would prune its objects.
  if (!statSync(entry, { throwIfNoEntry: false })?.isDirectory()) return [entry];
  const real = realpathSync(entry);
  if (visited.has(real)) return [];
  visited.add(real);
  return readdirSync(entry)
    .filter((name) => !name.startsWith(".") && name !== "node_modules")
    .sort()
    .flatMap((name) => filesUnder(path.join(entry, name), visited))
    .filter((file) => MANIFEST_FILE.test(file) || KUSTOMIZATION_FILE.test(path.basename(file)));
}

function displayName(file: string): string {
  return path.relative(process.cwd(), file).split(path.sep).join("/");
}

export function readFile(file: string): Source {
  const name = displayName(file);
  if (statSync(file).size > LIMITS.sourceBytes) throw tooLarge(name);
  return decodeSource(name, readFileSync(file));
}

export function decodeSource(name: string, bytes: Buffer): Source {
  const text = legacyHookDecode(bytes, "utf-8");
  const damage = text.indexOf("\uFFFD");
  if (damage >= 0 && !isUtf8(bytes)) {
    const line = text.slice(0, damage).split("\n").length;
    throw new ManifestsError([
      { where: `${name}:${line}`, message: "This is not UTF-8 text. Save the file as UTF-8." },
    ]);
  }
  return { name, text };
}
