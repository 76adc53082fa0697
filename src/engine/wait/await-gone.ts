import type { LiveObject } from "../../kube/client";
import { childOf, listAt } from "../../common/json";
import { describe, refOf } from "../../manifest/object";
import { abridge, ManifestsError } from "../../common/problem";
import { awaitsCollector, DependentSearch } from "./collector";
import { applySetId, memberSelector, PART_OF } from "../ownership/mark";
import type { Existing, Run } from "../set";
import { READY, type Verdict, waitUntil } from "./wait";

/** Waits for finalizers to run. No controller's is ever stripped: what it guards would be left behind. */
export async function awaitGone(run: Run, objects: readonly Existing[]): Promise<void> {
  const lingering = new Map(objects.map((object) => [object.live.metadata.uid, object]));
  const targets = objects.map(({ type, live: deleted }) => {
    const ref = refOf(deleted);
    const { uid } = deleted.metadata;
    const verdict = (live: LiveObject | undefined): Verdict => {
      if (live?.metadata.uid !== uid) {
        lingering.delete(uid);
        run.report({ type: "deleted", object: ref });
        return READY;
      }
      lingering.set(uid, { type, live });
      if (!waitsOnlyForDeadApi(live)) return { state: "waiting", detail: obstacleOf(live) };
      const detail = `${describe(ref)} is empty, and will go once every aggregated API of the cluster answers again.`;
      run.report({ type: "notice", summary: "A Namespace is still terminating", detail });
      return READY;
    };
    return { type, ref, verdict };
  });
  const areMembers = objects.every(({ live }) => live.metadata.labels?.[PART_OF] === applySetId(run.set));

  const search = new DependentSearch();
  const over = new AbortController();
  // The search is only a shortcut, so its failure is none of the deletion's.
  search.run(run.client.alsoEndedBy(over.signal), () => [...lingering.values()]).catch(() => undefined);
  const outcomes = await waitUntil(run, targets, {
    labelSelector: areMembers ? memberSelector(run.set) : undefined,
  }).finally(() => over.abort());

  const problems = outcomes
    .filter(({ state }) => state !== "ready")
    .map(({ target, live, detail }) => {
      const dependents = live && awaitsCollector(live) ? search.dependentsOf(live) : [];
      const cause =
        dependents.length > 0
          ? `It waits for what it owns: ${abridge(dependents)}.\nCheck what keeps that from going, and run again.`
          : `${detail}\nCheck the controller that should finalize it, and run again.`;
      return { object: describe(target.ref), message: `It did not go within the timeout. ${cause}` };
    });
  if (problems.length > 0) throw new ManifestsError(problems);
}

function trueConditions(live: LiveObject): { type: string; message: string }[] {
  return listAt(live, ["status", "conditions"])
    .filter((condition) => childOf(condition, "status") === "True")
    .map((condition) => ({ type: String(childOf(condition, "type")), message: String(childOf(condition, "message")) }));
}

function waitsOnlyForDeadApi(live: LiveObject): boolean {
  return (
    live.kind === "Namespace" &&
    trueConditions(live)
      .map(({ type }) => type)
      .join() === "NamespaceDeletionDiscoveryFailure"
  );
}

function obstacleOf(live: LiveObject): string {
  if (live.kind === "Namespace")
    return (
      trueConditions(live)
        .map(({ message }) => message)
        .join(" ") || "It is being emptied."
    );
  const finalizers = live.metadata.finalizers ?? [];
  return finalizers.length > 0 ? `It waits for the finalizers ${finalizers.join(", ")}.` : "It is shutting down.";
}
