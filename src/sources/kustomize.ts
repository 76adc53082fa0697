import path from "node:path";
import { type Document, parseSource } from "../manifest/documents";
import { notInstalled, outputOf } from "./program";

export function renderKustomization(folder: string): Document[] {
  const name = `kustomize build ${folder}`;
  // An absolute path cannot be taken for a flag or for a repository to clone.
  const args = ["--enable-helm", path.resolve(folder)];
  const output = outputOf(name, "kustomize", ["build", ...args]) ?? outputOf(name, "kubectl", ["kustomize", ...args]);
  if (!output) throw notInstalled(name, "kustomize or kubectl");
  return parseSource({ name, text: output.toString() });
}
