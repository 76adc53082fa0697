import path from "node:path";
import { bareEnv, folder, ROOT, run, succeeds } from "../test/support/programs";
import { medianOf } from "./measure";

/** The wall time of a whole process that synthesizes one stack from some files. */
export function synthTime(runs: number, tool: "ours" | "cdktf-cdk8s", files: string): Promise<number> {
  const app = path.join(ROOT, "bench/synth-app.mjs");
  return medianOf(runs, () =>
    succeeds(run(process.execPath, [app, tool, files, folder()], { env: bareEnv(folder()) })),
  );
}
