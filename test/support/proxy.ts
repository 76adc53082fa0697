import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { createSecureServer, type Http2SecureServer } from "node:http2";
import { Agent, request } from "node:https";
import type { Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import { issueCertificate } from "../../src/connection/issue-certificate";
import type { ControlPlane } from "../../src/testing";

export interface Seen {
  method: string;
  url: string;
  headers: IncomingMessage["headers"];
  body: Buffer;
  /** Whether it would change anything. */
  isWrite: boolean;
}

/**
 * `reset` drops the request at once; `lose answer` only after the server has acted; `cut` drops every connection in
 * the middle of the answer.
 */
export type Fault =
  | "reset"
  | "lose answer"
  | "cut"
  | { status: number; body?: string; headers?: Record<string, string> }
  | undefined
  | false
  | void;

export function servingCertificate(plane: ControlPlane, hosts = ["127.0.0.1", "localhost"]) {
  const { certificate, key } = issueCertificate({ commonName: "test server", hosts, issuer: plane.authority });
  return { cert: certificate, key };
}

export async function listen<T extends import("node:net").Server>(server: T, port = 0, host = "127.0.0.1") {
  await once(server.listen(port, host), "listening");
  return (server.address() as any).port as number;
}

export function status(code: number, message: string, headers = {}) {
  return {
    status: code,
    headers,
    body: JSON.stringify({ kind: "Status", apiVersion: "v1", status: "Failure", code, message }),
  };
}

/** Stands in front of the real API server, and records, delays or breaks requests. */
export class FaultProxy {
  requests: Seen[] = [];
  intercept: (request: Seen) => Fault | Promise<Fault> = () => undefined;
  connections = 0;
  port = 0;
  private readonly server: Http2SecureServer;
  private readonly sockets = new Set<Socket>();
  private readonly agent: Agent;

  constructor(
    private readonly plane: ControlPlane,
    protocol: "h2" | "http/1.1" = "h2",
  ) {
    this.agent = new Agent({ keepAlive: true, ca: plane.clusterCaCertificate });
    this.server = createSecureServer(
      {
        ...servingCertificate(plane),
        allowHTTP1: true,
        ALPNCallback: ({ protocols }: any) => (protocols.includes(protocol) ? protocol : "http/1.1"),
      } as any,
      (incoming, outgoing) => void this.handle(incoming, outgoing).catch(() => outgoing.destroy()),
    );
    this.server.on("secureConnection", (socket) => {
      this.connections++;
      this.sockets.add(socket.once("close", () => this.sockets.delete(socket)));
    });
  }

  static async start(plane: ControlPlane, host?: string, protocol?: "h2" | "http/1.1") {
    const proxy = new FaultProxy(plane, protocol);
    await proxy.open(host);
    return proxy;
  }

  get host() {
    return `https://127.0.0.1:${this.port}`;
  }

  get writes() {
    return this.requests.filter(({ isWrite }) => isWrite);
  }

  /** After `close`, on the same port. */
  async open(host?: string) {
    this.port = await listen(this.server, this.port, host);
  }

  close() {
    this.server.close();
    this.dropConnections();
    this.agent.destroy();
  }

  dropConnections() {
    for (const socket of this.sockets) socket.destroy();
  }

  private async handle(incoming: any, outgoing: any) {
    const { method = "", url = "" } = incoming;
    const headers: any = Object.fromEntries(Object.entries(incoming.headers).filter(([name]) => !name.startsWith(":")));
    const seen = {
      method,
      url,
      headers,
      body: await buffer(incoming),
      isWrite: method !== "GET" && !url.includes("dryRun="),
    };
    this.requests.push(seen);
    const fault = await this.intercept(seen);
    if (fault === "reset") return void incoming.socket.destroy();
    if (fault && typeof fault === "object") return void outgoing.writeHead(fault.status, fault.headers).end(fault.body);
    const upstream = request(
      this.plane.host + seen.url,
      { method, headers: { ...seen.headers, host: "localhost" }, agent: this.agent },
      (answer) => {
        if (fault === "lose answer") return void (answer.resume(), incoming.socket.destroy());
        const { connection, "keep-alive": keepAlive, "transfer-encoding": encoding, ...passed } = answer.headers;
        outgoing.writeHead(answer.statusCode!, passed).flushHeaders();
        if (fault === "cut")
          return void answer.once("data", (chunk) =>
            outgoing.write(chunk.subarray(0, 9), () => setTimeout(() => this.dropConnections(), 20)),
          );
        answer.on("error", () => outgoing.destroy()).pipe(outgoing);
      },
    );
    outgoing.on("close", () => outgoing.writableEnded || fault === "lose answer" || upstream.destroy());
    upstream.on("error", () => outgoing.destroy()).end(seen.body);
  }
}
