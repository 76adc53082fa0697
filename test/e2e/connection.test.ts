import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { TerraformResource, TerraformVariable } from "cdktf";
import { describe, expect, test } from "vitest";
import { Manifests } from "../../src";
import { issueCertificate } from "../../src/connection/issue-certificate";
import { startControlPlane } from "../../src/testing";
import { Sandbox, useControlPlane } from "../support/cluster";
import { configMap, deployment, mixed, namespace } from "../support/objects";
import { decoyEnvironment } from "../support/decoy";
import { fails, folder, sleep } from "../support/programs";
import { FaultProxy, status } from "../support/proxy";

const cluster = useControlPlane();
const settings = configMap("settings");
const base64 = (text: string) => Buffer.from(text).toString("base64");

/** A plugin that logs each run, and prints what `script` makes of the number of runs. */
function plugin(script: string) {
  const home = folder({ runs: "" });
  const source = `const fs = require("fs"); fs.appendFileSync("${home}/runs", process.env.KUBERNETES_EXEC_INFO + "\\n");
    console.log(JSON.stringify({ kind: "ExecCredential", status: ${script} }));`;
  return {
    exec: { command: "node", args: ["-e", source] },
    runs: () => readFileSync(`${home}/runs`, "utf8").split("\n").filter(Boolean),
  };
}

describe.concurrent("through Terraform", () => {
  test("host, CA and exec are enough, and v1alpha1 is asked for as v1beta1", async () => {
    const box = await cluster.sandbox();
    const { exec, runs } = plugin(JSON.stringify({ token: box.plane.token }));
    box.project.connection.exec = { ...exec, apiVersion: "client.authentication.k8s.io/v1alpha1" };
    await box.project.set([settings]).apply();
    expect((await box.get(settings)).data).toEqual({ key: "value" });
    expect(JSON.parse(runs()[0])).toEqual({
      apiVersion: "client.authentication.k8s.io/v1beta1",
      kind: "ExecCredential",
      spec: { interactive: false },
    });
    const { annotations } = JSON.parse(readFileSync(path.join(box.project.root, "manifest.json"), "utf8")).stacks.test;
    expect(annotations.map(({ message }: any) => message)).toEqual([expect.stringContaining("v1alpha1 was removed")]);
  });

  test("no kubeconfig or variable sends a request elsewhere, changes the identity or turns TLS checks off", async () => {
    const { project, proxy, plane } = await cluster.proxied();
    const decoy = cluster.closeLater(await FaultProxy.start(plane));
    Object.assign(project.env, decoyEnvironment(decoy.host));
    await project.set([settings]).apply();
    expect(decoy.connections).toBe(0);
    expect(new Set(proxy.requests.map(({ headers }) => headers.authorization))).toEqual(
      new Set([`Bearer ${plane.token}`]),
    );

    project.connection.clusterCaCertificate = issueCertificate({ commonName: "another" }).certificate;
    expect((await project.set([settings]).planFails()).text).toContain(
      "is not signed by the CA in clusterCaCertificate",
    );
  });

  test("a reference may hold the CA in either form, and a bad one gets its message from the provider", async () => {
    const { project, plane } = await cluster.sandbox();
    project.synth(
      (stack, cluster) => new Manifests(stack, "app", { cluster, objects: [settings] }),
      (stack) => ({ clusterCaCertificate: new TerraformVariable(stack, "ca", {}).stringValue }),
    );
    await project.apply(`-var=ca=${plane.clusterCaCertificate}`);
    await project.expectEmptyPlan(`-var=ca=${base64(plane.clusterCaCertificate)}`);
    expect((await project.planFails(`-var=ca=${base64(base64(plane.clusterCaCertificate))}`)).text).toContain(
      "base64-encoded twice",
    );
  });

  test("a cluster made in the same apply is filled, and so is the one that replaces it", async () => {
    const first = await cluster.sandbox();
    const second = new Sandbox(await startControlPlane({ controllers: false }), first.namespace);
    cluster.closeLater({ close: () => second.plane.stop() });
    await second.create(namespace(first.namespace));
    const { project } = first;
    const synth = ({ plane }: Sandbox) =>
      project.synth(
        (stack, cluster) =>
          new Manifests(stack, "app", { cluster, objects: [settings] }).status({ kind: "ConfigMap" }, ".metadata.uid"),
        (stack) => {
          const eks = new TerraformResource(stack, "eks", { terraformResourceType: "terraform_data" });
          eks.addOverride("input", {
            host: plane.host,
            ca: base64(plane.clusterCaCertificate),
            file: plane.exec.args![0],
          });
          eks.addOverride("triggers_replace", plane.host);
          const output = (name: string) => eks.getStringAttribute(`output.${name}`);
          return {
            host: output("host"),
            clusterCaCertificate: output("ca"),
            exec: { command: "cat", args: [output("file")] },
          };
        },
      );
    await synth(first).plan("-out=saved");
    await project.apply("saved");
    expect(await first.exist(settings)).toEqual([true]);
    await project.expectEmptyPlan();

    await synth(second).apply();
    const [uid] = await second.uids(settings);
    expect(project.attributesOf("manifests_status").value).toBe(uid);
    await project.expectEmptyPlan();
    await project.destroy();
    expect(await second.exist(settings)).toEqual([false]);
  });

  test("a failing plugin's message reaches the user, without its stdout", async () => {
    const { project } = await cluster.sandbox();
    project.connection.exec = {
      command: path.join(folder({ login: "#!/bin/sh\necho hunter2\necho session expired >&2\nexit 3" }), "login"),
    };
    const { text } = await project.set([settings]).planFails();
    expect(text).toMatch(/login` exited with code 3.*session expired/);
    expect(text).not.toContain("hunter2");
  });

  test.for([true, false])(
    "tokens that last 2 s carry a long apply and a saved plan (expiry stated: %s)",
    async (isStated) => {
      const { project, proxy, plane } = await cluster.proxied();
      const { exec, runs } = plugin(
        `{ token: "brief-" + Date.now(), ${isStated ? "expirationTimestamp: new Date(Date.now() + 2000)" : ""} }`,
      );
      proxy.intercept = async ({ headers, isWrite }) => {
        if (Date.now() - Number(headers.authorization!.split("-")[1]) > 2000) return status(401, "Unauthorized");
        headers.authorization = `Bearer ${plane.token}`;
        if (isWrite) await sleep(600);
      };
      project.connection.exec = exec;
      await project.set(mixed(120), { wait: false }).plan("-out=saved");
      await sleep(2100);
      const [before, startedAt] = [runs().length, Date.now()];
      await project.apply("saved");
      expect(runs().length - before).toBeGreaterThan(1);
      expect(runs().length - before).toBeLessThanOrEqual((Date.now() - startedAt) / 1000 + 2);
      expect(project.stateText).not.toContain("brief-");
    },
  );

  test("a plugin may return a client certificate", async () => {
    const box = await cluster.sandbox();
    const { clientCertificate, clientKey } = await box.user("writer", [
      { apiGroups: ["*"], resources: ["*"], verbs: ["*"] },
    ]);
    box.project.connection.exec = plugin(
      JSON.stringify({ clientCertificateData: clientCertificate, clientKeyData: clientKey }),
    ).exec;
    await box.project.set([settings]).apply();
    expect(await box.exist(settings)).toEqual([true]);
  });

  test("a first apply outlasts a denial that the API server remembers twice over", async () => {
    const box = await cluster.proxied();
    const forbidden = status(403, 'forbidden: User "new" cannot get resource "configmaps" in API group ""');
    box.proxy.intercept = () => status(401, "Unauthorized");
    await box.project.set([configMap("a")]).plan("-out=saved");
    let firstAt: number | undefined;
    box.proxy.intercept = () => Date.now() - (firstAt ??= Date.now()) < 62_000 && forbidden;
    await box.project.apply("saved");
    expect(await box.exist(configMap("a"))).toEqual([true]);
  });

  test("a first apply outlasts refused connections, 401 and 403", async () => {
    const box = await cluster.proxied();
    box.proxy.close();
    expect((await box.project.set([settings]).plan("-out=saved")).text).toContain(
      "could not be checked against the cluster yet",
    );
    const applying = box.project.apply("saved");
    await sleep(3000);
    const openedAt = Date.now();
    const forbidden = status(403, 'forbidden: User "new" cannot get resource "configmaps" in API group ""');
    box.proxy.intercept = () =>
      Date.now() - openedAt < 2500 ? status(401, "Unauthorized") : Date.now() - openedAt < 5000 && forbidden;
    await box.proxy.open();
    await applying;
    expect(await box.exist(settings)).toEqual([true]);
  });

  test("the retries are bounded, and a wrong host name gets none", async () => {
    const { project, proxy } = await cluster.proxied();
    proxy.intercept = () => status(401, "Unauthorized");
    expect((await project.set([settings], { timeout: 2 }).applyFails()).text).toContain(
      "did not accept the credential (401)",
    );

    project.connection.tlsServerName = "another.example.com";
    const connections = proxy.connections;
    expect((await project.set([settings]).applyFails()).text).toContain("is for another host name");
    expect(proxy.connections - connections).toBeLessThan(5);
  });

  test("an unreachable cluster, a 403 or a stranger's 404 at refresh is an error that keeps the state", async () => {
    const { project, proxy } = await cluster.proxied();
    await project.set([settings, deployment("web")]).apply();
    const { resources } = project.state;

    proxy.intercept = ({ url }) =>
      url.includes("/namespaces/") &&
      status(403, 'forbidden: User "me" cannot get resource "deployments" in API group "apps" in the namespace "shop"');
    expect((await project.applyFails()).text).toMatch(
      /me may not get deployments.apps in the namespace shop.*terraform state rm manifests_set.app/,
    );
    proxy.intercept = () => ({ status: 404, body: "<html><body>Not Found</body></html>" });
    expect((await project.applyFails()).text).toContain("it is not a Kubernetes API server");
    proxy.close();
    expect((await project.applyFails()).text).toMatch(/Cannot reach.*terraform state rm manifests_set.app/);
    await fails(project.terraform("destroy"));
    expect(project.state.resources).toEqual(resources);
  });

  test("rights in one namespace apply; get and list plan; a reader's saved plan is applied by a writer", async () => {
    const box = await cluster.sandbox();
    const writer = await box.user("writer", [
      {
        apiGroups: ["", "apps", "coordination.k8s.io"],
        resources: ["configmaps", "deployments", "leases"],
        verbs: ["get", "list", "watch", "create", "patch", "delete"],
      },
    ]);
    const reader = await box.user("reader", [
      { apiGroups: ["apps"], resources: ["deployments"], verbs: ["get", "list"] },
    ]);
    const file = path.join(folder(), "credential.json");
    const become = ({ clientCertificate, clientKey }: any) =>
      writeFileSync(
        file,
        JSON.stringify({ status: { clientCertificateData: clientCertificate, clientKeyData: clientKey } }),
      );
    const { project } = box;
    project.connection.exec = { command: "cat", args: [file] };

    become(writer);
    await project.set([deployment("web"), deployment("old")]).apply();
    become(reader);
    await project.expectEmptyPlan();
    const { text } = await project.set([deployment("web", { replicas: 2 })]).plan("-out=saved");
    expect(text).toContain(`- Deployment ${box.namespace}/old`);
    become(writer);
    await project.apply("saved");
    expect((await box.get(deployment("web"))).spec.replicas).toBe(2);

    // What the reader could not check is checked before the writer's first write.
    become(reader);
    await project
      .set([deployment("web", { replicas: 3 }), deployment("bad", { strategy: { type: "Sideways" } })])
      .plan("-out=saved");
    become(writer);
    expect((await project.applyFails("saved")).text).toContain("spec.strategy");
    expect((await box.get(deployment("web"))).spec.replicas).toBe(2);
    await project.destroy("-refresh=false");
    expect(await box.exist(deployment("web"))).toEqual([false]);
  });

  test("a missing right is named with its verb, resource and namespace, before any write", async () => {
    const box = await cluster.sandbox();
    const all = { apiGroups: ["", "coordination.k8s.io"], resources: ["configmaps", "leases"], verbs: ["*"] };
    box.project.connection = await box.user("partial", [
      all,
      { apiGroups: ["apps"], resources: ["deployments"], verbs: ["get"] },
    ]);
    const { text } = await box.project.set([settings, deployment("web")], { timeout: 1 }).applyFails();
    expect(text).toContain(`may not patch deployments.apps in the namespace ${box.namespace}`);
    expect(await box.exist(settings)).toEqual([false]);
  });
});
