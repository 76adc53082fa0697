import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { cli } from "../support/cli";
import { fails, folder } from "../support/programs";

// The real HOME, since that is where the control plane's binaries are cached.
const sandbox = (...command: string[]) =>
  cli(["sandbox", "--", ...command], { env: { ...process.env, KUBECACHEDIR: folder() } });

describe.concurrent("the sandbox", () => {
  test("runs a command against its cluster, passes on the exit code, and leaves no data", async () => {
    const { code, stdout } = await sandbox(
      "sh",
      "-c",
      "kubectl get namespace default -o name; echo $KUBECONFIG; exit 7",
    );
    const [namespace, kubeconfig] = stdout.split("\n");
    expect([code, namespace, kubeconfig]).toEqual([7, "namespace/default", expect.stringContaining("kubeconfig")]);
    expect(existsSync(kubeconfig)).toBe(false);
  });

  test("names a command that cannot be started", async () => {
    expect((await fails(sandbox("no-such-program"))).stderr).toContain("no-such-program could not be started");
  });
});
