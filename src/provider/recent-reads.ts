import { labelOf, type Reading, readTogether, type SetId, Snapshot } from "../engine";
import type { KubeClient } from "../kube/client";

/** Terraform plans right after it refreshes, and applies right after it plans again. */
const SNAPSHOT_LIFE_MS = 5000;
/** Terraform would not get to more sets within that time. */
const MOST_READ_AHEAD = 400;

/** What this process has read of each set, so that one step of Terraform's does not repeat the one before. */
export class RecentReads {
  /** The names of the sets that were refreshed. During an apply, none is. */
  readonly refreshed = new Set<string>();
  private readonly snapshots = new Map<string, { snapshot: Snapshot; at: number }>();

  /** Starts to read sets before Terraform gets to them. */
  readAhead(client: KubeClient, readings: readonly Reading[], areNew: boolean): void {
    const unread = readings.filter(({ set }) => !this.snapshots.has(labelOf(set))).slice(0, MOST_READ_AHEAD);
    for (const [set, snapshot] of readTogether(client, unread, areNew))
      this.snapshots.set(labelOf(set), { snapshot, at: Date.now() });
  }

  /** For work that writes, after which the snapshot is of no more use. */
  take(set: SetId): Snapshot {
    const kept = this.snapshots.get(labelOf(set));
    this.snapshots.delete(labelOf(set));
    return kept && Date.now() - kept.at < SNAPSHOT_LIFE_MS ? kept.snapshot : new Snapshot(set);
  }

  async borrow<T>(set: SetId, work: (snapshot: Snapshot) => Promise<T>): Promise<T> {
    const snapshot = this.take(set);
    const result = await work(snapshot);
    this.snapshots.set(labelOf(set), { snapshot, at: Date.now() });
    return result;
  }
}
