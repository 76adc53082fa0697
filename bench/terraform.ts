import { readFileSync } from "node:fs";
import type { KubeObject } from "../src/manifest/object";
import { withMetadata } from "../test/support/objects";
import { folder } from "../test/support/programs";
import type { Workspace } from "../test/support/project";
import { CONTENDERS } from "./contenders";
import { medianOf, seconds, type Timings, trial } from "./measure";

export type Step = "plan" | "edit" | "destroy";

/** Gives the most memory that any provider process has held, in MB. */
export function watchMemory({ env }: Workspace): () => number {
  const home = folder({
    peaks: "",
    "peak.cjs":
      'process.on("exit", () => require("fs").appendFileSync(__dirname + "/peaks", process.resourceUsage().maxRSS + " "))',
  });
  env.NODE_OPTIONS = `--require ${home}/peak.cjs`;
  return () => Math.max(0, ...readFileSync(`${home}/peaks`, "utf8").split(" ").map(Number)) / 1024;
}

/** The wall time of whole Terraform commands, from a first apply on. */
export function lifecycle(
  runs: number,
  name: keyof typeof CONTENDERS,
  objects: KubeObject[],
  steps: Step[],
): Promise<Timings> {
  return trial(runs, async (plane) => {
    const { workspace, declare } = CONTENDERS[name](plane);
    declare(objects);
    await workspace.init();
    const peak = objects.length >= 1000 ? watchMemory(workspace) : () => 0;
    const timings: Timings = {};
    timings.apply = await seconds(
      async () => (timings.lines = (await workspace.apply()).stdout.split("\nPlan: ")[0]!.split("\n").length),
    );
    // A peer's plan is not always empty, and is timed all the same.
    const plan = name === "ours" ? workspace.expectEmptyPlan : workspace.plan;
    if (steps.includes("plan")) timings.plan = await medianOf(timings.apply < 10 ? 3 : 1, plan);
    if (steps.includes("edit")) {
      declare(
        objects.map((object, index) =>
          index === 1 ? withMetadata(object, { annotations: { edited: "yes" } }) : object,
        ),
      );
      timings.edit = await seconds(workspace.apply);
    }
    if (steps.includes("destroy")) timings.destroy = await seconds(workspace.destroy);
    return { ...timings, memory: peak() };
  });
}
