import type { KubeObject } from "../src/manifest/object";
import { type BenchChart, generatedChart, prometheusChart, releaseLifecycle } from "./charts";
import { commandLineApply } from "./command-line";
import type { CONTENDERS } from "./contenders";
import { bundle, mixedObjects, yamlFile } from "./inputs";
import { instancesLifecycle } from "./instances";
import { FAR, NEAR, type Place, printRow, type Timings } from "./measure";
import { synthTime } from "./synth";
import { lifecycle, type Step } from "./terraform";

export interface Settings {
  readonly runs: number;
  /** Leaves the peers out, for tuning. */
  readonly alone: boolean;
}

type Peer = Exclude<keyof typeof CONTENDERS, "ours">;
/** How many times faster we aim to be. */
type Targets = Partial<Record<string, number>>;

const WORK = { apply: "First apply", plan: "No-change plan", edit: "One changed object", destroy: "Destroy" };
const CHART_WORK = { install: "Install", upgrade: "Upgrade", plan: "No-change plan", drifted: "Plan with drift" };
const INSTANCE_WORK = { apply: WORK.apply, plan: WORK.plan, added: "One more key", destroy: WORK.destroy };
const EVERY_STEP: Step[] = ["plan", "edit", "destroy"];

function compare(work: string, ours: number, peer: string, theirs: number | undefined, target?: number): void {
  const times = (ratio: number | undefined): string | undefined =>
    ratio === undefined ? undefined : `${Number(ratio.toPrecision(ratio < 1 ? 2 : 3))}x`;
  printRow(work, ours, `\`${peer}\``, theirs, times(theirs && theirs / ours), times(target));
}

async function sideBySide(
  { runs, alone }: Settings,
  place: Place,
  label: string,
  sets: KubeObject[][],
  peers: [Peer, Step[], Targets][],
): Promise<Timings> {
  const ours = await lifecycle(runs, place, "ours", sets, [...new Set(peers.flatMap(([, steps]) => steps))]);
  for (const [peer, steps, targets] of alone ? peers.slice(0, 1) : peers) {
    const theirs = alone ? {} : await lifecycle(runs, place, peer, sets, steps);
    for (const step of ["apply", ...steps] as const)
      compare(`${WORK[step]}, ${label}`, ours[step]!, peer, theirs[step], targets[step]);
  }
  return ours;
}

async function charts({ runs, alone }: Settings, label: string, chart: BenchChart, targets: Targets): Promise<void> {
  const ours = await releaseLifecycle(runs, "ours", chart);
  const theirs = alone ? {} : await releaseLifecycle(runs, "helm_release", chart);
  for (const [step, work] of Object.entries(CHART_WORK))
    compare(`${work}, ${label}`, ours[step]!, "helm_release", theirs[step], targets[step]);
}

/** Each is 50 ms from the cluster, unless its name says otherwise. */
export const COMPARISONS: Record<string, (settings: Settings) => Promise<unknown>> = {
  "8": (settings) =>
    sideBySide(
      { ...settings, runs: settings.runs + 2 },
      FAR,
      "8 objects",
      [mixedObjects(8)],
      [["kubectl_manifest", EVERY_STEP, { apply: 1 / 1.5, edit: 1 / 1.5, destroy: 1 / 1.5 }]],
    ),
  "100": (settings) =>
    sideBySide(
      settings,
      FAR,
      "100",
      [mixedObjects(100)],
      [["kubectl_manifest", EVERY_STEP, { apply: 2, plan: 2, edit: 1.4, destroy: 2 }]],
    ),
  "1000": (settings) =>
    sideBySide(
      settings,
      FAR,
      "1,000",
      [mixedObjects(1000)],
      [["kubectl_manifest", EVERY_STEP, { apply: 15, edit: 5, destroy: 30 }]],
    ),
  official: (settings) =>
    sideBySide(settings, FAR, "100", [mixedObjects(100)], [["kubernetes_manifest", ["plan"], {}]]),
  sets: (settings) =>
    sideBySide(
      settings,
      FAR,
      "100 in 25 sets",
      Array.from({ length: 25 }, (_, index) => mixedObjects(4, `set${index}`)),
      [["kubectl_manifest", EVERY_STEP, { apply: 1.5 }]],
    ),
  async instances({ runs, alone }) {
    const ours = await instancesLifecycle(runs, "ours", 200);
    const theirs = alone ? {} : await instancesLifecycle(runs, "kubectl_manifest", 200);
    for (const [step, work] of Object.entries(INSTANCE_WORK))
      compare(`${work}, \`forEach\` over 200 keys`, ours[step]!, "kubectl_manifest", theirs[step]);
  },
  chart: (settings) => charts(settings, "chart of 100", generatedChart(100), { install: 5, upgrade: 10 }),
  async "prometheus-chart"(settings) {
    const found = prometheusChart();
    if (!found) return printRow("kube-prometheus-stack needs CDKTF_MANIFESTS_CHARTS");
    await charts(settings, "kube-prometheus-stack", found, { install: 3, upgrade: 3 });
  },
  async prometheus(settings) {
    const found = bundle("kube-prometheus");
    if (!found) return printRow("kube-prometheus needs CDKTF_MANIFESTS_CORPUS");
    const { lines } = await sideBySide(
      settings,
      FAR,
      "kube-prometheus",
      [found.objects],
      [["kubectl_manifest", ["plan"], {}]],
    );
    printRow("Lines in the first plan, kube-prometheus", String(lines), "-", "-", "-", "under 10,000");
  },
  async "command-line"({ runs, alone }) {
    const ours = await commandLineApply(runs, "ours");
    const theirs = alone ? {} : await commandLineApply(runs, "kubectl");
    compare("`cdktf-manifests apply`, 1,000", ours.apply!, "kubectl apply --server-side", theirs.apply);
  },
  "loopback-8": (settings) =>
    sideBySide(
      { ...settings, runs: settings.runs + 2 },
      NEAR,
      "8 on loopback",
      [mixedObjects(8)],
      [
        ["kubectl_manifest", ["plan", "destroy"], {}],
        ["helm_release", ["plan", "destroy"], {}],
      ],
    ),
  "loopback-1000": (settings) =>
    sideBySide(
      settings,
      NEAR,
      "1,000 on loopback",
      [mixedObjects(1000)],
      [
        ["kubectl_manifest", ["plan"], { apply: 16 }],
        ["helm_release", ["plan", "destroy"], {}],
      ],
    ),
  async synth({ runs, alone }) {
    for (const [label, files] of [
      ["1,000", yamlFile(mixedObjects(1000))],
      ["kube-prometheus", bundle("kube-prometheus")?.folder],
    ] as const) {
      if (files)
        compare(
          `Synth, ${label}`,
          await synthTime(runs, "ours", files),
          "cdktf-cdk8s",
          alone ? undefined : await synthTime(runs, "cdktf-cdk8s", files),
        );
    }
  },
};
