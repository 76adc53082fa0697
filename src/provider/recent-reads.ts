import { labelOf, type SetId, Snapshot } from "../engine";

/** Terraform plans right after it refreshes, and applies right after it plans again. */
const SNAPSHOT_LIFE_MS = 5000;

/** What this process has read of each set, so that one step of Terraform's does not repeat the one before. */
export class RecentReads {
  /** The names of the sets that were refreshed. During an apply, none is. */
  readonly refreshed = new Set<string>();
  private readonly snapshots = new Map<string, { snapshot: Snapshot; at: number }>();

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
