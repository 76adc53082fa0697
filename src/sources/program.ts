import { spawnSync } from "node:child_process";
import { devNull } from "node:os";
import { tooLarge } from "../manifest/documents";
import { LIMITS } from "../manifest/limits";
import { ManifestsError } from "../common/problem";

const TIMEOUT_SECONDS = 300;

/**
 * Runs a program with no shell, and gives its output, or undefined if it is not installed.
 * @param where What messages call the source.
 */
export function outputOf(where: string, command: string, args: readonly string[], input = ""): Buffer | undefined {
  const env = { ...process.env, KUBECONFIG: devNull };
  const { error, status, stdout, stderr } = spawnSync(command, args, {
    input,
    env,
    maxBuffer: LIMITS.sourceBytes,
    timeout: TIMEOUT_SECONDS * 1000,
  });
  const code = (error as NodeJS.ErrnoException | undefined)?.code;
  if (code === "ENOENT") return undefined;
  if (code === "ENOBUFS") throw tooLarge(where);
  if (status === 0) return stdout;
  const cause =
    code === "ETIMEDOUT"
      ? `It took more than ${TIMEOUT_SECONDS} seconds.`
      : String(stderr ?? "").trim() || error?.message;
  throw new ManifestsError([{ where, message: `This source could not be read: ${cause}` }]);
}

export function notInstalled(where: string, program: string): ManifestsError {
  return new ManifestsError([{ where, message: `This needs ${program}, which is not on PATH. Install it.` }]);
}
