import type { LiveCluster } from "../../helm/cluster-view";
import type { History } from "../../helm/history";
import type { KubeObject } from "../../manifest/object";
import type { Basis } from "../plan/basis";
import type { Declared } from "../set";
import { type ReleasePlan, resolveChart, type ResolveOptions } from "./resolve";
import type { Subject } from "./revision";
import { mayDrop } from "./trials";

interface Chart extends Pick<Subject, "chart" | "previewed"> {
  readonly history: History | undefined;
}

interface Resolved {
  readonly plans: readonly ReleasePlan[];
  /** The set's own objects, and the real ones of the charts. */
  readonly manifests: readonly Declared[];
}

/** Resolves a set's charts side by side, so that each finds what those before it bring, such as CRDs. */
export async function resolveCharts(
  basis: Basis,
  cluster: LiveCluster,
  charts: readonly Chart[],
  options: ResolveOptions,
): Promise<Resolved> {
  const before = (index: number): Declared[] =>
    basis.set.manifests.filter(({ release }) => !charts.slice(index).some(({ chart }) => chart.name === release));
  let resolved = Promise.resolve<Resolved>({ plans: [], manifests: before(0) });
  for (const [index, chart] of charts.entries()) {
    const earlier = resolved.then(({ manifests }) => knownObjects(manifests));
    const surroundings = { cluster, earlier, likelyEarlier: knownObjects(before(index)) };
    const both = [resolved, planChart(basis, { ...chart, surroundings }, options)] as const;
    // No Helm process is left behind, and of several failures the first chart's is reported.
    resolved = Promise.allSettled([...both, earlier]).then(async () =>
      withChart(await both[0], chart.chart.name, await both[1]),
    );
  }
  return resolved;
}

function knownObjects(manifests: readonly Declared[]): KubeObject[] {
  return manifests.filter(({ lacks }) => !lacks).map(({ object }) => object);
}

async function planChart(
  basis: Basis,
  subject: Chart & Pick<Subject, "surroundings">,
  options: ResolveOptions,
): Promise<ReleasePlan> {
  const plan = await resolveChart(basis, subject, options);
  const steps = plan.steps.map(async (step) =>
    step.action === "record" && !step.wanted
      ? { ...step, mayDrop: await mayDrop(basis, { ...subject, history: step.history }) }
      : step,
  );
  return { ...plan, steps: await Promise.all(steps) };
}

function withChart({ plans, manifests }: Resolved, name: string, plan: ReleasePlan): Resolved {
  const isTurnedOff = ({ subchart }: Declared): boolean =>
    subchart?.release === name && plan.subcharts?.includes(subchart.name) === false;
  return { plans: [...plans, plan], manifests: [...manifests.filter((each) => !isTurnedOff(each)), ...plan.manifests] };
}
