import { createServer as createHttpServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { connect as connectTcp, createServer as createTcpServer, type Socket } from "node:net";
import { networkInterfaces } from "node:os";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { connect } from "../../src/client";
import { issueCertificate } from "../../src/connection/issue-certificate";
import { apiRoot } from "../../src/kube/discovery";
import { STABLE_TYPES } from "../../src/kube/stable-types";
import { useControlPlane } from "../support/cluster";
import { chart, chartBox } from "../support/helm";
import { configMap, mixed } from "../support/objects";
import { folder, sleep } from "../support/programs";
import { FaultProxy, listen, servingCertificate, status } from "../support/proxy";

const cluster = useControlPlane({ controllers: false });

async function applyThrough(connection: any, objects = [configMap("a")]) {
  const client = connect(connection);
  return client.apply({ name: "app", objects, wait: false }).finally(() => client.close());
}

/** Every tunnel ends at the control plane, whatever name it was asked for. */
function tunnel(socket: Socket, asked: string, log: string[]) {
  log.push(asked);
  const upstream = connectTcp(Number(new URL(cluster.plane.host).port), "127.0.0.1");
  socket
    .on("error", () => upstream.destroy())
    .pipe(upstream.on("error", () => socket.destroy()))
    .pipe(socket);
}

function proxyServer(scheme: string, log: string[]) {
  if (scheme === "socks5") {
    return createTcpServer((socket) =>
      socket.once("data", () => {
        socket.write(Buffer.from([5, 0]));
        socket.once("data", (request) => {
          socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
          tunnel(socket, `${request.subarray(5, -2)}:${request.readUInt16BE(request.length - 2)}`, log);
        });
      }),
    );
  }
  return (scheme === "https" ? createHttpsServer(servingCertificate(cluster.plane)) : createHttpServer()).on(
    "connect",
    (request, socket: Socket) => {
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      tunnel(socket, request.url!, log);
    },
  );
}

describe.concurrent("reaching the server", () => {
  test("upper case, spaces, no scheme, a path prefix and a trailing slash", async () => {
    const box = await cluster.proxied();
    box.proxy.intercept = (request) =>
      request.url.startsWith("/k8s/C-1/") ? void (request.url = request.url.slice(8)) : { status: 400 };
    await applyThrough({ ...box.connection, host: ` LOCALHOST:${box.proxy.port}/k8s/C-1/\n` });
    expect(await box.exist(configMap("a"))).toEqual([true]);
  });

  test.runIf(
    Object.values(networkInterfaces())
      .flat()
      .some((each) => each?.address === "::1"),
  )("IPv6, with tlsServerName", async () => {
    const box = await cluster.sandbox();
    const { port } = cluster.closeLater(await FaultProxy.start(box.plane, "::1"));
    await applyThrough({ ...box.connection, host: `[::1]:${port}`, tlsServerName: "localhost" });
    expect(await box.exist(configMap("a"))).toEqual([true]);
  });

  test.for(["h2", "http/1.1"] as const)("over %s, an answer that is cut short is asked for again", async (protocol) => {
    const box = await cluster.sandbox();
    const proxy = cluster.closeLater(await FaultProxy.start(box.plane, undefined, protocol));
    const cut = new Set<string>();
    proxy.intercept = ({ method }) => !cut.has(method) && Boolean(cut.add(method)) && "cut";
    await applyThrough({ ...box.connection, host: proxy.host }, mixed(20));
    expect(await box.exist(...mixed(20))).not.toContain(false);
    expect([...cut]).toContain("PATCH");
  });

  test("hundreds of requests to a distant server go at once, on a few connections", async () => {
    const box = await cluster.proxied();
    let [inFlight, most] = [0, 0];
    box.proxy.intercept = async () => {
      most = Math.max(most, ++inFlight);
      await sleep(300);
      inFlight--;
    };
    await applyThrough({ ...box.connection, host: box.proxy.host }, mixed(400));
    expect(most).toBeGreaterThan(100);
    expect(box.proxy.connections).toBeLessThan(5);
  });

  test("the kinds that need no discovery are as the server describes them", async () => {
    for (const { apiVersion, kind, plural, namespaced } of STABLE_TYPES.values()) {
      const { resources }: any = await cluster.plane.client.requester.json({
        method: "GET",
        path: apiRoot(apiVersion),
      });
      expect(resources).toContainEqual(expect.objectContaining({ kind, name: plural, namespaced }));
    }
  });

  test("a redirect is not followed", async () => {
    const box = await cluster.proxied();
    const other = cluster.closeLater(await FaultProxy.start(box.plane));
    box.proxy.intercept = ({ url }) => ({ status: 307, headers: { location: other.host + url } });
    await expect(applyThrough({ ...box.connection, host: box.proxy.host })).rejects.toThrow(
      "credentials never follow one",
    );
    expect(other.connections).toBe(0);
  });

  test("an unknown CA is refused unless insecure is set", async () => {
    const box = await cluster.sandbox();
    const { clusterCaCertificate, ...withoutCa } = box.connection;
    await expect(applyThrough(withoutCa)).rejects.toThrow("not signed by a CA that this system trusts");
    expect(await applyThrough({ ...withoutCa, insecure: true })).toHaveLength(1);
  });

  test("a 401 refreshes the credential once for all the requests that it stopped", async () => {
    const box = await cluster.proxied();
    const plugin = path.join(
      folder({
        plugin: `#!/bin/sh\necho >> "$0.runs"\necho "{\\"status\\": {\\"token\\": \\"run-$(grep -c '' "$0.runs")\\"}}"`,
      }),
      "plugin",
    );
    const tokens = new Set<string>();
    box.proxy.intercept = ({ headers }) => {
      tokens.add(headers.authorization!);
      if (headers.authorization === "Bearer run-1" && box.proxy.requests.length > 30)
        return status(401, "Unauthorized");
      headers.authorization = `Bearer ${box.plane.token}`;
    };
    await applyThrough({ ...box.connection, host: box.proxy.host, exec: { command: plugin } }, mixed(100));
    expect([...tokens]).toEqual(["Bearer run-1", "Bearer run-2"]);
  });

  test.for(["http", "https", "socks5"])(
    "a %s proxy carries the provider's requests, on reused and verified connections",
    async (scheme) => {
      const box = await cluster.sandbox();
      const log: string[] = [];
      const port = await listen(cluster.closeLater(proxyServer(scheme, log)));
      const { project } = box;
      Object.assign(project.connection, {
        host: "private.invalid:6443",
        tlsServerName: "localhost",
        proxyUrl: `${scheme}://127.0.0.1:${port}`,
      });
      project.env.NODE_EXTRA_CA_CERTS = path.join(folder({ ca: box.plane.clusterCaCertificate }), "ca");
      const helm = [
        {
          chart: chart([configMap("charted", { version: "{{ .Capabilities.KubeVersion.Major }}" })]),
          releaseName: "web",
        },
      ];
      await chartBox(box)
        .sets({ app: { objects: mixed(120), helm, wait: false } })
        .apply();
      expect((await box.get(configMap("charted"))).data).toEqual({ version: "1" });
      expect(new Set(log)).toEqual(new Set(["private.invalid:6443"]));
      expect(log.length).toBeLessThan(120);

      delete project.connection.tlsServerName;
      expect((await project.set(mixed(4)).planFails()).text).toContain("is for another host name");
      if (scheme === "https") return;
      Object.assign(project.connection, {
        tlsServerName: "localhost",
        clusterCaCertificate: issueCertificate({ commonName: "other" }).certificate,
      });
      expect((await project.set(mixed(4)).planFails()).text).toContain("is not signed by the CA");
    },
  );
});
