import type { KubeClient } from "../../kube/client";
import { ID_LABEL, inventoryTarget } from "../ownership/inventory";
import { applySetId, PART_OF } from "../ownership/mark";
import type { SetId } from "../set";
import { LiveObjects } from "./live-objects";
import { groupBy, type Target } from "./scopes";
import { Snapshot } from "./snapshot";

/** Their ids make a URL of 3 KB, which any proxy takes. */
const SETS_IN_A_SELECTOR = 50;

/** A set, and what a plan of it will most likely ask for. */
export interface Reading {
  readonly set: SetId;
  readonly targets: readonly Target[];
}

/**
 * Starts to read many sets with the requests that one would take. Where that fails, a snapshot asks again for itself.
 * @param areNew Whether the sets are most likely not there yet.
 */
export function readTogether(client: KubeClient, readings: readonly Reading[], areNew: boolean): [SetId, Snapshot][] {
  const objects = new LiveObjects();
  const expected = areNew ? [] : undefined;
  const batches = groupBy([...readings.entries()], ([index]) => Math.floor(index / SETS_IN_A_SELECTOR));
  return [...batches.values()].flatMap((batch) => {
    const sets = batch.map(([, { set }]) => set);
    const ids = sets.map(applySetId).join();
    const done = Promise.allSettled([
      objects.load(client, sets.map(inventoryTarget), `${ID_LABEL} in (${ids})`, expected),
      objects.load(
        client,
        batch.flatMap(([, { targets }]) => targets),
        `${PART_OF} in (${ids})`,
        expected,
      ),
    ]);
    return sets.map((set): [SetId, Snapshot] => [set, new Snapshot(set, objects, done)]);
  });
}
