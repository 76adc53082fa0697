import { toJson } from "../../common/json";
import { abridge, messageOf } from "../../common/problem";
import {
  type Effect,
  foresee,
  foreseeUnread,
  hasWork,
  type History,
  isPatch,
  isUnfinished,
  isUntracked,
  isWrite,
  listOf,
  markOf,
  noticesOf,
  PART_OF,
  type Plan,
  plan,
  timeoutMs,
} from "../../engine";
import { ConnectionError, isAccessFailure, KubeError } from "../../kube/errors";
import { ServerWarnings } from "../../kube/warnings";
import { describe } from "../../manifest/object";
import { wholeBodyOf } from "../declaration";
import type { Call } from "../resource";
import { announce, linesFor } from "../review/listing";
import { longValueChanges } from "../review/long-values";
import { checksOf, type PlanRecord } from "../review/record";
import type { Session } from "../session";
import { configuredSet, type Subject } from "./set-context";
import type { SetState } from "./set-state";

/** Checks the configuration against the cluster, as far as that can be done at plan, and lists what an apply would do. */
export async function planSet(
  session: Session,
  call: Call,
  config: SetState,
  applied: SetState | null,
): Promise<PlanRecord & { readonly hasWork: boolean; readonly areChartsSettled: boolean }> {
  const subject = configuredSet(session, call, config, applied);
  const { name } = subject.set;
  session.planned.add(subject.set);
  const history: History = ({ declaredAs = "", lacks }) => {
    const [before, after] = [applied?.objects[declaredAs], config.objects[declaredAs]];
    if (before === undefined) return "new";
    return before !== after || lacks || (after.includes("⟦") && toJson(applied?.values) !== toJson(config.values))
      ? "edited"
      : "same";
  };
  const warnings = new ServerWarnings((text) => call.redactor.text(text));
  const checked = await planIfReachable(session, call, subject, applied === null, warnings);
  const effects = checked ? foresee(checked, history) : foreseeUnread(subject, history);

  const literalKeys = new Set(
    [config, applied].flatMap((state) => Object.keys({ ...state?.objects, ...state?.patches })),
  );
  const toLines = (some: readonly Effect[]): string[] | null => linesFor(call, some, literalKeys);
  session.planned.noteDeletions(name, effects, toLines);
  session.planned.noteChanges(effects, checked?.steps ?? []);
  announce(call, `The set ${name}`, effects);
  if (checked) explainHiddenChanges(call, checked, applied !== null);
  for (const { summary, detail } of [...warnings.notices(), ...(checked ? noticesOf(checked) : [])])
    call.warn(`${summary} (set ${name})`, detail);
  const longValues = checked ? longValuesIn(call, checked, config) : [];
  const { charts = [] } = subject.set;
  const hasReferences = [config.values, config.secret_values].some(Boolean);
  const inCharts =
    checked && charts.length > 0
      ? (await import("../review/chart-changes")).chartChanges(call, checked, subject.set, hasReferences)
      : [];
  const listOrNull = (lines: string[]): string[] | null => (lines.length > 0 ? lines : null);
  return {
    effects,
    shown: { steps: toLines(effects), long_values: listOrNull(longValues), chart_changes: listOrNull(inCharts) },
    areChartsSettled: charts.length > 0 && checked?.basis.membership.releases?.size === charts.length,
    warnings: warnings.all,
    checks: checked && hasWork(checked) ? checksOf(checked.basis.snapshot) : undefined,
    isUnread: !checked,
    hasWork: !checked || hasWork(checked),
  };
}

async function planIfReachable(
  session: Session,
  call: Call,
  subject: Subject,
  isNew: boolean,
  warnings: ServerWarnings,
): Promise<Plan | undefined> {
  const { set, policy } = subject;
  if (!session.isConnected) return undefined;
  const client = warnings.on(session.forReading(timeoutMs(set.options))).with(isNew ? { firstContactUntil: 0 } : {});
  try {
    return await session.reads.borrow(set, (snapshot) => plan({ ...subject, client }, { snapshot, isFinal: false }));
  } catch (error) {
    if (session.reads.refreshed.has(set.name) || !mayPass(error, policy.hasDependencies)) throw error;
    call.warn(
      `The set ${set.name} could not be checked against the cluster yet`,
      `It is checked before its first write. ${messageOf(error)}`,
    );
    return undefined;
  }
}

/** A cluster that is still coming up gets its time during the apply. A wrong certificate will not mend. */
function mayPass(error: unknown, hasDependencies: boolean): boolean {
  if (error instanceof ConnectionError) return error.isTransient;
  // A failing plugin may be one that a dependency installs.
  return isAccessFailure(error) && (error instanceof KubeError || hasDependencies);
}

function longValuesIn(call: Call, { steps }: Plan, { objects, patches }: SetState): string[] {
  return steps.flatMap((step) => {
    if ((!isWrite(step) && !isPatch(step)) || !step.live) return [];
    const template = wholeBodyOf((isWrite(step) ? objects : patches)?.[step.source.declaredAs ?? ""] ?? "");
    return template ? longValueChanges(call, step, template) : [];
  });
}

/** Says why there is something to apply, where neither the diff nor the steps do. */
function explainHiddenChanges(call: Call, { steps, basis }: Plan, wasApplied: boolean): void {
  const unmarked = steps
    .filter(isWrite)
    .filter(({ grant, live }) => grant?.by === "membership" && !(live?.metadata.labels?.[PART_OF] && markOf(live)));
  const untracked = steps
    .filter(isWrite)
    .filter(({ grant, live }) => grant?.by === "membership" && live && markOf(live) && isUntracked(live));
  const lines = [
    ...(untracked.length > 0
      ? [
          `${abridge(untracked.map(({ ref }) => describe(ref)))}: the set's fields have no owner on record, as after a restore, and are applied again`,
        ]
      : []),
    ...(unmarked.length > 0
      ? [`${abridge(unmarked.map(({ ref }) => describe(ref)))}: the set's marks were removed, and are put back`]
      : []),
    ...(wasApplied && !basis.policy.formerly && isUnfinished(basis.phase, basis.policy)
      ? ["The cluster has no record of a finished apply, so this one waits for every object"]
      : []),
  ];
  if (lines.length > 0) call.warn(`The set ${basis.set.name} has changes that the diff does not show`, listOf(lines));
}
