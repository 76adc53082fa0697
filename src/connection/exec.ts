import { type ChildProcess, execFile, type ExecFileException } from "node:child_process";
import { isObject, type Json, stringAt, valueAt } from "../common/json";
import { DEFAULT_EXEC_API_VERSION } from "./check";
import { type Credential, CredentialError, fitsInHeader } from "./credential";
import type { ExecOptions } from "./options";

const TIMEOUT_SECONDS = 30;
const STDERR_SHOWN = 2000;
const DRAIN_MS = 100;

/** Runs a credential plugin. No message holds its standard output, where a token may be. */
export function runExecPlugin(exec: ExecOptions, signal?: AbortSignal): Promise<Credential> {
  const { command, args = [], apiVersion = DEFAULT_EXEC_API_VERSION } = exec;
  const info = JSON.stringify({ apiVersion, kind: "ExecCredential", spec: { interactive: false } });
  const env = { ...process.env, ...exec.env, KUBERNETES_EXEC_INFO: info };
  const settings = { env, signal, timeout: TIMEOUT_SECONDS * 1000, killSignal: "SIGKILL" as const };

  return new Promise((resolve, reject) => {
    const child = execFile(command, args, settings, (error, stdout, stderr) => {
      const outcome = error ? failureOf(error, command) : credentialIn(stdout);
      if (typeof outcome !== "string") return resolve(outcome);
      const complaint = stderr.trim() ? `\nIts stderr:\n${stderr.trim().slice(-STDERR_SHOWN)}` : "";
      reject(new CredentialError(`The exec plugin \`${[command, ...args].join(" ")}\` ${outcome}${complaint}`));
    });
    child.stdin?.end();
    closePipesWhenDone(child);
  });
}

/** A helper that the plugin leaves running, such as an agent or a browser, keeps its pipes open. That is not waited for. */
function closePipesWhenDone(child: ChildProcess): void {
  let stdout = "";
  const check = (): void => {
    if (child.exitCode === null && child.signalCode === null) return;
    const mayStillAnswer = child.exitCode === 0 && !child.stdout?.readableEnded && !stdout.trimEnd().endsWith("}");
    if (mayStillAnswer) return;
    // The timer may be due before the pipes are next read, and an immediate comes after that.
    setTimeout(() => setImmediate(() => child.stdio.forEach((pipe) => pipe?.destroy())), DRAIN_MS).unref();
  };
  child.on("exit", check);
  child.stdout?.on("end", check).on("data", (chunk: string) => {
    stdout += chunk;
    check();
  });
}

function failureOf({ code, killed, signal }: ExecFileException, command: string): string {
  if (code === "ENOENT") {
    if (/\s/.test(command)) return "was not found. Give only the program in command, and the rest in args.";
    return `was not found. Install it on PATH, or give its absolute path.${command === "aws" ? " Cluster.eks needs no AWS CLI." : ""}`;
  }
  if (code === "EACCES") return "is not executable. Correct its permissions.";
  if (code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER")
    return "printed far more than a credential. Run it by hand to see why.";
  if (killed) return `did not finish within ${TIMEOUT_SECONDS} seconds. It cannot ask for input here, so log in first.`;
  if (typeof code === "string") return `could not be started: ${code}.`;
  return `${signal ? `was ended by ${signal}` : `exited with code ${code}`}. Run it by hand to see why.`;
}

function credentialIn(stdout: string): Credential | string {
  const advice = "It must print an ExecCredential as JSON.";
  if (stdout.trim() === "") return `printed nothing. ${advice}`;
  let output: Json;
  try {
    output = JSON.parse(stdout.trim()) as Json;
  } catch {
    return `printed something that is not JSON. ${advice} For the AWS CLI, add --output json.`;
  }
  const status = valueAt(output, ["status"]);
  if (!isObject(status)) return `printed JSON with no status. ${advice}`;
  const [token, certificate, key, expiry] = [
    "token",
    "clientCertificateData",
    "clientKeyData",
    "expirationTimestamp",
  ].map((field) => stringAt(status, [field])?.trim() || undefined);
  if (!token && !(certificate && key))
    return "printed a status with neither a token nor a client certificate with its key.";
  if (token && !fitsInHeader(token)) return "printed a token with characters that no header can carry.";
  return { token, ...(key && { certificate, key }), expiresAt: Date.parse(expiry ?? "") || undefined };
}
