import { execFileSync } from "node:child_process";
import { accessSync, constants, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import path from "node:path";
import { cachePath } from "../common/assets";
import { ManifestsError, messageOf } from "../common/problem";

/** A program that tests need, and where to get it. */
export interface Program {
  readonly name: string;
  /** The conda-forge package that has it, with its version. */
  readonly pinned: string;
  /** An installed copy is used if it prints at least this major and minor version. */
  readonly accepts?: { readonly args: readonly string[]; readonly atLeast: readonly [number, number] };
}

const KUBERNETES = { pinned: "kubernetes-server=1.34.3", accepts: { args: ["--version"], atLeast: [1, 29] } } as const;

export const PROGRAMS = {
  etcd: { name: "etcd", pinned: "etcd=3.4.16", accepts: { args: ["--version"], atLeast: [3, 4] } },
  apiServer: { name: "kube-apiserver", ...KUBERNETES },
  controllerManager: { name: "kube-controller-manager", ...KUBERNETES },
  terraform: { name: "terraform", pinned: "terraform=1.15.5", accepts: { args: ["version"], atLeast: [1, 11] } },
  kubectl: {
    name: "kubectl",
    pinned: "kubernetes-client=1.34.3",
    accepts: { args: ["version", "--client"], atLeast: [1, 29] },
  },
} as const satisfies Record<string, Program>;

function copiesOf(name: string): string[] {
  const folders = [process.env.KUBEBUILDER_ASSETS, ...(process.env.PATH ?? "").split(path.delimiter)];
  return folders.flatMap((folder) => (folder ? [path.join(folder, name)] : [])).filter(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

function isSuitable(file: string, { accepts }: Program): boolean {
  if (!accepts) return false;
  try {
    const env = { ...process.env, CHECKPOINT_DISABLE: "1" };
    const printed = execFileSync(file, accepts.args, { encoding: "utf8", stdio: "pipe", env });
    const [major = 0, minor = 0] = /(\d+)\.(\d+)/.exec(printed)?.slice(1).map(Number) ?? [];
    return major === accepts.atLeast[0] && minor >= accepts.atLeast[1];
  } catch {
    return false;
  }
}

/** The path of a program: from `KUBEBUILDER_ASSETS` or `PATH` if a suitable one is there, else from conda-forge. */
export function findProgram(program: Program): string {
  const installed = copiesOf(program.name).find((file) => isSuitable(file, program));
  return installed ?? path.join(installPackage(program.pinned, program.name), "bin", program.name);
}

/** Installs a pinned conda-forge package into the user's cache, once, and gives its folder. */
export function installPackage(pinned: string, needed = pinned): string {
  const prefix = cachePath("programs", pinned.replace("=", "-"));
  if (existsSync(prefix)) return prefix;
  const [installer] = ["micromamba", "mamba", "conda"].flatMap(copiesOf);
  if (!installer) {
    throw new ManifestsError(
      `${needed} is needed, and no suitable one is on PATH or in KUBEBUILDER_ASSETS. Put it there, or install micromamba (or mamba or conda), which will fetch ${pinned} from conda-forge.`,
    );
  }
  // Test files run side by side, so each installs on its own and the first to finish wins.
  const staging = `${prefix}.${process.pid}`;
  mkdirSync(path.dirname(prefix), { recursive: true });
  try {
    execFileSync(
      installer,
      ["create", "--yes", "--quiet", "--prefix", staging, "--override-channels", "--channel", "conda-forge", pinned],
      { stdio: "pipe" },
    );
    renameSync(staging, prefix);
  } catch (error) {
    if (!existsSync(prefix))
      throw new ManifestsError(`${pinned} could not be installed from conda-forge: ${messageOf(error)}`);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
  return prefix;
}
