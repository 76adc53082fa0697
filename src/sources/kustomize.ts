import path from "node:path";
import { type Document, parseSource } from "../manifest/documents";
import { notInstalled, outputOf } from "./program";

export function renderKustomization(folder: string): Document[] {
  const name = `kustomize build ${folder}`;
  // An absolute path cannot be taken for a flag or for a repository to clone.
  const absolute = path.resolve(folder);
  const output = outputOf(name, "kustomize", ["build", absolute]) ?? outputOf(name, "kubectl", ["kustomize", absolute]);
  if (!output) throw notInstalled(name, "kustomize or kubectl");
  return parseSource({ name, text: output.toString() });
}
