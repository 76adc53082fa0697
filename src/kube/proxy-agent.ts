// This file and the Kubernetes client form a bundle of their own, which loads only when there is a proxy.
import type { Agent, RequestOptions } from "node:https";
import { KubeConfig } from "@kubernetes/client-node";

/** An agent that tunnels through an http, https or socks5 proxy, and keeps its connections. */
export async function proxyAgent(server: string, proxyUrl: string): Promise<Agent> {
  const config = new KubeConfig();
  // kubectl lets a SOCKS proxy resolve the name, which for a private endpoint only the proxy may be able to.
  const cluster = { name: "cluster", server, proxyUrl: proxyUrl.replace(/^socks5:/, "socks5h:"), skipTLSVerify: false };
  config.loadFromClusterAndUser(cluster, { name: "user" });
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  const agent = options.agent as Agent;
  // The agent's own options would override those of each request, even where they are undefined.
  return Object.assign(agent, { keepAlive: true, options: { keepAlive: true, noDelay: true } });
}
