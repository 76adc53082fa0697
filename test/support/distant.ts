import { connect, createServer, type Socket } from "node:net";
import type { ControlPlane } from "../../src/testing";
import { listen } from "./proxy";

/** A relay on loopback that puts the API server a round trip away. */
export async function distantHost(plane: Pick<ControlPlane, "host">, roundTripMs: number) {
  const sockets = new Set<Socket>();
  const relay = (from: Socket, to: Socket) => {
    sockets.add(from);
    from
      .setNoDelay()
      .on("data", (chunk) => setTimeout(() => to.write(chunk), roundTripMs / 2))
      .on("close", () => (sockets.delete(from), setTimeout(() => to.end(), roundTripMs / 2)))
      .on("error", () => to.destroy());
  };
  const server = createServer((client) => {
    const upstream = connect(Number(new URL(plane.host).port), "127.0.0.1");
    relay(client, upstream);
    relay(upstream, client);
  });
  return {
    host: `https://127.0.0.1:${await listen(server)}`,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
