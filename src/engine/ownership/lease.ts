import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { KubeClient, LiveObject } from "../../kube/client";
import { ignoring } from "../../kube/errors";
import { pause } from "../../kube/requester";
import { LEASES } from "../../kube/types";
import { stringAt, valueAt } from "../../common/json";
import { ManifestsError } from "../../common/problem";
import { type Inventory, ONLY_IF_ABSENT } from "./inventory";
import { inventoryName } from "./mark";
import { labelOf, type Run, type SetId } from "../set";

const DURATION_SECONDS = 15;
const RENEW_EVERY_MS = 2000;
/** Writes pause this long after the last renewal, well before anyone else may take the lease. */
const TRUSTED_FOR_MS = 8000;
const POLL_MS = 300;
const RELEASE_PATIENCE_MS = 5000;

function holderOf(lease: LiveObject | undefined): string | undefined {
  return stringAt(lease, ["spec", "holderIdentity"]) || undefined;
}

/** The releases that this process has under way, by set. Its next run of that set waits for them and not for a poll. */
const releases = new Map<string, Promise<void>>();

/** Lets one run at a time write a set. */
export class Lease {
  private readonly identity = `${hostname()} pid ${process.pid} (${randomBytes(4).toString("hex")})`;
  private readonly target: { name: string; namespace: string };
  private readonly client: KubeClient;
  private readonly released = new AbortController();
  /** Aborts when another run turns out to hold the lease. */
  private readonly lost = new AbortController();
  private held: LiveObject | undefined;
  /** Whether another run held it first. */
  private hasWaited = false;
  private renewedAt = -Infinity;
  private renewals: Promise<void> | undefined;
  private firstTry: Promise<boolean> | undefined;
  private releasing: Promise<void> | undefined;

  constructor(private readonly run: Run) {
    this.target = { name: inventoryName(run.set), namespace: run.set.namespace };
    this.client = run.client.with({ urgent: true });
  }

  /** Takes the lease if nobody has it, and does not wait for the answer. `acquire` deals with whatever went wrong. */
  askFor(): void {
    this.firstTry = this.takeIfFree(this.client.with({ until: 0, firstContactUntil: 0, authUntil: 0 }));
    this.firstTry.catch(() => undefined);
  }

  /** Waits until the lease is ours, and gives a client that can only write while it stays so. */
  async acquire(): Promise<KubeClient> {
    const take = (): Promise<boolean> => (this.firstTry = this.takeIfFree(this.client));
    if (!(await (this.firstTry?.catch(take) ?? take()))) await this.takeWhenFree();
    return this.run.client.alsoEndedBy(this.lost.signal).with({ beforeWrite: this.beforeWrite });
  }

  /**
   * Whether what was read before the lease was ours has to be read again. A run that was under way then may have
   * written since, and have stopped with the inventory unchanged.
   */
  followsAnotherRun(inventory: Inventory | undefined): boolean {
    return this.hasWaited || inventory?.state === "applying";
  }

  private async takeIfFree(client: KubeClient): Promise<boolean> {
    await releases.get(labelOf(this.run.set));
    return this.write(client, undefined);
  }

  private async takeWhenFree(): Promise<void> {
    let seen: { version: string; at: number } | undefined;
    for (;;) {
      const current = await this.client.get(LEASES, this.target);
      const holder = holderOf(current);
      if (current && holder && holder !== this.identity) {
        this.hasWaited = true;
        if (!seen)
          this.run.report({
            type: "notice",
            summary: "Another run held the set",
            detail: `This run waited for ${holder}, which was writing the set ${labelOf(this.run.set)}.`,
          });
        // The holder's clock may differ from ours, so a lease has expired once we have watched it stand still.
        if (seen?.version !== current.metadata.resourceVersion)
          seen = { version: current.metadata.resourceVersion, at: performance.now() };
        const seconds = Number(valueAt(current, ["spec", "leaseDurationSeconds"]) ?? DURATION_SECONDS);
        if (performance.now() - seen.at < seconds * 1000) {
          if (Date.now() > this.client.patience.until) {
            throw new ManifestsError(
              `${holder} is writing the set ${labelOf(this.run.set)}, and did not finish within the timeout. Run again when it has.`,
            );
          }
          this.client.patience.onRetry?.(`${holder} is writing the set`);
          await pause(POLL_MS, this.client.patience.signal);
          continue;
        }
      }
      if (await this.write(this.client, current)) return;
    }
  }

  /** Holds a write back while it is not certain that the lease is still ours. */
  private readonly beforeWrite = (): Promise<void> | undefined => {
    this.lost.signal.throwIfAborted();
    if (performance.now() - this.renewedAt < TRUSTED_FOR_MS) return undefined;
    if (Date.now() > this.client.patience.until + TRUSTED_FOR_MS) {
      throw new ManifestsError(
        `The lease on the set ${labelOf(this.run.set)} could not be renewed, so this run stopped writing. Run again.`,
      );
    }
    return pause(100, this.client.patience.signal).then(this.beforeWrite);
  };

  /** It never fails, and a second call only waits for the first. */
  release(): Promise<void> {
    const label = labelOf(this.run.set);
    if (this.firstTry && !this.releasing) {
      this.releasing = this.giveUp().finally(() => releases.get(label) === this.releasing && releases.delete(label));
      releases.set(label, this.releasing);
    }
    return this.releasing ?? Promise.resolve();
  }

  private async giveUp(): Promise<void> {
    this.released.abort();
    await Promise.allSettled([this.firstTry, this.renewals]);
    if (this.lost.signal.aborted) return;
    const client = this.client.with({
      signal: AbortSignal.timeout(RELEASE_PATIENCE_MS),
      until: Infinity,
      firstContactUntil: 0,
      authUntil: 0,
    });
    const remove = async (lease: LiveObject | undefined): Promise<boolean> => {
      if (!lease || holderOf(lease) !== this.identity) return false;
      const { uid, resourceVersion } = lease.metadata;
      return client.delete(LEASES, this.target, { preconditions: { uid, resourceVersion } }).then(
        () => true,
        () => false,
      );
    };
    try {
      // A write that was cut off may have arrived all the same.
      if (!(await remove(this.held))) await remove(await client.get(LEASES, this.target));
    } catch {
      // It expires by itself, and the outcome of the run matters more.
    }
  }

  /** Gives false if the lease is no longer as it was seen. */
  private async write(client: KubeClient, seen: LiveObject | undefined): Promise<boolean> {
    const startedAt = performance.now();
    const metadata = { ...this.target, resourceVersion: seen?.metadata.resourceVersion ?? ONLY_IF_ABSENT };
    const spec = {
      holderIdentity: this.identity,
      leaseDurationSeconds: DURATION_SECONDS,
      renewTime: new Date().toISOString().replace("Z", "000Z"),
    };
    // With the UID, a renewal cannot bring back a lease that another run has taken and released.
    const uid = seen?.metadata.uid;
    const written = await client
      .apply(LEASES, { apiVersion: LEASES.apiVersion, kind: LEASES.kind, metadata: { ...metadata, uid }, spec })
      .catch(ignoring(409));
    if (!written) return false;
    [this.held, this.renewedAt] = [written, startedAt];
    this.renewals ??= this.keepRenewing();
    return true;
  }

  private async keepRenewing(): Promise<void> {
    const { signal } = this.released;
    const client = this.client.with({ signal, until: 0, authUntil: 0 });
    for (let wait = RENEW_EVERY_MS; !signal.aborted && !this.lost.signal.aborted;) {
      try {
        await pause(wait, signal);
        wait = POLL_MS;
        if (await this.write(client, this.held)) wait = RENEW_EVERY_MS;
        else this.confirm(await client.get(LEASES, this.target));
      } catch {
        // Writes are held back until a renewal gets through.
      }
    }
  }

  private confirm(current: LiveObject | undefined): void {
    if (holderOf(current) === this.identity) this.held = current;
    else {
      const taker = holderOf(current) ?? "someone else";
      this.lost.abort(
        new ManifestsError(
          `The lease on the set ${labelOf(this.run.set)} was taken by ${taker}, so this run stopped writing. Run again when that has finished.`,
        ),
      );
    }
  }
}

/** Who is writing a set now, if anyone is and the identity may see that. */
export async function currentWriter(client: KubeClient, set: SetId): Promise<string | undefined> {
  return holderOf(
    await client.get(LEASES, { name: inventoryName(set), namespace: set.namespace }).catch(ignoring(403)),
  );
}

/** What a front can offer to save a run round trips. */
export interface LeaseOptions {
  /** Whether a plan has found work. The lease is then taken beside the reads, not after them. */
  readonly isWorkExpected?: boolean;
  /** Takes over waiting for the lease's release, which the result does not depend on. */
  readonly inBackground?: (release: Promise<void>) => void;
}

/** Gives some work the set's lease to acquire, and releases it afterwards. */
export async function withLease<T>(
  run: Run,
  { isWorkExpected, inBackground }: LeaseOptions,
  work: (lease: Lease) => Promise<T>,
): Promise<T> {
  const lease = new Lease(run);
  if (isWorkExpected) lease.askFor();
  try {
    return await work(lease);
  } finally {
    if (inBackground) inBackground(lease.release());
    else await lease.release();
  }
}
