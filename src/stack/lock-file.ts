import { launcherChecksum } from "./launchers";
import { PROVIDER } from "./names";

export interface RequiredProvider {
  readonly source?: string;
  readonly version?: string;
}

const TERRAFORM_REGISTRY = "registry.terraform.io";
const OPENTOFU_REGISTRY = "registry.opentofu.org";

function entryIn(lockFile: string, address: string): string | undefined {
  return lockFile
    .match(/^provider "[^"]+" \{[^}]*\}\r?\n?/gm)
    ?.find((entry) => entry.startsWith(`provider "${address}"`));
}

function isAt(entry: string | undefined, version: string): boolean {
  return /version\s*=\s*"([^"]*)"/.exec(entry ?? "")?.[1] === version;
}

/**
 * `cdktf deploy` runs `terraform providers lock` unless the lock file names every provider at its version, and that
 * command asks registries only, which cannot have ours. So this names them; `terraform init` adds the others' checksums.
 * An entry that still matches its pin is never touched.
 */
export function withProvidersLocked(
  lockFile: string,
  providers: readonly RequiredProvider[],
  isCdktfRunningTofu: boolean,
): string {
  return providers.reduce((text, { source, version }) => {
    if (!source || !version || !/^\d+\.\d+\.\d+\S*$/.test(version)) return text;
    const parts = source.toLowerCase().split("/");
    const address = [...[TERRAFORM_REGISTRY, "hashicorp"].slice(0, 3 - parts.length), ...parts].join("/");
    const entry = entryIn(text, address);
    // OpenTofu renames the entry, and a second one would make it ask for another init. CDKTF always runs one.
    const isRenamed =
      !isCdktfRunningTofu && isAt(entryIn(text, address.replace(TERRAFORM_REGISTRY, OPENTOFU_REGISTRY)), version);
    if (isAt(entry, version) || isRenamed) return text;
    const hashes = address === PROVIDER.source ? `  hashes = [\n    "${launcherChecksum()}",\n  ]\n` : "";
    const fresh = `provider "${address}" {\n  version     = "${version}"\n  constraints = "${version}"\n${hashes}}\n`;
    return entry ? text.replace(entry, fresh) : `${text}${text ? "\n" : ""}${fresh}`;
  }, lockFile);
}
