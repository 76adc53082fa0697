import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { TerraformStack } from "cdktf";
import { assetPath } from "../common/assets";
import { valueAt } from "../common/json";
import { type StackFile, writeFiles } from "../stack/files";
import { type RequiredProvider, withProvidersLocked } from "../stack/lock-file";
import { FOLDER } from "../stack/names";

/** Blocks that CDKTF's HCL output has no way to express. */
export const EXTRA_BLOCKS_FILE = "cdktf-manifests.tf.json";

export function bundleFile(name: "provider" | "eks-token" | "proxy-agent"): StackFile {
  return { path: FOLDER.bundle(name), content: readFileSync(assetPath("provider", `${name}.cjs`)) };
}

/** Replaces what an earlier synth left, so that no old Secret lingers. */
export function writeStackFiles(folder: string, files: readonly StackFile[]): void {
  for (const old of [FOLDER.root, EXTRA_BLOCKS_FILE]) rmSync(path.join(folder, old), { recursive: true, force: true });
  writeFiles(folder, files);
}

export function lockProviders(folder: string, stack: TerraformStack): void {
  const file = path.join(folder, ".terraform.lock.hcl");
  const required = stack
    .allProviders()
    .flatMap(
      (provider) =>
        Object.values(valueAt(provider.toTerraform(), ["terraform", "required_providers"]) ?? {}) as RequiredProvider[],
    );
  const before = existsSync(file) ? readFileSync(file, "utf8") : "";
  const after = withProvidersLocked(before, required, /tofu/.test(process.env.TERRAFORM_BINARY_NAME ?? ""));
  if (after !== before) writeFileSync(file, after);
}
