import type { RequestOptions } from "node:https";
import type * as ClientNode from "@kubernetes/client-node";
import { loadPeer } from "../common/optional-peer";
import { ManifestsError } from "../common/problem";
import { withRemoteDns } from "../connection/address";
import type { Transport } from "./transport";

const NAME = "cdktf-manifests";

const base64 = (pem: string | undefined): string | undefined => pem && Buffer.from(pem).toString("base64");

/** A configuration of the official JavaScript client that shares a transport's login, and so its renewals. */
export function kubeConfigOf({ connection, login }: Transport): ClientNode.KubeConfig {
  if (!process.features.require_module)
    throw new ManifestsError("kubeConfig() needs Node.js 20.19, 22.12 or later. Upgrade it.");
  // The package is an ES module, which Node.js's own require can load and Jest's stand-in cannot.
  const load = process.getBuiltinModule("node:module").createRequire(__filename);
  const config = new (loadPeer<typeof ClientNode>(load, "@kubernetes/client-node", "", "kubeConfig()").KubeConfig)();

  const { host, tlsServerName, proxyUrl, insecure = false, namespace, token } = connection;
  const cluster = {
    name: NAME,
    server: host,
    caData: base64(connection.clusterCaCertificate),
    skipTLSVerify: insecure,
    tlsServerName,
    proxyUrl: proxyUrl && withRemoteDns(proxyUrl),
  };
  const user = {
    name: NAME,
    token,
    certData: base64(connection.clientCertificate),
    keyData: base64(connection.clientKey),
  };
  config.addAuthenticator({
    isAuthProvider: ({ name }) => name === NAME && login.canRefresh,
    async applyAuthentication(_user, request: RequestOptions) {
      const { token: current, certificate, key } = await login.current();
      if (current) request.headers = { ...request.headers, Authorization: `Bearer ${current}` };
      if (certificate) Object.assign(request, { cert: certificate, key });
    },
  });
  const context = { name: NAME, cluster: NAME, user: NAME, namespace };
  config.loadFromOptions({ clusters: [cluster], users: [user], contexts: [context], currentContext: NAME });
  return config;
}
