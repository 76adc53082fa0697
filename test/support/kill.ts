import { execFileSync } from "node:child_process";

/** Kills the providers of a Terraform that the test started, and nothing else. Gives whether there were any. */
export function killProviders(terraformPid: number) {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,ppid=,args="], { encoding: "utf8" }).split("\n");
  const pids = rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, parent, ...args]) => Number(parent) === terraformPid && args.join().includes("provider.cjs"));
  for (const [pid] of pids) {
    try {
      process.kill(Number(pid), "SIGKILL");
    } catch {
      // It has just ended by itself.
    }
  }
  return pids.length > 0;
}
