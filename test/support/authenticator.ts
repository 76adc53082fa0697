import { createServer } from "node:https";
import path from "node:path";
import { json } from "node:stream/consumers";
import { issueCertificate } from "../../src/connection/issue-certificate";
import { folder } from "./programs";
import { listen } from "./proxy";
import { urlIn } from "./sts";

/**
 * As on EKS, the API server hands each token to a webhook, which asks STS who presigned it.
 * @param admit Gives the administrator's name, or nothing to refuse the token.
 */
export async function startAuthenticator(admit: (presigned: URL) => Promise<string | undefined>) {
  const { certificate, key } = issueCertificate({ commonName: "authenticator", hosts: ["127.0.0.1"] });
  const server = createServer({ cert: certificate, key }, async (request, response) => {
    const review: any = await json(request);
    const username = await admit(urlIn(review.spec.token));
    const status = { authenticated: username !== undefined, user: { username, groups: ["system:masters"] } };
    response.setHeader("content-type", "application/json").end(JSON.stringify({ ...review, status }));
  });
  const cluster = {
    server: `https://127.0.0.1:${await listen(server.unref())}`,
    "certificate-authority-data": Buffer.from(certificate).toString("base64"),
  };
  const config = JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "a", cluster }],
    users: [{ name: "a" }],
    contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
    "current-context": "a",
  });
  const apiServerFlags = { "authentication-token-webhook-config-file": path.join(folder({ config }), "config") };
  return { apiServerFlags, close: () => server.close() };
}
