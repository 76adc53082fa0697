import type { CONTENDERS } from "./contenders";
import { distantApply } from "./distant";
import { bundle, mixedObjects, yamlFile } from "./inputs";
import { printRow, type Timings } from "./measure";
import { synthTime } from "./synth";
import { lifecycle, type Step } from "./terraform";

export interface Settings {
  readonly runs: number;
  /** Leaves the peers out, for tuning. */
  readonly alone: boolean;
}

type Peer = Exclude<keyof typeof CONTENDERS, "ours">;
type Targets = Partial<Record<"apply" | Step, number>>;

const WORK = { apply: "First apply", plan: "No-change plan", edit: "One changed object, apply", destroy: "Destroy" };

/** @param target How many times faster we should be. */
function compare(work: string, ours: number, peer: string, theirs: number | undefined, target?: number): void {
  const ratio = theirs && theirs / ours;
  const verdict = target && ratio && `${target.toFixed(target < 1 ? 2 : 0)}x: ${ratio >= target ? "met" : "missed"}`;
  printRow(work, ours, `\`${peer}\``, theirs, ratio && `${ratio.toFixed(ratio < 10 ? 2 : 1)}x`, verdict);
}

async function sideBySide(
  { runs, alone }: Settings,
  label: string,
  objects: Parameters<typeof lifecycle>[2],
  peers: [Peer, Step[], Targets][],
): Promise<Timings> {
  const ours = await lifecycle(runs, "ours", objects, [...new Set(peers.flatMap(([, steps]) => steps))]);
  for (const [peer, steps, targets] of alone ? peers.slice(0, 1) : peers) {
    const theirs = alone ? {} : await lifecycle(runs, peer, objects, steps);
    for (const step of ["apply", ...steps] as const)
      compare(`${WORK[step]}, ${label}`, ours[step]!, peer, theirs[step], targets[step]);
  }
  return ours;
}

export const COMPARISONS: Record<string, (settings: Settings) => Promise<unknown>> = {
  "8": (settings) =>
    sideBySide({ ...settings, runs: settings.runs + 2 }, "8 objects", mixedObjects(8), [
      ["kubectl_manifest", ["plan", "destroy"], { apply: 1 / 1.5, plan: 1 / 1.5 }],
      ["helm_release", ["plan", "destroy"], {}],
    ]),
  "320": (settings) =>
    sideBySide(settings, "320", mixedObjects(320), [
      ["kubectl_manifest", ["plan"], { apply: 3 }],
      ["kubernetes_manifest", ["plan"], { apply: 40, plan: 40 }],
    ]),
  "1000": (settings) =>
    sideBySide(settings, "1,000", mixedObjects(1000), [
      ["kubectl_manifest", ["plan", "edit", "destroy"], { apply: 12, plan: 4, edit: 3, destroy: 20 }],
      ["helm_release", ["plan", "destroy"], { apply: 6 }],
    ]),
  async prometheus(settings) {
    const found = bundle("kube-prometheus");
    if (!found) return printRow("kube-prometheus needs CDKTF_MANIFESTS_CORPUS");
    const { lines } = await sideBySide(settings, "kube-prometheus", found.objects, [
      ["kubectl_manifest", ["plan"], { plan: 4 }],
    ]);
    printRow(
      "Lines in the first plan, kube-prometheus",
      String(lines),
      "-",
      "-",
      "-",
      `under 10,000: ${lines! < 10_000 ? "met" : "missed"}`,
    );
  },
  async distant({ runs, alone }) {
    const [ours, theirs] = [await distantApply(runs, "ours"), alone ? {} : await distantApply(runs, "kubectl")];
    compare("`cdktf-manifests apply`, 1,000, 20 ms away", ours.apply!, "kubectl apply --server-side", theirs.apply, 6);
  },
  async synth({ runs, alone }) {
    for (const [label, files, target] of [
      ["1,000", yamlFile(mixedObjects(1000)), 3],
      ["kube-prometheus", bundle("kube-prometheus")?.folder, 6],
    ] as const) {
      if (files)
        compare(
          `Synth, ${label}`,
          await synthTime(runs, "ours", files),
          "cdktf-cdk8s",
          alone ? undefined : await synthTime(runs, "cdktf-cdk8s", files),
          target,
        );
    }
  },
};
