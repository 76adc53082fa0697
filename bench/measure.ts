import { type ControlPlane, startControlPlane } from "../src/testing";
import { removeFolders } from "../test/support/programs";

export type Timings = Record<string, number>;

const SLOW_TRIAL_MS = 100_000;

export async function seconds(work: () => unknown): Promise<number> {
  const startedAt = performance.now();
  await work();
  return (performance.now() - startedAt) / 1000;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((left, right) => left - right);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

export async function medianOf(count: number, work: () => unknown): Promise<number> {
  const times: number[] = [];
  while (times.length < count) times.push(await seconds(work));
  return median(times);
}

/** Runs a trial several times, each on a fresh control plane, and gives the median of each of its timings. */
export async function trial(
  runs: number,
  run: (plane: ControlPlane) => Promise<Timings>,
  controllers = false,
): Promise<Timings> {
  const all: Timings[] = [];
  // Between runs this long, the noise is far smaller than the differences that are measured.
  for (
    const startedAt = Date.now();
    all.length < runs && !(all.length === 1 && Date.now() - startedAt > SLOW_TRIAL_MS);
  ) {
    const plane = await startControlPlane({ controllers });
    try {
      all.push(await run(plane));
    } finally {
      await plane.stop();
      removeFolders();
    }
  }
  return Object.fromEntries(Object.keys(all[0]!).map((name) => [name, median(all.map((timings) => timings[name]!))]));
}

export function printRow(...cells: (string | number | undefined)[]): void {
  console.log(
    `| ${cells.map((cell) => (typeof cell === "number" ? cell.toFixed(cell < 10 ? 2 : 1) : (cell ?? "-"))).join(" | ")} |`,
  );
}

export function printHeader(...names: string[]): void {
  console.log();
  printRow(...names);
  printRow(...names.map(() => "---"));
}
