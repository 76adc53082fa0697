import { sha256Of } from "../common/sha256";
import type { StackFile } from "./files";
import { FOLDER, PROVIDER } from "./names";

const PLATFORMS = ["darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64", "windows_amd64", "windows_arm64"];

// The lock file holds the checksums of these two. Changing a byte of either would break `terraform init` for every
// existing stack, so they only hand over to scripts that may change.
const POSIX_LAUNCHER = `#!/bin/sh\n. ./${FOLDER.root}/start.sh\n`;
const WINDOWS_LAUNCHER = `@call ${FOLDER.root}\\start.cmd\r\n`;

const NO_NODE = "cdktf-manifests needs Node.js 20 or later. Put node on PATH, or set CDKTF_MANIFESTS_NODE to it.";

const POSIX_START = `node="\${CDKTF_MANIFESTS_NODE:-node}"
# Terraform shows the first line of standard output when a provider does not start.
command -v "$node" >/dev/null || { echo "${NO_NODE}"; exit 1; }
exec "$node" ${FOLDER.bundle("provider")}
`;
const WINDOWS_START = `@if not defined CDKTF_MANIFESTS_NODE set CDKTF_MANIFESTS_NODE=node\r
@"%CDKTF_MANIFESTS_NODE%" ${FOLDER.bundle("provider")}\r
`;

/** What Terraform finds in a stack's folder, with no configuration, and starts as the provider. */
export function launcherFiles(): StackFile[] {
  return [
    ...mirrorFiles(FOLDER.mirror),
    { path: `${FOLDER.root}/start.sh`, content: POSIX_START },
    { path: `${FOLDER.root}/start.cmd`, content: WINDOWS_START },
  ];
}

/** A Terraform filesystem mirror. Its launchers start whichever stack's provider Terraform is run for. */
export function mirrorFiles(mirror: string): StackFile[] {
  const program = `terraform-provider-${PROVIDER.localName}_v${PROVIDER.version}`;
  return PLATFORMS.map((platform) => {
    const path = `${mirror}/${PROVIDER.source}/${PROVIDER.version}/${platform}/${program}`;
    return platform.startsWith("windows")
      ? { path: `${path}.cmd`, content: WINDOWS_LAUNCHER, mode: 0o755 }
      : { path, content: POSIX_LAUNCHER, mode: 0o755 };
  });
}

/** The lock file's checksums for all platforms: each is that of a list of a package's files and their checksums. */
export function launcherChecksums(): string[] {
  const listings = mirrorFiles("").map(
    ({ path, content }) => `${sha256Of(String(content))}  ${path.split("/").at(-1)}\n`,
  );
  return [...new Set(listings)]
    .map((listing) => `h1:${Buffer.from(sha256Of(listing), "hex").toString("base64")}`)
    .sort();
}
