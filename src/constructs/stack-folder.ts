import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { assetPath } from "../common/assets";
import { valueAt } from "../common/json";
import { readConfiguration, type StackFile, writeFiles } from "../stack/files";
import { hideUnpackedLaunchers } from "../stack/launchers";
import { type RequiredProvider, withProvidersLocked } from "../stack/lock-file";
import { FOLDER, PROVIDER } from "../stack/names";

/** Blocks that CDKTF's HCL output has no way to express. */
export const EXTRA_BLOCKS_FILE = "cdktf-manifests.tf.json";

export function bundleFile(name: "provider" | "service" | "eks-token" | "proxy-agent"): StackFile {
  return { path: FOLDER.bundle(name), content: readFileSync(assetPath("provider", `${name}.cjs`)) };
}

/** Replaces what an earlier synth left, so that no old Secret lingers. */
export function writeStackFiles(folder: string, files: readonly StackFile[]): void {
  for (const old of [FOLDER.root, EXTRA_BLOCKS_FILE]) rmSync(path.join(folder, old), { recursive: true, force: true });
  hideUnpackedLaunchers(folder);
  writeFiles(folder, files);
}

/** The providers that the written configuration asks for, with every override applied. */
function requiredProviders(folder: string): RequiredProvider[] {
  const final = readConfiguration(folder);
  const required = Object.values(valueAt(final, ["terraform", "required_providers"]) ?? {}) as RequiredProvider[];
  // Terraform's own override files have the last word, and we do not read HCL.
  const isOverridden = readdirSync(folder)
    .filter((name) => /(^|_)override\.(tf|tofu)(\.json)?$/.test(name))
    .some((name) => readFileSync(path.join(folder, name), "utf8").includes("required_providers"));
  return required.filter(({ source }) => !isOverridden || source === PROVIDER.source);
}

/** Once the configuration is written. */
export function lockProviders(folder: string): void {
  const file = path.join(folder, ".terraform.lock.hcl");
  const required = requiredProviders(folder);
  const before = existsSync(file) ? readFileSync(file, "utf8") : "";
  const after = withProvidersLocked(before, required, /tofu/.test(process.env.TERRAFORM_BINARY_NAME ?? ""));
  if (after !== before) writeFileSync(file, after);
}
