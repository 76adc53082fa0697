import { type Json, valueAt } from "../../common/json";
import { hasPlaceholder } from "../../common/placeholders";
import { type PackedChart, releaseOf } from "../../helm/chart";
import type { Seen } from "../../helm/cluster-view";
import type { History } from "../../helm/history";
import { appliedRevision, nextAction, type ReleaseAction } from "../../helm/next-action";
import type { Release } from "../../helm/record";
import { render, type Surroundings } from "../../helm/render";
import { digestOfInputs, hasValuesOf, isSameChart, postRendered, withLiveRandomValues } from "../../helm/rendering";
import type { LiveObject } from "../../kube/client";
import { differingPaths } from "../../manifest/differences";
import { masked } from "../../manifest/normalize";
import { isSecret } from "../../manifest/object";
import { digestOf, markOf } from "../ownership/mark";
import type { Basis } from "../plan/basis";
import type { Declared, DeclaredChart } from "../set";

/** The revision that a release is to have. */
export interface Wanted {
  readonly action: ReleaseAction;
  readonly release: Release;
  /** The revision that it follows, if it is an upgrade. */
  readonly before?: Release;
  /** Stands for what it was rendered from. */
  readonly inputs: string;
}

/** An object of a chart's preview, and what the cluster has under its name. */
export interface Previewed extends Seen {
  readonly preview: Declared;
  readonly live: LiveObject | undefined;
}

export interface Subject {
  readonly chart: DeclaredChart;
  readonly history: History;
  readonly previewed: Promise<readonly Previewed[]>;
  readonly surroundings: Surroundings;
}

/** The revision that the set last rolled out, for when its inputs are not at hand or have not changed. */
export async function recordedRevision({ client }: Basis, history: History): Promise<Wanted | undefined> {
  const applied = appliedRevision(history.revisions);
  if (!applied) return undefined;
  const release = await history.load(client, applied);
  if (nextAction(history.revisions, true) !== "restore")
    return { action: "none", release, inputs: applied.inputs ?? "" };
  const info = {
    ...release.info,
    last_deployed: new Date().toISOString(),
    description: `Rollback to ${release.version}`,
  };
  const version = (history.last?.version ?? 0) + 1;
  return { action: "restore", release: { ...release, version, info }, inputs: applied.inputs ?? "" };
}

/** Helm runs only if the chart or its values have changed. Otherwise random values would never stand still. */
export async function wantedRevision(basis: Basis, subject: Subject, packed: PackedChart): Promise<Wanted> {
  const { history } = subject;
  const recorded = await recordedRevision(basis, history);
  const isUnchanged = recorded?.inputs === digestOfInputs(packed) && hasValuesOf(recorded.release, packed);
  const action = nextAction(history.revisions, isUnchanged);
  if (recorded && action !== "install" && action !== "upgrade") return recorded;
  // The plan that Terraform makes during an apply is followed at once by the run's own.
  return basis.snapshot.once(`rendering ${subject.chart.name} ${digestOfInputs(packed)}`, async () => ({
    ...(await (action === "install" ? firstRevision : nextRevision)(basis, subject, packed)),
    inputs: digestOfInputs(packed),
  }));
}

async function firstRevision(basis: Basis, subject: Subject, packed: PackedChart): Promise<Omit<Wanted, "inputs">> {
  const { chart, history, surroundings } = subject;
  const previewed = await subject.previewed;
  // A set has applied these with no release, as the first version of this library did.
  const unrecorded = previewed.filter(({ live }) => live && markOf(live) && !releaseOf(live));
  const isRunning = !history.last && basis.phase !== "installing" && unrecorded.length > previewed.length / 2;
  const request = { id: chart, chart: packed, after: isRunning ? 0 : undefined, surroundings };
  const renderOnce = async (): Promise<Release> => postRendered(await render(request), packed);
  const [first, again] = await Promise.all([renderOnce(), isRunning && renderOnce()]);
  // The passwords that are in use were never recorded, so only the cluster has them.
  const rendered = again
    ? withLiveRandomValues(
        first,
        again,
        unrecorded.flatMap(({ live }) => live ?? []),
      )
    : first;
  const now = new Date().toISOString();
  const info = { ...rendered.info, first_deployed: now, last_deployed: now, description: "Install complete" };
  const version = (history.revisions.findLast(({ status }) => status === "uninstalled")?.version ?? 0) + 1;
  const release = { ...rendered, version, info };
  return { release, action: isRunning ? (previewed.every(isAsPreviewed) ? "continue" : "upgrade") : "install" };
}

/** A digest cannot tell where the preview has masks, and the server's own spelling hides nothing that matters. */
function isAsPreviewed({ preview: { object }, live }: Previewed): boolean {
  if (!live) return false;
  const isTelling = (value: Json | undefined): boolean => Boolean(value) && !hasPlaceholder(value);
  const [wanted, found] = isSecret(object) ? [masked(object), masked(live)] : [object, live];
  return (
    markOf(live)?.digest === digestOf(object) ||
    !differingPaths(wanted, found).some((path) => isTelling(valueAt(wanted, path)))
  );
}

async function nextRevision({ client }: Basis, subject: Subject, packed: PackedChart): Promise<Omit<Wanted, "inputs">> {
  const { chart, history, surroundings } = subject;
  const { last, revisions } = history;
  const deployed = revisions.findLast(({ status }) => status === "deployed");
  const [rendered, current] = await Promise.all([
    subject.previewed.then(() => render({ id: chart, chart: packed, after: last?.version, surroundings })),
    deployed && history.load(client, deployed),
  ]);
  // Upgrading Helm's own release to the same chart and values would only renew its random passwords.
  const isPlain = !packed.edits && !packed.variables;
  if (
    current &&
    deployed === last &&
    !last?.isOurs &&
    isPlain &&
    hasValuesOf(current, packed) &&
    isSameChart(current, rendered)
  )
    return { action: "continue", release: current };
  const first_deployed = current?.info.first_deployed ?? rendered.info.last_deployed;
  const info = { ...rendered.info, first_deployed, description: "Upgrade complete" };
  return { action: "upgrade", before: current, release: postRendered({ ...rendered, info }, packed) };
}
