import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import path from "node:path";

// Reads the ids of running servers, a line for each change. Its input ends when its parent does, even by SIGKILL.
const JANITOR = `
while read -r line; do running="$line"; done
[ -z "$running" ] || { kill -9 $running; sleep 0.2; }
rm -rf "$0"`;

/** Servers that share a folder. Neither they nor the folder outlive this process, however it ends. */
export class ProcessGroup {
  private readonly running = new Map<string, ChildProcess>();
  private readonly janitor: ChildProcess;

  constructor(readonly folder: string) {
    this.janitor = spawn("/bin/sh", ["-c", JANITOR, folder], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
  }

  start(program: string, flags: Readonly<Record<string, string | number | boolean>>): void {
    const name = path.basename(program);
    const log = openSync(this.logOf(name), "a");
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const child = spawn(program, args, { stdio: ["ignore", log, log], env: { HOME: this.folder, GOGC: "400" } });
    closeSync(log);
    const ended = (): void => {
      if (this.running.get(name) === child) this.running.delete(name);
      this.tellJanitor();
    };
    this.running.set(name, child.once("exit", ended).once("error", ended));
    this.tellJanitor();
  }

  /** Throws, with the end of its log, if a server has exited. */
  requireRunning(name: string): void {
    if (this.running.has(name)) return;
    throw new Error(`${name} exited:\n${readFileSync(this.logOf(name), "utf8").slice(-2000)}`);
  }

  async kill(name: string): Promise<void> {
    const child = this.running.get(name);
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }

  async stop(): Promise<void> {
    await Promise.all([...this.running.keys()].map((name) => this.kill(name)));
    this.janitor.stdin?.end();
    if (this.janitor.exitCode === null) await once(this.janitor, "exit");
  }

  private logOf(name: string): string {
    return path.join(this.folder, `${name}.log`);
  }

  private tellJanitor(): void {
    if (this.janitor.stdin?.writable)
      this.janitor.stdin.write(`${[...this.running.values()].map(({ pid }) => pid).join(" ")}\n`);
  }
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
