import { connect, createServer, type Socket } from "node:net";
import { cli, connectionFlags } from "../test/support/cli";
import { bareEnv, folder, program, run, succeeds } from "../test/support/programs";
import { listen } from "../test/support/proxy";
import { mixedObjects, yamlFile } from "./inputs";
import { seconds, type Timings, trial } from "./measure";

const ONE_WAY_MS = 10;

function relay(from: Socket, to: Socket): void {
  from.setNoDelay().on("data", (chunk) => setTimeout(() => to.write(chunk), ONE_WAY_MS));
  from.on("close", () => setTimeout(() => to.end(), ONE_WAY_MS)).on("error", () => to.destroy());
}

/** 1,000 objects from a command line, behind 20 ms of round-trip delay. */
export function distantApply(runs: number, tool: "ours" | "kubectl"): Promise<Timings> {
  return trial(runs, async (plane) => {
    const server = createServer((client) => {
      const upstream = connect(Number(new URL(plane.host).port), "127.0.0.1");
      relay(client, upstream);
      relay(upstream, client);
    });
    const host = `https://127.0.0.1:${await listen(server)}`;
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
    server.close();
    return { apply };
  });
}
