import { cli, connectionFlags } from "../test/support/cli";
import { bareEnv, folder, program, run, succeeds } from "../test/support/programs";
import { mixedObjects, yamlFile } from "./inputs";
import { FAR, seconds, type Timings, trial } from "./measure";

/** 1,000 objects from a command line. */
export function commandLineApply(runs: number, tool: "ours" | "kubectl"): Promise<Timings> {
  return trial(runs, FAR, async ({ host }, plane) => {
    const file = yamlFile(mixedObjects(1000));
    const flags = connectionFlags({ plane, namespace: "default" }, { host });
    const apply = await seconds(() =>
      succeeds(
        tool === "ours"
          ? cli(["apply", "bench", file, "--no-wait", ...flags])
          : run(
              program("kubectl"),
              ["--kubeconfig", plane.kubeconfig, "--server", host, "apply", "--server-side", "-f", file],
              { env: bareEnv(folder()) },
            ),
      ),
    );
    return { apply };
  });
}
