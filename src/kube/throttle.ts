import pLimit, { type LimitFunction } from "p-limit";

/** Enough to keep a server on the same network busy. */
const NEAR_LIMIT = 32;
const LEAST_LIMIT = 2;
/** Until an answer tells the delay: what one connection carries. */
const FIRST_LIMIT = 100;
/** Requests in flight for each millisecond of delay, which caps the rate at 6,000 a second. */
const PER_MILLISECOND = 6;

/**
 * Bounds the requests in flight. The bound grows with the delay to the server, so that distance costs no throughput.
 * It halves when the server says that it is busy, and then grows back by one for each round of answers.
 */
export class Throttle {
  private readonly queue: LimitFunction;
  private shortestMs = Infinity;
  /** What a busy server has been found to take. */
  private tolerated = Infinity;
  private lastBackOffAt = -Infinity;

  constructor(private readonly ceiling: number) {
    this.queue = pLimit(Math.min(ceiling, FIRST_LIMIT));
  }

  get limit(): number {
    return this.queue.concurrency;
  }

  /** @param isBusy Tells the failures by which the server asks for less. */
  run<T>(request: () => Promise<T>, isBusy: (error: unknown) => boolean): Promise<T> {
    return this.queue(async () => {
      const startedAt = performance.now();
      try {
        return await request();
      } catch (error) {
        // The requests that were already under way say nothing of the new bound.
        if (isBusy(error) && startedAt > this.lastBackOffAt) {
          this.tolerated = Math.max(LEAST_LIMIT, this.limit / 2);
          this.lastBackOffAt = performance.now();
        }
        throw error;
      } finally {
        this.shortestMs = Math.min(this.shortestMs, performance.now() - startedAt);
        this.tolerated += 1 / this.tolerated;
        const useful = Math.min(this.ceiling, Math.max(NEAR_LIMIT, this.shortestMs * PER_MILLISECOND));
        const limit = Math.floor(Math.min(useful, this.tolerated));
        if (limit !== this.limit) this.queue.concurrency = limit;
      }
    });
  }
}
