import { type ChildProcess, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { installPackage, PROGRAMS } from "../../src/testing/binaries";

export const ROOT = path.resolve(__dirname, "../..");

/** Everything that the tests and the benchmark run besides the control plane, pinned. */
export const PACKAGES = {
  terraform: PROGRAMS.terraform.pinned,
  oldestTerraform: "terraform=1.11.2",
  tooOldTerraform: "terraform=1.10.3",
  tofu: "opentofu=1.11.5",
  newerNode: "nodejs=24.16.0",
  kubectl: "kubernetes-client=1.34.3",
  helm: "kubernetes-helm=4.2.0",
  helm3: "kubernetes-helm=3.19.0",
  tooOldHelm: "kubernetes-helm=3.14.4",
  kustomize: "kustomize=5.8.1",
  aws: "awscli=2.36.47",
  kubernetesProvider: "terraform-provider-kubernetes=2.38.0",
  kubectlProvider: "terraform-provider-kubectl=2.1.3",
  helmProvider: "terraform-provider-helm=3.1.2",
  randomProvider: "terraform-provider-random=3.9.0",
  awsProvider: "terraform-provider-aws=6.25.0",
};

export function program(pack: keyof typeof PACKAGES, name: string = pack) {
  return path.join(installPackage(PACKAGES[pack]), "bin", name);
}

export const defaultTerraform = () => program("terraform");

/** Nothing of the user's: no HOME, no kubeconfig, no proxy, and no way to AWS's metadata service. */
export function bareEnv(home: string) {
  return {
    HOME: home,
    PATH: [path.dirname(process.execPath), "/usr/bin", "/bin"].join(":"),
    CHECKPOINT_DISABLE: "1",
    AWS_EC2_METADATA_DISABLED: "true",
    TF_IN_AUTOMATION: "1",
  };
}

export interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
  /** Both, on one line: Terraform wraps its messages. */
  text: string;
}

const unfinished = new Map<ChildProcess, () => string>();

export const describeUnfinished = () => [...unfinished.values()].map((describe) => describe()).join("\n");

export function endUnfinished() {
  for (const child of unfinished.keys()) child.kill();
}

export function start(command: string, args: string[], { input, ...options }: any = {}) {
  const child = spawn(command, args, options);
  const seen = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (chunk) => (seen.stdout += chunk));
  child.stderr.setEncoding("utf8").on("data", (chunk) => (seen.stderr += chunk));
  child.stdin.on("error", () => {}).end(input);
  const describe = () => `${[command, ...args].join(" ")}\n${seen.stdout.slice(-2000)}${seen.stderr.slice(-2000)}`;
  unfinished.set(child, describe);
  child.on("close", () => unfinished.delete(child));
  const done = new Promise<Outcome>((resolve, reject) => {
    child.on("error", reject);
    child.on("close", (code) =>
      resolve({ code, ...seen, text: `${seen.stdout}\n${seen.stderr}`.replace(/\s+/g, " ") }),
    );
  });
  return { child, done, seen };
}

export const run = (command: string, args: string[], options?: any) => start(command, args, options).done;

export async function succeeds(running: Promise<Outcome>) {
  const outcome = await running;
  if (outcome.code !== 0)
    throw new Error(`Exited with ${outcome.code}:\n${outcome.stdout.slice(-3000)}\n${outcome.stderr.slice(-6000)}`);
  return outcome;
}

export async function fails(running: Promise<Outcome>) {
  const outcome = await running;
  if (outcome.code === 0) throw new Error(`Should have failed:\n${outcome.stdout.slice(-3000)}`);
  if (/Plugin did not respond|unexpected error|bug in the provider|\n\s+at .*:\d+:\d+/.test(outcome.stderr))
    throw new Error(`Crashed:\n${outcome.stderr}`);
  return outcome;
}

const scratch: string[] = [];

/** A new folder, with these files in it. */
export function folder(files: Record<string, string | Buffer> = {}) {
  const made = mkdtempSync(path.join(tmpdir(), "manifests-test-"));
  scratch.push(made);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(made, name)), { recursive: true });
    writeFileSync(path.join(made, name), content, { mode: String(content).startsWith("#!") ? 0o755 : 0o644 });
  }
  return made;
}

export function removeFolders() {
  for (const each of scratch.splice(0)) rmSync(each, { recursive: true, force: true });
}

/** The default outlasts the garbage collector, which can take a minute to learn of a kind. */
export async function eventually<T>(look: () => T | Promise<T>, seconds = 120): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(50)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Still not so after ${seconds} seconds: ${look}`);
}

export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
