import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { isCollection, type Json, stringAt, toJson } from "../common/json";
import { sha256Of } from "../common/sha256";
import { issueCertificate } from "../connection/issue-certificate";

/** Gives the body for a path and its query, or undefined for "not found". */
export type Answer = (path: string) => Promise<Json | undefined>;

/** An API server for one Helm process. */
export interface Relay {
  readonly host: string;
  readonly token: string;
  readonly certificate: string;
  /** Why the first request that failed did. It says more than Helm's account of it. */
  failure?: unknown;
  close(): void;
}

/**
 * Lets Helm read the cluster through our own client, so that it needs no credential and every kind of login and proxy
 * works. It listens on loopback, answers only the holder of a random token, and lets nothing be written.
 */
export async function startRelay(answer: Answer): Promise<Relay> {
  const { certificate, key } = issueCertificate({ commonName: "cdktf-manifests", hosts: ["127.0.0.1"] });
  const token = randomBytes(32).toString("hex");
  const digest = (header = ""): Buffer => Buffer.from(sha256Of(header));
  const server = createServer({ cert: certificate, key }, ({ method, url = "", headers }, response) => {
    const send = (code: number, body: Json): void =>
      void response.writeHead(code, { "content-type": contentTypeOf(body) }).end(textOf(body));
    const refuse = (code: number, reason: string): void =>
      send(code, { apiVersion: "v1", kind: "Status", status: "Failure", code, reason, message: reason });
    if (!timingSafeEqual(digest(headers.authorization), digest(`Bearer ${token}`))) return refuse(401, "Unauthorized");
    if (method !== "GET") return refuse(405, "MethodNotAllowed");
    answer(url).then(
      (body) => (body === undefined ? refuse(404, "NotFound") : send(200, body)),
      (error: unknown) => {
        relay.failure ??= error;
        refuse(403, "Forbidden");
      },
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const relay: Relay = {
    host: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    token,
    certificate,
    close: () => server.close().closeAllConnections(),
  };
  return relay;
}

const texts = new WeakMap<object, string>();

/** Discovery is large, and is sent once for each of a chart's objects. */
function textOf(body: Json): string {
  if (!isCollection(body)) return toJson(body);
  const text = texts.get(body) ?? toJson(body);
  texts.set(body, text);
  return text;
}

/** Only its content type tells a client that discovery came in one piece. */
function contentTypeOf(body: Json): string {
  if (stringAt(body, ["kind"]) !== "APIGroupDiscoveryList") return "application/json";
  const [group, version] = stringAt(body, ["apiVersion"])?.split("/") ?? [];
  return `application/json;g=${group};v=${version};as=APIGroupDiscoveryList`;
}
