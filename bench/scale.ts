import { mixedObjects, yamlFile } from "./inputs";
import { NEAR, printHeader, printRow, type Timings } from "./measure";
import { synthTime } from "./synth";
import { lifecycle } from "./terraform";

/** Ten times the objects should take little more than ten times as long. */
export async function scale(runs: number): Promise<void> {
  const measure = async (count: number): Promise<Timings> => ({
    synth: await synthTime(runs, "ours", yamlFile(mixedObjects(count))),
    ...(await lifecycle(runs, NEAR, "ours", [mixedObjects(count)], ["plan"])),
  });
  const [small, large] = [await measure(1000), await measure(10_000)];
  printHeader("Work, on loopback", "1,000 objects", "10,000 objects", "Ratio");
  for (const step of ["synth", "apply", "plan"])
    printRow(`${step} (s)`, small[step], large[step], `${(large[step]! / small[step]!).toFixed(1)}x`);
  printRow("provider's peak memory (MB)", "-", large.memory!.toFixed(), "-");
}
