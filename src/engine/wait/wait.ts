import type { LiveObject } from "../../kube/client";
import { follow } from "../../kube/watch";
import { keyOf, refOf } from "../../manifest/object";
import { inScopes, type Target } from "../read/scopes";
import type { Run } from "../set";

export interface Verdict {
  /** `failed` is final: waiting longer cannot help. */
  readonly state: "ready" | "waiting" | "failed";
  /** What is missing, with counts where there are any. */
  readonly detail?: string;
}

export const READY: Verdict = { state: "ready" };

export interface Awaited extends Target {
  /** The object as it was last seen. If all have one, no list is needed and no later change can be missed. */
  readonly live?: LiveObject;
  verdict(live: LiveObject | undefined): Verdict;
}

export interface Outcome<T> extends Verdict {
  readonly target: T;
  readonly live: LiveObject | undefined;
}

export interface WaitOptions {
  /** A label that all the targets have. */
  readonly labelSelector?: string;
  readonly until?: number;
}

function versionOf(live: LiveObject | undefined): number {
  return Number(live?.metadata.resourceVersion);
}

/** Watches objects until all are ready, one has failed, or the time is up. Gives the last verdict on each. */
export async function waitUntil<T extends Awaited>(
  run: Pick<Run, "client" | "report">,
  targets: readonly T[],
  options: WaitOptions = {},
): Promise<Outcome<T>[]> {
  const outcomes = new Map<string, Outcome<T>>();
  const pending = new Map(targets.map((target) => [keyOf(target.ref), target]));
  const over = new AbortController();

  function judge(key: string, live: LiveObject | undefined): void {
    const target = pending.get(key);
    const last = outcomes.get(key);
    if (!target || versionOf(live) < versionOf(last?.live)) return;
    const verdict = target.verdict(live);
    outcomes.set(key, { ...verdict, target, live });
    if (verdict.state !== "waiting") pending.delete(key);
    else if (verdict.detail !== last?.detail)
      run.report({ type: "waiting", object: target.ref, detail: verdict.detail ?? "" });
    if (verdict.state === "failed" || pending.size === 0) over.abort();
  }

  for (const target of targets) if (target.live) judge(keyOf(target.ref), target.live);
  if (pending.size > 0 && !over.signal.aborted) {
    const { signal: outer, until } = run.client.patience;
    // Even with no time left, there is one look.
    const timer = setTimeout(() => over.abort(), Math.max(1000, Math.min(until, options.until ?? until) - Date.now()));
    const client = run.client.alsoEndedBy(over.signal);
    try {
      await inScopes([...pending.values()], ({ type, namespace, targets: scoped }) => {
        const single = scoped.length === 1 ? scoped[0]?.ref.name.replace(/[\\,=]/g, "\\$&") : undefined;
        const scope = single
          ? { namespace, fieldSelector: `metadata.name=${single}` }
          : { namespace, labelSelector: options.labelSelector };
        const oldest = scoped.reduce((least, { live }) => Math.min(least, versionOf(live)), Infinity);
        const follower = {
          listed(objects: readonly LiveObject[]): void {
            const present = new Map(objects.map((live) => [keyOf(refOf(live)), live]));
            for (const { ref } of scoped) judge(keyOf(ref), present.get(keyOf(ref)));
          },
          changed(live: LiveObject, isDeleted: boolean): void {
            const key = keyOf(refOf(live));
            const isPast = versionOf(live) < versionOf(outcomes.get(key)?.live);
            judge(key, live);
            if (isDeleted && !isPast) judge(key, undefined);
          },
        };
        return follow(client, type, scope, follower, Number.isSafeInteger(oldest) ? String(oldest) : undefined);
      });
    } finally {
      clearTimeout(timer);
      over.abort();
    }
    outer?.throwIfAborted();
  }
  return targets.map(
    (target) =>
      outcomes.get(keyOf(target.ref)) ?? {
        target,
        live: undefined,
        state: "waiting",
        detail: "The cluster did not answer.",
      },
  );
}
