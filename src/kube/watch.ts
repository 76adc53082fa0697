import type { KubeClient, ListOptions, LiveObject } from "./client";
import type { ResourceType } from "./discovery";
import { hasCode } from "./errors";
import { backoffMs, pause } from "./requester";

export interface Follower {
  /** Everything that there is now. What is not among these is gone. */
  listed(objects: readonly LiveObject[]): void;
  changed(object: LiveObject, isDeleted: boolean): void;
}

const POLL_MS = 1000;

/**
 * Reports on some objects until the client's signal aborts, through restarts and expired watches.
 * @param since Where to start. Without it, and whenever the watch breaks, the objects are listed.
 */
export async function follow(
  client: KubeClient,
  type: ResourceType,
  scope: ListOptions,
  follower: Follower,
  since?: string,
): Promise<void> {
  const { signal } = client.patience;
  try {
    for (let failures = 0, position = since; ;) {
      if (position === undefined) {
        const list = await client.list(type, scope);
        follower.listed(list.items);
        position = list.resourceVersion;
      }
      signal?.throwIfAborted();
      try {
        position = await watchFrom(client, type, scope, follower, position);
        failures = 0;
      } catch (error) {
        position = undefined;
        // An identity that may list but not watch ends up polling.
        await pause(hasCode(error, 403, 405) ? POLL_MS : backoffMs(failures++), signal);
      }
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  }
}

/** Gives the place to go on from, or undefined if the server no longer has it. */
async function watchFrom(
  client: KubeClient,
  type: ResourceType,
  scope: ListOptions,
  follower: Follower,
  since: string,
): Promise<string | undefined> {
  let position = since;
  let rest = "";
  for await (const chunk of (await client.watch(type, scope, since)).setEncoding("utf8")) {
    // Only the new chunk is searched, since one line can be a megabyte of CRD.
    const lines = String(chunk).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) {
      const event = JSON.parse(line) as { type: string; object: LiveObject };
      if (event.type === "ERROR") return undefined;
      position = event.object.metadata.resourceVersion;
      if (event.type !== "BOOKMARK") follower.changed(event.object, event.type === "DELETED");
    }
  }
  if (position === since) await pause(backoffMs(1), client.patience.signal);
  return position;
}
