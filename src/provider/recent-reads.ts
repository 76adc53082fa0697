import { labelOf, type SetId, Snapshot, type Target } from "../engine";
import type { KubeClient } from "../kube/client";

/** Terraform plans right after it refreshes, and applies right after it plans again. */
const SNAPSHOT_LIFE_MS = 5000;

/** What this process has read of each set, so that one step of Terraform's does not repeat the one before. */
export class RecentReads {
  /** The names of the sets that were refreshed. During an apply, none is. */
  readonly refreshed = new Set<string>();
  private readonly snapshots = new Map<string, { snapshot: Snapshot; at: number }>();
  private readonly ahead = new Map<string, Promise<unknown>>();

  /**
   * Starts to read a set before Terraform gets to it. If that fails, the set's own step asks again and reports it.
   * @param isNew Whether its objects are most likely not there yet.
   */
  readAhead(client: KubeClient, set: SetId, targets: readonly Target[], isNew: boolean): void {
    if (this.ahead.has(labelOf(set))) return;
    const snapshot = new Snapshot(set);
    this.snapshots.set(labelOf(set), { snapshot, at: Date.now() });
    const reads = [snapshot.inventory(client), snapshot.load(client, targets, isNew ? [] : undefined)];
    this.ahead.set(labelOf(set), Promise.allSettled(reads));
  }

  /** For work that writes, after which the snapshot is of no more use. */
  take(set: SetId): Snapshot {
    const kept = this.snapshots.get(labelOf(set));
    this.snapshots.delete(labelOf(set));
    return kept && Date.now() - kept.at < SNAPSHOT_LIFE_MS ? kept.snapshot : new Snapshot(set);
  }

  async borrow<T>(set: SetId, work: (snapshot: Snapshot) => Promise<T>): Promise<T> {
    await this.ahead.get(labelOf(set));
    const snapshot = this.take(set);
    const result = await work(snapshot);
    this.snapshots.set(labelOf(set), { snapshot, at: Date.now() });
    return result;
  }
}
