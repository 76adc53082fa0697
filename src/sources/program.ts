import { spawnSync } from "node:child_process";
import { offlineEnvironment } from "../helm/program";
import { tooLarge } from "../manifest/documents";
import { LIMITS } from "../manifest/limits";
import { ManifestsError } from "../common/problem";

const TIMEOUT_SECONDS = 300;

/** A program ran, and failed. */
export class ProgramError extends ManifestsError {
  constructor(
    where: string,
    readonly reason: string,
  ) {
    super([{ where, message: `This source could not be read: ${reason}` }]);
  }
}

/**
 * Runs a program with no shell, and gives its output, or undefined if it is not installed.
 * @param where What messages call the source.
 */
export function outputOf(where: string, command: string, args: readonly string[], input = ""): Buffer | undefined {
  const { error, status, stdout, stderr } = spawnSync(command, args, {
    input,
    env: offlineEnvironment(),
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
  throw new ProgramError(where, String(cause));
}

export function notInstalled(where: string, program: string): ManifestsError {
  return new ManifestsError([{ where, message: `This needs ${program}, which is not on PATH. Install it.` }]);
}
