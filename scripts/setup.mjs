// Makes a fresh clone ready: installs the dependencies if they are not those of the lock file, and builds.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";

const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  execSync("npm ci --ignore-scripts --include=dev", { stdio: "inherit" });
}
await import("./build.mjs");
