import { setImmediate } from "node:timers/promises";

const SLICE = 50;

/**
 * Starts work on every item, and gives all results. Nothing reaches a socket until the event loop turns, so it is let
 * turn between slices. Otherwise the server would sit idle while a thousand requests are prepared.
 */
export async function mapInSlices<T, Result>(
  items: readonly T[],
  work: (item: T) => Promise<Result>,
): Promise<Result[]> {
  const started: Promise<Result>[] = [];
  for (const [index, item] of items.entries()) {
    if (index > 0 && index % SLICE === 0) await setImmediate();
    const result = work(item);
    // It is reported below, once all have started.
    result.catch(() => undefined);
    started.push(result);
  }
  return Promise.all(started);
}
