import path from "node:path";
import type { Sandbox } from "./cluster";
import { bareEnv, folder, ROOT, start } from "./programs";

const CLI = path.join(ROOT, "dist/lib/cli.js");

export const startCli = (args: string[], options: any = {}) =>
  start(process.execPath, [CLI, ...args], { env: bareEnv(folder()), ...options });
export const cli = (args: string[], options?: any) => startCli(args, options).done;

export function connectionFlags(
  { plane, namespace }: Pick<Sandbox, "plane" | "namespace">,
  overrides: Record<string, string | undefined> = {},
) {
  const files = folder({ ca: plane.clusterCaCertificate, token: `${plane.token}\n` });
  const flags = {
    host: plane.host,
    "ca-file": `${files}/ca`,
    "token-file": `${files}/token`,
    "cluster-namespace": namespace,
    ...overrides,
  };
  return Object.entries(flags).flatMap(([flag, value]) => (value === undefined ? [] : [`--${flag}=${value}`]));
}
