import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import type { ControlPlane } from "../../src/testing";
import { installPackage } from "../../src/testing/binaries";
import { freePort } from "../../src/testing/processes";
import { bareEnv, eventually, folder, start } from "./programs";
import { listen } from "./proxy";

/**
 * AWS on loopback: moto, behind a front that adds the two things it lacks. Its EKS clusters get a real API server's
 * address and CA, and they have access entries.
 */
export async function startAws(plane: () => ControlPlane) {
  const port = await freePort();
  const env = { ...bareEnv(folder()), MOTO_IAM_LOAD_MANAGED_POLICIES: "true" };
  const { child } = start(
    `${installPackage("moto=5.1.22")}/bin/python`,
    ["-m", "moto.server", "--host", "127.0.0.1", "--port", String(port)],
    { env },
  );
  const moto = `http://127.0.0.1:${port}`;
  await eventually(() => fetch(`${moto}/moto-api/`).catch(() => undefined));

  const entries = new Map<string, { accessEntry: object; policies: object[] }>();
  function accessEntries(method: string, [clusterName, principal, part]: string[], body: any): object | undefined {
    const times = { createdAt: 0, modifiedAt: 0, associatedAt: 0 };
    if (!principal)
      entries.set(body.principalArn, {
        accessEntry: { ...times, ...body, clusterName, username: "deployer" },
        policies: [],
      });
    const entry = entries.get(principal ?? body.principalArn);
    if (entry && part && method !== "GET") entry.policies = method === "POST" ? [{ ...times, ...body }] : [];
    if (!part && method === "DELETE") entries.delete(principal);
    return entry && { accessEntry: entry.accessEntry, associatedAccessPolicies: entry.policies };
  }

  const front = createServer(async (request, response) => {
    const { method = "", url = "" } = request;
    const body = await text(request);
    const [, clusters, name, resource, ...rest] = url.split("?")[0].split("/").map(decodeURIComponent);
    if (resource === "access-entries") {
      const answer = accessEntries(method, [name, ...rest], JSON.parse(body || "{}"));
      if (!answer) response.writeHead(404, { "x-amzn-errortype": "ResourceNotFoundException" });
      return response.end(JSON.stringify(answer ?? {}));
    }
    const headers = Object.entries(request.headers).filter(([name]) =>
      /^(authorization|content-type|x-amz)/.test(name),
    );
    const answer = await fetch(moto + url, { method, headers: headers as [string, string][], body: body || undefined });
    let content = await answer.text();
    const { cluster, nodegroup } = clusters === "clusters" && answer.ok ? JSON.parse(content) : ({} as any);
    // moto makes up an SSH key, for which Terraform would replace the nodes.
    if (nodegroup) content = JSON.stringify({ nodegroup: { ...nodegroup, remoteAccess: undefined } });
    if (cluster) {
      const { host, clusterCaCertificate } = plane();
      const accessConfig = { authenticationMode: "API" };
      const certificateAuthority = { data: btoa(clusterCaCertificate) };
      content = JSON.stringify({ cluster: { ...cluster, endpoint: host, certificateAuthority, accessConfig } });
    }
    const kept = [...answer.headers].filter(([name]) => /^(content-type|x-amzn)/.test(name));
    response.writeHead(answer.status, Object.fromEntries(kept)).end(content);
  });

  return {
    url: `http://127.0.0.1:${await listen(front)}`,
    /** Who presigned a request, if that identity has an access entry with a policy. */
    async administratorOf(presigned: URL) {
      // moto tells the service and the caller from this header only, and checks no signature.
      const authorization = `AWS4-HMAC-SHA256 Credential=${presigned.searchParams.get("X-Amz-Credential")}, Signature=0`;
      const answer = await fetch(`${moto}/?Action=GetCallerIdentity&Version=2011-06-15`, {
        headers: { authorization },
      });
      const caller = /<Arn>(.*?)</.exec(await answer.text())?.[1] ?? "";
      return entries.get(caller)?.policies.length ? caller : undefined;
    },
    close() {
      front.close();
      child.kill();
    },
  };
}
