import { isObject } from "../../common/json";
import { ignoring } from "../../kube/errors";
import { isBuiltIn } from "../../manifest/kinds";
import { describe, type KubeObject } from "../../manifest/object";
import { abridge } from "../../common/problem";
import { groupBy, type Target } from "../read/scopes";
import type { Existing, Run } from "../set";
import { isSuspended } from "./readiness";
import { READY, type Verdict, waitUntil } from "./wait";

type Written = Target & Existing;

const FIRST_STATUS_SECONDS = 10;

function isSilent(live: KubeObject): boolean {
  const hasStatus = isObject(live.status) && Object.keys(live.status).length > 0;
  return !hasStatus && !isBuiltIn(live.apiVersion) && live.metadata.generation === 1 && !isSuspended(live);
}

/**
 * A new custom resource with no status looks the same as one that never gets any. If its kind prints a Ready column,
 * a status is due.
 */
export async function dueForStatus<T extends Written>(run: Run, objects: readonly T[]): Promise<T[]> {
  const client = run.client.with({ authUntil: 0 });
  const silent = objects.filter(({ live }) => isSilent(live));
  const byKind = [...groupBy(silent, ({ type }) => `${type.apiVersion} ${type.kind}`).values()];
  const due = await Promise.all(
    byKind.map(async (all) => {
      const columns = all[0] && (await client.columnsOf(all[0].type, all[0].ref).catch(ignoring(403, 404, 406)));
      return columns?.some((name) => /^ready$/i.test(name)) ? all : [];
    }),
  );
  return due.flat();
}

/** Waits a moment for their first status. Gives the objects as they are then. */
export async function awaitFirstStatus<T extends Written>(
  run: Run,
  due: readonly T[],
  labelSelector?: string,
): Promise<T[]> {
  const verdict = (live: KubeObject | undefined): Verdict =>
    live && isSilent(live) ? { state: "waiting", detail: "It has no status yet." } : READY;
  const outcomes = await waitUntil(
    run,
    due.map((object) => ({ ...object, verdict })),
    { labelSelector, until: Date.now() + FIRST_STATUS_SECONDS * 1000 },
  );
  const unanswered = outcomes.filter(({ state }) => state === "waiting").map(({ target }) => describe(target.ref));
  if (unanswered.length > 0)
    run.report({
      type: "notice",
      summary: "Some objects have no status yet",
      detail: `No controller has reported on ${abridge(unanswered)} within ${FIRST_STATUS_SECONDS} seconds, so the apply went on. Check that the controller runs, or name the Ready condition in waitFor to wait for it.`,
    });
  return outcomes.map(({ target, live }) => ({ ...target, live: live ?? target.live }));
}
