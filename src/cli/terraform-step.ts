import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { ManifestsError } from "../common/problem";
import { launcherFiles, NO_WINDOWS } from "../stack/launchers";
import { FOLDER, PROVIDER } from "../stack/names";
import { TERRAFORM } from "./synthesized-stack";

const MIRROR_LINE = `filesystem_mirror { path = "${FOLDER.mirror}" }`;

function printedBy(command: string, argument: string): string | undefined {
  const { status, stdout } = spawnSync(command, [argument], {
    encoding: "utf8",
    env: { ...process.env, CHECKPOINT_DISABLE: "1" },
  });
  return status === 0 ? stdout : undefined;
}

/** Whether Terraform can find and start the provider. */
export function checkTerraform(stack: string | undefined): string {
  const [product, major, minor] = /^\w+ v(\d+)\.(\d+)\S*/m.exec(printedBy(TERRAFORM, "version") ?? "") ?? [];
  if (!product && !stack) return `${TERRAFORM} is not on PATH, which only matters for stacks`;
  if (!product)
    throw new ManifestsError(`${TERRAFORM} is not on PATH. Install it, or name it in TERRAFORM_BINARY_NAME.`);
  if (Number(major) === 1 && Number(minor) < 11)
    throw new ManifestsError(`This is ${product}, and 1.11 or later is needed. Upgrade it.`);
  if (!printedBy(process.env.CDKTF_MANIFESTS_NODE || "node", "--version")) {
    throw new ManifestsError("The provider needs Node.js. Put node on PATH, or set CDKTF_MANIFESTS_NODE to it.");
  }
  if (process.platform === "win32") throw new ManifestsError(NO_WINDOWS);
  if (stack) requireLauncher(stack);
  requireMirrorSearched(stack ?? ".");
  return `${product} ${stack ? "can find the provider in the stack's folder" : "will look for the provider in a stack's folder"}`;
}

function requireLauncher(stack: string): void {
  const files = [...launcherFiles().map((file) => file.path), ...["provider", "service"].map(FOLDER.bundle)];
  const missing = files.find((file) => !existsSync(path.join(stack, file)));
  if (missing)
    throw new ManifestsError(`${missing} is missing from ${stack}. Copy the whole folder, or synthesize again.`);
}

function requireMirrorSearched(stack: string): void {
  const candidates = process.env.TF_CLI_CONFIG_FILE
    ? [process.env.TF_CLI_CONFIG_FILE]
    : [".tofurc", ".terraformrc"].map((name) => path.join(homedir(), name));
  const file = candidates.filter((each) => /tofu/.test(TERRAFORM) || !each.endsWith(".tofurc")).find(existsSync);
  const settings = file ? readFileSync(file, "utf8").replace(/^\s*(#|\/\/).*/gm, "") : "";
  if (!/\bprovider_installation\b/.test(settings)) return;
  const mirrors = [...settings.matchAll(/\bpath\s*=\s*"([^"]+)"/g)].map(([, mirror = ""]) => mirror);
  const hasLauncher = (mirror: string): boolean =>
    mirror === FOLDER.mirror || existsSync(path.resolve(stack, mirror, PROVIDER.source));
  if (!mirrors.some(hasLauncher)) {
    throw new ManifestsError(
      `${file} has a provider_installation block, so Terraform does not search a stack's folder. Add this line to the block: ${MIRROR_LINE}`,
    );
  }
  if (/\bdirect\s*\{/.test(settings) && !/\bdirect\s*\{[^}]*(include|bundled\.invalid)/.test(settings)) {
    throw new ManifestsError(
      `${file} makes Terraform ask a registry for the provider. Add this line to its direct block: exclude = ["bundled.invalid/*/*"]`,
    );
  }
}
