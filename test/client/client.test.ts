import { writeFileSync } from "node:fs";
import path from "node:path";
import { AuthenticationV1Api, type KubeConfig } from "@kubernetes/client-node";
import { describe, expect, test } from "vitest";
import { connect, ManifestsError, type ProgressEvent } from "../../src/client";
import { useControlPlane } from "../support/cluster";
import { configMap, deployment, secret } from "../support/objects";
import { eventually, folder, sleep } from "../support/programs";

const cluster = useControlPlane();

async function connected() {
  const box = await cluster.sandbox();
  return { box, client: cluster.closeLater(connect(box.connection)) };
}

describe.concurrent("the typed API", () => {
  test("diffs, applies, prunes and deletes, with progress", async () => {
    const { box, client } = await connected();
    const events: ProgressEvent[] = [];
    await client.apply(
      { name: "app", objects: [deployment("web"), configMap("old"), secret("login", { password: "first" })] },
      { onProgress: (event) => events.push(event) },
    );
    expect([...new Set(events.map(({ type }) => type))]).toEqual(["created", "waiting", "ready"]);

    const set = { name: "app", objects: [deployment("web", { replicas: 2 }), secret("login", { password: "second" })] };
    expect(await client.diff(set)).toMatchObject([
      {
        action: "update",
        before: { data: { password: "(sensitive)" } },
        after: { data: { password: "(sensitive, changed)" } },
      },
      { action: "update", before: { spec: { replicas: 1 } }, after: { spec: { replicas: 2 } } },
      { action: "delete", object: { name: "old" } },
    ]);
    expect(await client.apply(set)).toHaveLength(3);
    expect([await client.diff(set), await client.apply(set)]).toEqual([[], []]);
    expect(await client.delete({ name: "app" })).toHaveLength(2);
    expect([await box.exist(deployment("web"), configMap("old")), await client.status()]).toEqual([[false, false], []]);
  });

  test("of two calls that wait for one login, aborting one leaves the other to finish", async () => {
    const box = await cluster.sandbox();
    const exec = { command: "sh", args: ["-c", 'sleep 1; cat "$0"', box.plane.exec.args![0]] };
    const client = cluster.closeLater(connect({ ...box.connection, exec }));
    const set = { name: "app", objects: [configMap("a")] };
    expect(
      await Promise.allSettled([client.diff(set, { signal: AbortSignal.timeout(200) }), client.diff(set)]),
    ).toMatchObject([{ reason: { name: "TimeoutError" } }, { value: [{ action: "create" }] }]);
  });

  test("kubeConfig() logs the official client in as the same identity, and follows a plugin's renewals", async () => {
    const box = await cluster.sandbox();
    const { clientCertificate, clientKey, ...connection } = await box.user("nobody", []);
    const credential = path.join(folder(), "credential");
    const hand = (status: object) => writeFileSync(credential, JSON.stringify({ status }));
    const whoIs = async (config: KubeConfig) =>
      (await config.makeApiClient(AuthenticationV1Api).createSelfSubjectReview({ body: {} })).status?.userInfo
        ?.username;
    expect(await whoIs(connect({ ...connection, clientCertificate, clientKey }).kubeConfig())).toBe(
      `${box.namespace}-nobody`,
    );

    const config = connect({ ...connection, exec: { command: "cat", args: [credential] } }).kubeConfig();
    hand({ token: box.plane.token, expirationTimestamp: new Date(Date.now() + 3000) });
    expect([await whoIs(config), config.getContextObject(config.currentContext)?.namespace]).toEqual([
      "admin",
      box.namespace,
    ]);
    hand({ clientCertificateData: clientCertificate, clientKeyData: clientKey });
    await eventually(async () => (await whoIs(config)) === `${box.namespace}-nobody`, 20);
  });

  test("an AbortSignal stops a run with its reason, and releases the lease", async () => {
    const { client } = await connected();
    const controller = new AbortController();
    const onProgress = ({ type }: ProgressEvent) => type === "waiting" && controller.abort(new Error("enough"));
    await expect(
      client.apply(
        { name: "app", objects: [deployment("web", { container: { image: "web:missing" } })] },
        { signal: controller.signal, onProgress },
      ),
    ).rejects.toThrow("enough");
    expect(await client.status()).toMatchObject([
      { state: "applying", writer: undefined, members: [{ state: "waiting" }] },
    ]);
  });

  test("aborting one call does not fail another that is under way", async () => {
    const box = await cluster.proxied();
    const client = cluster.closeLater(connect(box.project.connection));
    // Common kinds need no discovery.
    const endpoints = (name: string) => ({ apiVersion: "v1", kind: "Endpoints", metadata: { name } });
    for (const name of ["one", "two"]) await client.apply({ name, objects: [endpoints(name)] });
    const controller = new AbortController();
    let discovering: Promise<void> | undefined;
    // The second call needs the kinds while the first one's question about them is still open.
    box.proxy.intercept = async ({ url }) => {
      if (url.includes("cdktf-manifests.two")) await eventually(() => discovering !== undefined);
      if (url === "/api/v1") await (discovering ??= sleep(1000).then(() => controller.abort(new Error("enough"))));
    };
    const outcomes = await Promise.allSettled([
      client.delete({ name: "one" }, { signal: controller.signal }),
      client.delete({ name: "two" }),
    ]);
    expect(outcomes).toMatchObject([{ reason: { message: "enough" } }, { value: [{ action: "delete" }] }]);
  });

  test("one set cannot take another's object, and confirm can say no", async () => {
    const { box, client } = await connected();
    await client.apply({ name: "one", objects: [configMap("a")] });
    await expect(client.apply({ name: "two", objects: [configMap("a")], adopt: true })).rejects.toThrow(
      "belongs to the set",
    );
    await expect(client.delete({ name: "one" }, { confirm: () => false })).rejects.toThrow("not confirmed");
    expect(await box.exist(configMap("a"))).toEqual([true]);
  });

  test("bad options are refused with every problem", async () => {
    expect(() => connect({} as any)).toThrow(ManifestsError);
    const { client } = await connected();
    await expect(client.apply({ name: "Not A Name", file: [] } as any)).rejects.toMatchObject({
      problems: [expect.anything(), expect.anything()],
    });
  });
});
