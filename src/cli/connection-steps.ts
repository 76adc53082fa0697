import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { connect } from "node:net";
import { urlToHttpOptions } from "node:url";
import type { Connection } from "../connection/check";
import type { KubeClient } from "../kube/client";
import type { ResourceType } from "../kube/discovery";
import { connectionError, ignoring } from "../kube/errors";
import { Transport } from "../kube/transport";
import { ACCESS_REVIEWS, CONFIG_MAPS, LEASES, NAMESPACES, SELF_REVIEWS } from "../kube/types";
import { type JsonObject, listAt, stringAt, valueAt } from "../common/json";
import { groupOf, type KubeObject } from "../manifest/object";
import { ManifestsError } from "../common/problem";

/** One thing that has to work. It gives what it found, or throws what is wrong and how to mend it. */
export type Step = readonly [name: string, run: () => Promise<string> | string];

const TCP_TIMEOUT_MS = 10_000;
const PROXY_PORTS: Record<string, number> = { "http:": 80, "https:": 443, "socks5:": 1080, "socks5h:": 1080 };

/** The way to a cluster, in the order that a request takes it. */
export function connectionSteps(connection: Connection, client: KubeClient): Step[] {
  const { host, proxyUrl, namespace } = connection;
  const firstHop = new URL(proxyUrl ?? host);
  const hostname = urlToHttpOptions(firstHop).hostname ?? "";
  const port = Number(firstHop.port) || PROXY_PORTS[firstHop.protocol];
  const explained = (error: unknown): never => {
    throw connectionError(error, connection);
  };
  const review = (type: ResourceType, spec?: JsonObject): Promise<KubeObject> =>
    client.create(type, { apiVersion: type.apiVersion, kind: type.kind, metadata: { name: "" }, spec });

  async function tcp(): Promise<string> {
    const socket = connect({ host: hostname, port: port ?? 443, timeout: TCP_TIMEOUT_MS });
    socket.once("timeout", () => socket.destroy(new Error("it did not answer in time")));
    await once(socket, "connect").catch(explained);
    socket.destroy();
    return `port ${port} of ${proxyUrl ? "the proxy " : ""}${hostname} is open`;
  }

  async function tls(): Promise<string> {
    // With no token or plugin, so that a fault here can only be the server's or the CA's.
    const anonymous = new Transport({ ...connection, exec: undefined, eks: undefined, token: undefined });
    await anonymous.send({ method: "GET", path: "/version" }).finally(() => anonymous.close());
    if (connection.insecure) return "connected, but insecure is set, so the server could be anyone";
    return `the certificate is signed by ${connection.clusterCaCertificate ? "the given CA" : "a CA that this system trusts"}`;
  }

  async function credential(): Promise<string> {
    const { token, expiresAt } = await client.requester.transport.login.current();
    const source = connection.exec ? "from the exec plugin" : connection.eks ? "signed for EKS" : "as given";
    return `a ${token ? "token" : "client certificate"}, ${source}${expiresAt ? `, good until ${new Date(expiresAt).toISOString()}` : ""}`;
  }

  async function identity(): Promise<string> {
    await client.discovery.requireKubernetes();
    const user = valueAt(await review(SELF_REVIEWS).catch(ignoring(403, 404)), ["status", "userInfo"]);
    return user
      ? `${stringAt(user, ["username"])}, in the groups ${listAt(user, ["groups"]).join(", ")}`
      : "accepted, though this cluster does not say as whom";
  }

  async function rights(): Promise<string> {
    const needs = [CONFIG_MAPS, LEASES].flatMap((type) =>
      ["get", "create", "patch", "delete"].map((verb) => ({
        verb,
        group: groupOf(type.apiVersion),
        resource: type.plural,
        namespace,
      })),
    );
    const answers = await Promise.all(
      needs.map((resourceAttributes) => review(ACCESS_REVIEWS, { resourceAttributes })),
    );
    const lacking = needs
      .filter((_, index) => !valueAt(answers[index], ["status", "allowed"]))
      .map(({ verb, resource }) => `${verb} ${resource}`);
    if (lacking.length > 0) {
      throw new ManifestsError(
        `To apply a set, this identity also needs to ${lacking.join(", ")} in the namespace ${namespace}. Grant that, or keep the bookkeeping in a namespace where it may.`,
      );
    }
    const home = await client.get(NAMESPACES, { name: namespace }).then(Boolean, ignoring(403));
    return `may keep inventories and leases in the namespace ${namespace}${home === false ? ", which a set has yet to create" : ""}`;
  }

  return [
    ["name lookup", async () => `${hostname} is ${(await lookup(hostname).catch(explained)).address}`],
    ["TCP", tcp],
    ["TLS", tls],
    ["credential", credential],
    ["identity", identity],
    ["rights", rights],
  ];
}
