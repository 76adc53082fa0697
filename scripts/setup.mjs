// Makes a fresh clone ready: installs the dependencies if they are not those of the lock file, and builds.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";

const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  // A few development tools ask for Node.js 22, and npm warns at length about each. What we use of them works on 20.
  execSync("npm ci --ignore-scripts --include=dev --loglevel=error --no-fund", { stdio: "inherit" });
}
await import("./build.mjs");
