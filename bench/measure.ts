import { type ControlPlane, startControlPlane } from "../src/testing";
import { distantHost } from "../test/support/distant";
import { removeFolders } from "../test/support/programs";

export type Timings = Record<string, number>;

/** Where the cluster is, as its user sees it. */
export interface Place {
  readonly roundTripMs: number;
  /** How long the exec plugin takes. */
  readonly loginSeconds?: number;
  readonly controllers?: boolean;
}

export const NEAR: Place = { roundTripMs: 0 };
export const FAR: Place = { roundTripMs: 50 };

export interface Access {
  readonly host: string;
  readonly clusterCaCertificate: string;
  readonly exec: { apiVersion: "client.authentication.k8s.io/v1beta1"; command: string; args: string[] };
}

const SLOW_TRIAL_MS = 60_000;

export async function seconds(work: () => unknown): Promise<number> {
  const startedAt = performance.now();
  await work();
  return (performance.now() - startedAt) / 1000;
}

function median(values: number[]): number {
  const sorted = values.toSorted((left, right) => left - right);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

export async function medianOf(count: number, work: () => unknown): Promise<number> {
  const times: number[] = [];
  while (times.length < count) times.push(await seconds(work));
  return median(times);
}

function accessTo({ clusterCaCertificate, token }: ControlPlane, host: string, { loginSeconds }: Place): Access {
  const apiVersion = "client.authentication.k8s.io/v1beta1";
  const credential = JSON.stringify({ apiVersion, kind: "ExecCredential", status: { token } });
  const script = `${loginSeconds ? `sleep ${loginSeconds}; ` : ""}echo "$0"`;
  return { host, clusterCaCertificate, exec: { apiVersion, command: "sh", args: ["-c", script, credential] } };
}

/** Runs a trial several times, each on a fresh control plane, and gives the median of each of its timings. */
export async function trial(
  runs: number,
  place: Place,
  run: (access: Access, plane: ControlPlane) => Promise<Timings>,
): Promise<Timings> {
  const all: Timings[] = [];
  // Between runs this long, the noise is far smaller than the differences that are measured.
  for (
    const startedAt = Date.now();
    all.length < runs && !(all.length === 1 && Date.now() - startedAt > SLOW_TRIAL_MS);
  ) {
    const plane = await startControlPlane({ controllers: place.controllers ?? false });
    const relay = place.roundTripMs > 0 ? await distantHost(plane, place.roundTripMs) : undefined;
    try {
      all.push(await run(accessTo(plane, (relay ?? plane).host, place), plane));
    } finally {
      relay?.close();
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
