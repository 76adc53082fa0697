import { homedir } from "node:os";
import path from "node:path";

/** A file that the build made. Sources and bundles both lie two folders below the package's root. */
export function assetPath(...segments: string[]): string {
  return path.join(__dirname, "..", "..", "dist", ...segments);
}

/** A place in the user's cache folder. */
export function cachePath(...segments: string[]): string {
  return path.join(process.env.XDG_CACHE_HOME || path.join(homedir(), ".cache"), "cdktf-manifests", ...segments);
}
