import { childOf, listAt, toJson } from "../../common/json";
import { messageOf, type Problem } from "../../common/problem";
import { releaseRef, type ReleaseId } from "../../helm/chart";
import { History } from "../../helm/history";
import { nextAction } from "../../helm/next-action";
import { RenderError } from "../../helm/render";
import { renderingOf } from "../../helm/rendering";
import { hasCode } from "../../kube/errors";
import { describe, keyOf, type Manifest, type ObjectRef, refOf } from "../../manifest/object";
import { withoutRepeatedItems } from "../../manifest/repeated-items";
import { markFor, OWNER } from "../ownership/mark";
import { type Denial, type Grant, mayWrite } from "../ownership/may-write";
import type { Basis } from "../plan/basis";
import type { Step } from "../plan/steps";
import { holderOf } from "../read/neighbours";
import { locateAll } from "../read/placement";
import type { Snapshot } from "../read/snapshot";
import type { Context, Declared, DeclaredChart } from "../set";
import { type Previewed, recordedRevision, type Subject, type Wanted, wantedRevision } from "./revision";
import { asObject, standingOfRelease } from "./standing";
import { hookSteps, withHooks } from "./steps";

/** What one release adds to a plan. */
export interface ReleasePlan {
  readonly ref: ObjectRef;
  /** Whether it exists and is the set's, or is about to be. Its objects are then members, marked or not. */
  readonly isHeld: boolean;
  /** Whether it could not be rendered yet, so that nobody knows which objects it drops. */
  readonly isUndecided?: boolean;
  /** They take the place of the preview. */
  readonly manifests: readonly Declared[];
  /** What Helm has installed, and the set's inventory may not list. */
  readonly installed: readonly ObjectRef[];
  readonly steps: readonly Step[];
  /** The subcharts that its values turn on, if that is known. */
  readonly subcharts?: readonly unknown[];
}

export interface ResolveOptions {
  /** Whether the writes follow at once. Until then, a chart that cannot be rendered yet is no reason to refuse. */
  readonly isFinal: boolean;
  readonly refusals: Problem[];
}

/** Undefined if the identity may not read Secrets there, and that can wait. */
export function readHistory(
  { client }: Context,
  snapshot: Snapshot,
  id: ReleaseId,
  isFinal: boolean,
): Promise<History | undefined> {
  const { name, namespace } = id;
  return snapshot
    .once(`history ${namespace}/${name}`, () => History.read(client, { name, namespace }))
    .catch((error: unknown) => {
      if (isFinal || !hasCode(error, 403) || error.deniedUser === undefined) throw error;
      return undefined;
    });
}

/** Reads the charts' objects by their previews, side by side with all else. They are seldom any others. */
export async function readPreviewed({ client, set, policy }: Context, snapshot: Snapshot): Promise<Previewed[]> {
  const inCharts = set.charts?.flatMap((chart) => previewsOf(set.manifests, chart)) ?? [];
  const previews = new Map(inCharts.map((each) => [keyOf(refOf(each.object)), each]));
  const targets = await locateAll(
    client.with({ until: 0 }),
    [...previews.values()].map(({ object }) => refOf(object)),
  ).catch(() => []);
  await snapshot.load(client, targets, policy.remembered);
  return targets.flatMap((target) => {
    const preview = previews.get(keyOf(target.ref));
    return preview ? [{ ...target, preview, live: snapshot.get(target) }] : [];
  });
}

function previewsOf(manifests: readonly Declared[], { name }: DeclaredChart): Declared[] {
  return manifests.filter(({ release }) => release === name);
}

export async function resolveChart(
  basis: Basis,
  subject: Omit<Subject, "history"> & { readonly history: History | undefined },
  { isFinal, refusals }: ResolveOptions,
): Promise<ReleasePlan> {
  const { chart, history } = subject;
  const ref = releaseRef(chart);
  const unread = { ref, isHeld: false, isUndecided: true, manifests: [], installed: [], steps: [] };
  if (!history) return unread;
  const grant = await grantFor(basis, history);
  if (grant && "reason" in grant) {
    refusals.push({ object: describe(ref), message: grant.reason });
    return unread;
  }

  const previews = previewsOf(basis.set.manifests, chart);
  const mark = toJson(markFor(basis, ref, chart.declaredAs));
  const step = { action: "record", ref, history, grant, mark, declaredAs: chart.declaredAs } as const;
  const wanted = await revisionFor(basis, { ...subject, history }, isFinal);
  if (typeof wanted === "string") {
    const change = nextAction(history.revisions, false);
    const manifests = [...previews, ...(await unpreviewed(basis, history, previews))].map((each): Declared => ({
      ...each,
      release: chart.name,
      lacks: "values",
    }));
    return {
      ...unread,
      isHeld: grant !== undefined,
      manifests,
      steps: [{ ...step, change, obstacle: withHooks(wanted, chart, change) }],
    };
  }

  const { members, hooks } = renderingOf(wanted.release);
  chart.onRendered?.([...members, ...hooks].map(({ object }) => object));
  const byKey = new Map(previews.map((preview) => [keyOf(refOf(preview.object)), preview]));
  const manifests = members.map((member): Declared => ({
    // What the front knows of an object, such as its entry in the state, it knows by the preview.
    ...byKey.get(keyOf(refOf(member.object))),
    ...withoutRepeatedItems(member, { errors: refusals, warnings: [] }),
    release: chart.name,
    lacks: undefined,
  }));
  // A run that stopped at its very end may have left the revision before as deployed too.
  const isRecorded =
    asObject(history)?.metadata.annotations?.[OWNER] === mark &&
    history.revisions.filter(({ status }) => status === "deployed").length === 1;
  const change = wanted.action === "none" && !isRecorded ? "continue" : wanted.action;
  const events = change === "install" || change === "upgrade" ? ([`pre-${change}`, `post-${change}`] as const) : [];
  const steps = change === "none" ? [] : [{ ...step, change, wanted }, ...hookSteps(ref, events, hooks, refusals)];
  const subcharts = listAt(wanted.release.chart, ["metadata", "dependencies"]).map((each) => childOf(each, "name"));
  const isOwn = grant?.by === "membership" && history.last?.isOurs;
  return {
    ref,
    isHeld: grant !== undefined,
    manifests,
    steps,
    installed: isOwn ? [] : await installedBy(basis, history),
    subcharts,
  };
}

/** What the last rendering had and no preview ever did. The next one most likely has it too. */
async function unpreviewed(basis: Basis, history: History, previews: readonly Declared[]): Promise<Manifest[]> {
  const recorded = await recordedRevision(basis, history);
  const known = new Set([...basis.policy.remembered, ...previews.map(({ object }) => refOf(object))].map(keyOf));
  return recorded ? renderingOf(recorded.release).members.filter(({ object }) => !known.has(keyOf(refOf(object)))) : [];
}

/** Gives the reason if it cannot be known yet. */
async function revisionFor(basis: Basis, subject: Subject, isFinal: boolean): Promise<Wanted | string> {
  const { chart, history } = subject;
  if (chart.packed === "as applied")
    return (await recordedRevision(basis, history)) ?? "it has no revision of this set's";
  if (chart.packed === "unknown") return "once its values are known";
  try {
    return await wantedRevision(basis, subject, chart.packed);
  } catch (error) {
    const mayPass = error instanceof RenderError ? basis.policy.hasDependencies : hasCode(error, 403);
    if (isFinal || !mayPass) throw error;
    return `it is rendered during the apply, since that fails now. ${messageOf(error)}`;
  }
}

async function grantFor(basis: Basis, history: History): Promise<Grant | Denial | undefined> {
  const live = asObject(history);
  if (!live) return undefined;
  const standing = standingOfRelease(basis, history, live);
  const holder = standing.is === "another set's" ? await holderOf(basis, basis.snapshot, live, standing) : undefined;
  return mayWrite({ set: basis.set, live, standing, holder, isMigrating: basis.policy.isMigrating });
}

/** The objects of the revision in use, and of one that failed after it. */
export async function installedBy({ client }: Basis, history: History): Promise<ObjectRef[]> {
  const revisions = history.revisions.filter((each) => each.status === "deployed" || each === history.last);
  const releases = await Promise.all(revisions.map((revision) => history.load(client, revision)));
  return releases.flatMap((release) => renderingOf(release).members.map(({ object }) => refOf(object)));
}
