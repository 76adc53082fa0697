import { existsSync } from "node:fs";
import path from "node:path";
import type { ControlPlane } from "../src/testing";
import { annotated, chart, pathWith, withPath } from "../test/support/helm";
import { bareEnv, folder, program, run, succeeds } from "../test/support/programs";
import { Project } from "../test/support/project";
import { type Contender, peer } from "./contenders";
import { mixedObjects } from "./inputs";
import { FAR, seconds, type Timings, trial } from "./measure";

interface Release {
  readonly chart: string;
  readonly values: object;
}

export interface BenchChart {
  readonly location: () => string;
  /** The values of the first revision and of the second. */
  readonly revisions: readonly [object, object];
  /** Arguments for kubectl that change a live object. */
  readonly drift: string;
}

const CHART_CONTENDERS = {
  ours: (access) => {
    const workspace = new Project(access);
    workspace.env.PATH = pathWith();
    const declare = (release: Release): unknown =>
      withPath(pathWith(), () =>
        workspace.sets({ app: { helm: [{ ...release, releaseName: "bench" }], wait: false } }),
      );
    return { workspace, declare };
  },
  helm_release: peer("helmProvider", (access, { chart: location, values }: Release) => ({
    provider: { helm: { kubernetes: access } },
    resource: {
      helm_release: { all: { name: "bench", chart: location, values: [JSON.stringify(values)], wait: false } },
    },
  })),
} satisfies Record<string, Contender<Release>>;

/** An upgrade changes every one of its objects, as a new version's labels do. */
export function generatedChart(count: number): BenchChart {
  return {
    location: () => chart(mixedObjects(count).map((object) => annotated(object, { version: "{{ .Values.version }}" }))),
    revisions: [{ version: "one" }, { version: "two" }],
    drift: "scale deployment/app-0 --replicas=2",
  };
}

/** If CDKTF_MANIFESTS_CHARTS holds it. Its admission webhook is off, since the Jobs that certify it need a kubelet. */
export function prometheusChart(): BenchChart | undefined {
  const location = path.join(process.env.CDKTF_MANIFESTS_CHARTS ?? "", "kube-prometheus-stack");
  if (!process.env.CDKTF_MANIFESTS_CHARTS || !existsSync(location)) return undefined;
  const values = { prometheusOperator: { admissionWebhooks: { enabled: false }, tls: { enabled: false } } };
  return {
    location: () => location,
    revisions: [values, { ...values, commonLabels: { tier: "monitoring" } }],
    drift: "scale deployment/bench-grafana --replicas=2",
  };
}

function kubectl({ kubeconfig }: ControlPlane, args: string): Promise<unknown> {
  return succeeds(
    run(program("kubectl"), ["--kubeconfig", kubeconfig, ...args.split(" ")], { env: bareEnv(folder()) }),
  );
}

/** The wall time of whole Terraform commands, with a login that takes as long as `aws eks get-token`. */
export function releaseLifecycle(
  runs: number,
  name: keyof typeof CHART_CONTENDERS,
  { location, revisions: [first, second], drift }: BenchChart,
): Promise<Timings> {
  return trial(runs, { ...FAR, loginSeconds: 0.6 }, async (access, plane) => {
    const { workspace, declare } = CHART_CONTENDERS[name](access);
    const found = location();
    declare({ chart: found, values: first });
    await workspace.init();
    const install = await seconds(workspace.apply);
    declare({ chart: found, values: second });
    const upgrade = await seconds(workspace.apply);
    const plan = await seconds(name === "ours" ? workspace.expectEmptyPlan : workspace.plan);
    await kubectl(plane, drift);
    return { install, upgrade, plan, drifted: await seconds(workspace.plan) };
  });
}
