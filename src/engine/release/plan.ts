import { isRelease, releaseOf, releaseRef } from "../../helm/chart";
import { LiveCluster } from "../../helm/cluster-view";
import { renderingOf } from "../../helm/rendering";
import { keyOf, type ObjectRef, refOf } from "../../manifest/object";
import { markOf } from "../ownership/mark";
import { mayRemove } from "../ownership/may-remove";
import type { Basis } from "../plan/basis";
import { uniqueRefs } from "../plan/bookkeeping";
import { isOthersSet } from "../plan/guards";
import type { Step } from "../plan/steps";
import { recipientOf } from "../read/neighbours";
import type { Snapshot } from "../read/snapshot";
import type { Context } from "../set";
import { installedBy, readHistory, readPreviewed, type ReleasePlan, type ResolveOptions } from "./resolve";
import { resolveCharts } from "./sequence";
import type { Releases } from "./releases";
import { asObject, standingOfRelease } from "./standing";
import { hookSteps } from "./steps";

export async function planReleases(
  context: Context,
  snapshot: Snapshot,
  reading: Promise<Basis>,
  options: ResolveOptions,
): Promise<Releases> {
  const { set, policy } = context;
  const cluster = new LiveCluster(context.client);
  const allPreviewed = readPreviewed(context, snapshot).then((seen) => (cluster.remember(seen), seen));
  const charts = (set.charts ?? []).map((chart) => ({
    chart,
    previewed: allPreviewed.then((all) => all.filter(({ preview }) => preview.release === chart.name)),
  }));
  const previewsRead = Promise.allSettled([allPreviewed, ...charts.map(({ previewed }) => previewed)]);
  const [basis, histories] = await Promise.all([
    reading,
    Promise.all(charts.map(({ chart }) => readHistory(context, snapshot, chart, options.isFinal))),
  ]);
  const declared = new Set(charts.map(({ chart }) => keyOf(releaseRef(chart))));
  const departed = uniqueRefs([...policy.remembered, ...(basis.inventory?.members ?? [])].filter(isRelease)).filter(
    (ref) => !declared.has(keyOf(ref)) && !isOthersSet(basis),
  );
  const plans = await Promise.all(departed.map((ref) => planDeparture(basis, ref, options)));

  const inCharts = await resolveCharts(
    basis,
    cluster,
    charts.map((chart, index) => ({ ...chart, history: histories[index] })),
    options,
  );
  plans.push(...inCharts.plans);
  const { manifests } = inCharts;
  await previewsRead;

  const keysOf = (isWanted: (plan: ReleasePlan) => unknown): Set<string> =>
    new Set(plans.filter(isWanted).map(({ ref }) => keyOf(ref)));
  const undecided = keysOf(({ isUndecided }) => isUndecided);
  const previewed = new Set(undecided.size > 0 ? set.manifests.map(({ object }) => keyOf(refOf(object))) : []);
  const hasLeftPreview = (ref: ObjectRef): boolean =>
    !previewed.has(keyOf(ref)) && policy.remembered.some((each) => keyOf(each) === keyOf(ref));
  const membership = { ...basis.membership, releases: keysOf(({ isHeld }) => isHeld) };
  return {
    basis: { ...basis, membership, set: { ...set, manifests } },
    steps: plans.flatMap(({ steps }) => steps),
    installed: plans.flatMap(({ installed }) => installed),
    isDoubtful: ({ ref, live }) => {
      const release = releaseOf(live);
      return release !== undefined && undecided.has(keyOf(release)) && !hasLeftPreview(ref);
    },
  };
}

/** As `helm uninstall`, unless the rules on deletion spare the release. */
async function planDeparture(
  basis: Basis,
  ref: ObjectRef,
  { isFinal, refusals }: ResolveOptions,
): Promise<ReleasePlan> {
  const { client, set, snapshot, inventory, policy } = basis;
  const nothing = { ref, isHeld: false, manifests: [], installed: [], steps: [] };
  const history = await readHistory(basis, snapshot, { name: ref.name, namespace: ref.namespace ?? "" }, isFinal);
  const live = history && asObject(history);
  if (!history?.last || !live) return nothing;
  const standing = standingOfRelease(basis, history, live);
  const has = (refs: readonly ObjectRef[] = []): boolean => refs.some((each) => keyOf(each) === keyOf(ref));
  const recipient = await recipientOf(
    basis,
    snapshot,
    { ref, declaredAs: markOf(live)?.declaredAs },
    has(policy.remembered),
  );
  const fate = mayRemove({ ref, options: set.options, standing, recipient, isHalfMigrated: has(inventory?.migrated) });
  if (!fate) return nothing;

  const { hooks } = renderingOf(await history.load(client, history.last));
  // What the first hooks needed may be gone if an earlier run got past them.
  const events =
    history.last.status === "uninstalling" ? (["post-delete"] as const) : (["pre-delete", "post-delete"] as const);
  const leftovers = hooks.map(({ object }) => refOf(object));
  const steps: Step[] = [
    { action: "uninstall", ref, fate, history, leftovers },
    ...hookSteps(ref, fate.action === "delete" ? events : [], hooks, refusals),
  ];
  const installed = history.last.isOurs ? [] : await installedBy(basis, history);
  return { ...nothing, isHeld: standing.is === "member", steps, installed };
}
