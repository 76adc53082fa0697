import { mixedObjects, yamlFile } from "./inputs";
import { printHeader, printRow, type Timings } from "./measure";
import { synthTime } from "./synth";
import { lifecycle } from "./terraform";

/** Ten times the objects should take at most twelve times as long. */
export async function scale(runs: number): Promise<void> {
  const measure = async (count: number): Promise<Timings> => ({
    synth: await synthTime(runs, "ours", yamlFile(mixedObjects(count))),
    ...(await lifecycle(runs, "ours", mixedObjects(count), ["plan"])),
  });
  const [small, large] = [await measure(1000), await measure(10_000)];
  printHeader("Work", "1,000 objects", "10,000 objects", "Ratio", "Target");
  for (const step of ["synth", "apply", "plan"]) {
    const ratio = large[step]! / small[step]!;
    printRow(
      `${step} (s)`,
      small[step],
      large[step],
      `${ratio.toFixed(1)}x`,
      `at most 12x: ${ratio <= 12 ? "met" : "missed"}`,
    );
  }
  printRow(
    "provider's peak memory (MB)",
    small.memory!.toFixed(),
    large.memory!.toFixed(),
    "-",
    `under 500: ${large.memory! < 500 ? "met" : "missed"}`,
  );
}
