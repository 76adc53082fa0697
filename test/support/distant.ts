import { connect, createServer, type Socket } from "node:net";
import type { ControlPlane } from "../../src/testing";
import { listen } from "./proxy";

/** A relay on loopback that puts the API server a round trip away. Opening a connection takes one too, as TCP's does. */
export async function distantHost(plane: ControlPlane, roundTripMs: number) {
  const sockets = new Set<Socket>();
  const relay = (from: Socket, to: Socket, notBefore: number) => {
    // Timers of different lengths may fire out of order, so each takes the oldest chunk.
    const queue: (Buffer | undefined)[] = [];
    const pass = (chunk?: Buffer) => {
      queue.push(chunk);
      const deliver = (next = queue.shift()) => (next ? to.write(next) : to.end());
      setTimeout(deliver, Math.max(0, notBefore - performance.now()) + roundTripMs / 2);
    };
    sockets.add(from);
    from
      .setNoDelay()
      .on("data", pass)
      .on("close", () => (sockets.delete(from), pass()))
      .on("error", () => to.destroy());
  };
  const server = createServer((client) => {
    const upstream = connect(Number(new URL(plane.host).port), "127.0.0.1");
    relay(client, upstream, performance.now() + roundTripMs);
    relay(upstream, client, 0);
  });
  return {
    host: `https://127.0.0.1:${await listen(server)}`,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
