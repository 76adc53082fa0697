import { readFileSync } from "node:fs";
import type { KubeObject } from "../src/manifest/object";
import { withMetadata } from "../test/support/objects";
import { folder } from "../test/support/programs";
import type { Workspace } from "../test/support/project";
import { CONTENDERS } from "./contenders";
import { medianOf, type Place, seconds, type Timings, trial } from "./measure";

export type Step = "plan" | "edit" | "destroy";

/** Gives the most memory that any provider process has held, in MB. */
function watchMemory({ env }: Workspace): () => number {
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
  place: Place,
  name: keyof typeof CONTENDERS,
  sets: KubeObject[][],
  steps: Step[],
): Promise<Timings> {
  return trial(runs, place, async (access) => {
    const { workspace, declare } = CONTENDERS[name](access);
    declare(sets);
    await workspace.init();
    const peak = sets.flat().length >= 10_000 ? watchMemory(workspace) : () => 0;
    const timings: Timings = {};
    timings.apply = await seconds(
      async () => (timings.lines = (await workspace.apply()).stdout.split("\nPlan: ")[0]!.split("\n").length),
    );
    // A peer's plan is not always empty, and is timed all the same.
    const plan = name === "ours" ? workspace.expectEmptyPlan : workspace.plan;
    if (steps.includes("plan")) timings.plan = await medianOf(timings.apply < 10 ? 3 : 1, plan);
    if (steps.includes("edit")) {
      const edited = (object: KubeObject): KubeObject =>
        object === sets[0]?.[1] ? withMetadata(object, { annotations: { edited: "yes" } }) : object;
      declare(sets.map((objects) => objects.map(edited)));
      timings.edit = await seconds(workspace.apply);
    }
    if (steps.includes("destroy")) timings.destroy = await seconds(workspace.destroy);
    return { ...timings, memory: peak() };
  });
}
