// This file and the proxy libraries form a bundle of their own, which loads only when there is a proxy.
import type { Agent } from "node:https";
import { HttpsProxyAgent } from "hpagent";
import { SocksProxyAgent } from "socks-proxy-agent";
import { withRemoteDns } from "../connection/address";

/** An agent that tunnels through an http, https or socks5 proxy, and keeps its connections. */
export function proxyAgent(proxyUrl: string): Agent {
  const options = { keepAlive: true, noDelay: true };
  return proxyUrl.startsWith("socks")
    ? new SocksProxyAgent(withRemoteDns(proxyUrl), options)
    : new HttpsProxyAgent({ ...options, proxy: proxyUrl });
}
