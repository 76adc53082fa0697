import { existsSync } from "node:fs";
import path from "node:path";
import type { KubeObject } from "../src/manifest/object";
import { toYaml } from "../src/manifest/to-yaml";
import { loadSet } from "../src/sources/load";
import { inNamespace, mixed } from "../test/support/objects";
import { folder } from "../test/support/programs";

export function mixedObjects(count: number, prefix?: string): KubeObject[] {
  return mixed(count, prefix).map((object) => inNamespace("default", object));
}

export function yamlFile(objects: KubeObject[]): string {
  return path.join(folder({ "all.yaml": objects.map(toYaml).join("---\n") }), "all.yaml");
}

/** A bundle of the corpus, if CDKTF_MANIFESTS_CORPUS names one. */
export function bundle(name: string): { folder: string; objects: KubeObject[] } | undefined {
  const found = path.join(process.env.CDKTF_MANIFESTS_CORPUS ?? "", name);
  if (!process.env.CDKTF_MANIFESTS_CORPUS || !existsSync(found)) return undefined;
  return {
    folder: found,
    objects: loadSet({ files: [found] }, { namespace: "default" }).manifests.map(({ object }) => object),
  };
}
