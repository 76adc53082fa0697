import { pause } from "../../kube/requester";
import { keyOf } from "../../manifest/object";
import type { Existing, ProgressEvent, Run } from "../set";
import type { Target } from "../read/scopes";
import { podReasons } from "./pod-reasons";

type Waiting = Extract<ProgressEvent, { type: "waiting" }>;

const LOOK_MS = 3000;
/** Each takes a request at every look. */
const EXPLAINED = 5;

/** Adds to a wait's events why the Pods are not ready, which a workload's own status does not say. */
export async function reportingReasons<T>(
  run: Run,
  objects: readonly (Existing & Target)[],
  wait: (run: Run) => Promise<T>,
): Promise<T> {
  const waiting = new Map<string, Waiting>();
  const tell = (event: Waiting): void => {
    waiting.set(keyOf(event.object), event);
    run.report(event);
  };
  const report = (event: ProgressEvent): void => {
    if (event.type === "waiting") return tell({ ...event, reason: waiting.get(keyOf(event.object))?.reason });
    if ("object" in event) waiting.delete(keyOf(event.object));
    run.report(event);
  };

  const over = new AbortController();
  const client = run.client.alsoEndedBy(over.signal).with({ until: 0 });
  async function explain({ type, ref, live }: Existing & Target): Promise<void> {
    const current = ref.kind === "Pod" ? await client.get(type, ref).catch(() => undefined) : live;
    const reason = current && (await podReasons(client, current))[0]?.reason;
    const last = waiting.get(keyOf(ref));
    if (last && last.reason !== reason && !over.signal.aborted) tell({ ...last, reason });
  }
  async function keepLooking(): Promise<never> {
    for (;;) {
      await pause(LOOK_MS, client.patience.signal);
      await Promise.all(
        objects
          .filter(({ ref }) => waiting.has(keyOf(ref)))
          .slice(0, EXPLAINED)
          .map(explain),
      );
    }
  }
  // It ends with the abort below.
  keepLooking().catch(() => undefined);
  return wait({ ...run, report }).finally(() => over.abort());
}
