import { lstatSync, renameSync, rmSync, symlinkSync } from "node:fs";
import path from "node:path";
import { zipSync } from "fflate";
import { sha256Of } from "../common/sha256";
import type { StackFile } from "./files";
import { FOLDER, PROVIDER } from "./names";

const PLATFORMS = ["darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64"];
const PROGRAM = `terraform-provider-${PROVIDER.localName}`;

export const START_SCRIPT = `${FOLDER.root}/start.sh`;

// Lock files hold the launcher's checksum. Changing a byte of its name or text would break `terraform init` for every
// existing stack, so it only hands over to a script that may change.
const LAUNCHER = { name: `${PROGRAM}_v${PROVIDER.version}`, text: `#!/bin/sh\n. ./${START_SCRIPT}\n` };

const START = `node="\${CDKTF_MANIFESTS_NODE:-node}"
if ! command -v "$node" >/dev/null; then
  advice="cdktf-manifests needs Node.js 20 or later. Put node on PATH, or set CDKTF_MANIFESTS_NODE to it."
  # Terraform shows the standard output of a provider that does not start, and the standard error of an exec plugin.
  echo "$advice"; echo "$advice" >&2; exit 1
fi
exec "$node" ${FOLDER.bundle("provider")} "$@"
`;

export const NO_WINDOWS =
  "Terraform for Windows cannot start the provider of cdktf-manifests. Run Terraform in WSL, or on Linux or macOS.";

/** What Terraform finds in a stack's folder, with no configuration, and starts as the provider. */
export function launcherFiles(): StackFile[] {
  return [...mirrorFiles(FOLDER.mirror), { path: START_SCRIPT, content: START }];
}

/**
 * A Terraform filesystem mirror. Its launchers start whichever stack's provider Terraform is run for.
 * They are zip files, which Terraform unpacks with their modes. To a folder it would only link, even from a plugin
 * cache that outlives this stack.
 */
export function mirrorFiles(mirror: string): StackFile[] {
  const unixExecutable = { os: 3, attrs: 0o100755 * 2 ** 16 };
  const content = Buffer.from(
    zipSync({ [LAUNCHER.name]: Buffer.from(LAUNCHER.text) }, { ...unixExecutable, mtime: new Date(2000, 0), level: 0 }),
  );
  return PLATFORMS.map((platform) => ({
    path: `${mirror}/${PROVIDER.source}/${PROGRAM}_${PROVIDER.version}_${platform}.zip`,
    content,
  }));
}

/**
 * Release 0.1 wrote the launchers unpacked. Terraform would prefer those to the zip files, yet initialised folders and
 * plugin caches link to them. Behind a link they still start, and Terraform's search of the mirror passes them by.
 */
export function hideUnpackedLaunchers(stackFolder: string): void {
  const unpacked = path.join(stackFolder, FOLDER.mirror, PROVIDER.source, PROVIDER.version);
  if (!lstatSync(unpacked, { throwIfNoEntry: false })?.isDirectory()) return;
  const hidden = path.join(stackFolder, FOLDER.mirror, "..", "unpacked-launchers");
  rmSync(hidden, { recursive: true, force: true });
  renameSync(unpacked, hidden);
  symlinkSync(path.relative(path.dirname(unpacked), hidden), unpacked, "junction");
}

/** As the lock file has it: the checksum of a list of the package's files and their checksums. */
export function launcherChecksum(): string {
  const listing = `${sha256Of(LAUNCHER.text)}  ${LAUNCHER.name}\n`;
  return `h1:${Buffer.from(sha256Of(listing), "hex").toString("base64")}`;
}
