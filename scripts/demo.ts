// Applies the shop example to a local control plane with real Terraform, and cleans up.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { App, LocalBackend } from "cdktf";
import { findProgram, PROGRAMS } from "../src/testing/binaries";
import { startControlPlane } from "../src/testing/control-plane";
import { ShopStack } from "../stacks/shop";

async function demo(): Promise<void> {
  const heading = (text: string): void => console.log(`\n=== ${text}\n`);
  heading("Starting a local control plane (the first run downloads it)");
  const terraform = findProgram(PROGRAMS.terraform);
  const plane = await startControlPlane();
  const outdir = mkdtempSync(path.join(tmpdir(), "manifests-demo-"));
  process.once("exit", () => rmSync(outdir, { recursive: true, force: true })).once("SIGINT", () => process.exit(130));

  const env = {
    PATH: process.env.PATH,
    HOME: outdir,
    CHECKPOINT_DISABLE: "1",
    TF_IN_AUTOMATION: "1",
    TF_VAR_host: plane.host,
    TF_VAR_ca: plane.clusterCaCertificate,
    TF_VAR_login_command: plane.exec.command,
    TF_VAR_login_argument: plane.exec.args?.[0],
  };
  async function run(command: string, ...args: string[]): Promise<void> {
    const [code] = await once(
      spawn(command, args, { cwd: path.join(outdir, "stacks/shop"), env, stdio: "inherit" }),
      "exit",
    );
    if (code !== 0) throw new Error(`${path.basename(command)} ${args.join(" ")} exited with ${code}.`);
  }

  try {
    const app = new App({ outdir });
    new LocalBackend(new ShopStack(app, "shop"), { path: "terraform.tfstate" });
    app.synth();
    heading("Applying stacks/shop.ts through an exec plugin, with no kubeconfig");
    await run(terraform, "init");
    await run(terraform, "apply", "-auto-approve");
    heading("What the cluster has now");
    await run(process.execPath, path.join(__dirname, "../dist/lib/cli.js"), "status", "--stack", ".");
    heading("A second plan");
    await run(terraform, "plan", "-detailed-exitcode");
  } finally {
    await plane.stop();
  }
  heading("The control plane is stopped, and its data removed");
}

demo().catch((error: unknown) => {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
});
