import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { TerraformStack } from "cdktf";
import { assetPath } from "../common/assets";
import { type Json, valueAt } from "../common/json";
import { type StackFile, writeFiles } from "../stack/files";
import { hideUnpackedLaunchers } from "../stack/launchers";
import { type RequiredProvider, withProvidersLocked } from "../stack/lock-file";
import { FOLDER, PROVIDER } from "../stack/names";

/** Blocks that CDKTF's HCL output has no way to express. */
export const EXTRA_BLOCKS_FILE = "cdktf-manifests.tf.json";

export function bundleFile(name: "provider" | "eks-token" | "proxy-agent"): StackFile {
  return { path: FOLDER.bundle(name), content: readFileSync(assetPath("provider", `${name}.cjs`)) };
}

/** Replaces what an earlier synth left, so that no old Secret lingers. */
export function writeStackFiles(folder: string, files: readonly StackFile[]): void {
  for (const old of [FOLDER.root, EXTRA_BLOCKS_FILE]) rmSync(path.join(folder, old), { recursive: true, force: true });
  hideUnpackedLaunchers(folder);
  writeFiles(folder, files);
}

/** The providers that the written configuration asks for, with every override applied. */
function requiredProviders(configuration: string, stack: TerraformStack): RequiredProvider[] {
  const final = (
    configuration.endsWith(".json") ? JSON.parse(readFileSync(configuration, "utf8")) : stack.toTerraform()
  ) as Json;
  const required = Object.values(valueAt(final, ["terraform", "required_providers"]) ?? {}) as RequiredProvider[];
  // Terraform's own override files have the last word, and we do not read HCL.
  const folder = path.dirname(configuration);
  const isOverridden = readdirSync(folder)
    .filter((name) => /(^|_)override\.(tf|tofu)(\.json)?$/.test(name))
    .some((name) => readFileSync(path.join(folder, name), "utf8").includes("required_providers"));
  return required.filter(({ source }) => !isOverridden || source === PROVIDER.source);
}

/** @param configuration The path of the stack's `cdk.tf.json` or `cdk.tf`, once it is written. */
export function lockProviders(configuration: string, stack: TerraformStack): void {
  const file = path.join(path.dirname(configuration), ".terraform.lock.hcl");
  const required = requiredProviders(configuration, stack);
  const before = existsSync(file) ? readFileSync(file, "utf8") : "";
  const after = withProvidersLocked(before, required, /tofu/.test(process.env.TERRAFORM_BINARY_NAME ?? ""));
  if (after !== before) writeFileSync(file, after);
}
