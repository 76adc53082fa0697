// Runs end-to-end tests on the oldest Kubernetes that is supported. Arguments choose others than the core.
import { spawnSync } from "node:child_process";
import path from "node:path";
import { findProgram, installPackage, PROGRAMS } from "../src/testing/binaries";

const OLDEST = "kubernetes-server=1.29.4";
const CORE = ["deletion", "drift", "ownership", "platform", "read", "readiness", "rollback", "secrets", "updates"].map(
  (name) => `test/e2e/${name}.test.ts`,
);

const assets = (process.env.KUBEBUILDER_ASSETS = path.join(installPackage(OLDEST), "bin"));
if (path.dirname(findProgram(PROGRAMS.apiServer)) !== assets) throw new Error(`The tests would not use ${OLDEST}.`);
console.log(`Testing on ${OLDEST}`);
const given = process.argv.slice(2);
const chosen = given.every((argument) => argument.startsWith("-")) ? [...CORE, ...given] : given;
process.exitCode = spawnSync("vitest", ["run", ...chosen], { stdio: "inherit" }).status ?? 1;
