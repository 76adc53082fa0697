import { App, LocalBackend, TerraformOutput, TerraformResource, TerraformStack, TerraformVariable } from "cdktf";
import path from "node:path";
import { describe, expect, test, vi } from "vitest";
import { Cluster, Manifests } from "../../src";
import { startControlPlane } from "../../src/testing";
import { pathWith } from "../support/helm";
import { Sandbox, useControlPlane } from "../support/cluster";
import { configMap, deployment, namespace, secret, service, withMetadata } from "../support/objects";
import { eventually, folder, sleep } from "../support/programs";
import { Workspace } from "../support/project";

const cluster = useControlPlane();

function data(stack: TerraformStack, id: string, input?: unknown) {
  const resource = new TerraformResource(stack, id, { terraformResourceType: "terraform_data" });
  resource.addOverride("input", input);
  return resource;
}

describe.concurrent("a platform", () => {
  test("patches write only their fields, show drift, and keep the values when removed", async () => {
    const box = await cluster.sandbox();
    const [auth, dns] = [configMap("aws-auth", { mapRoles: "nodes" }), deployment("coredns")];
    const storage = { apiVersion: "storage.k8s.io/v1", kind: "StorageClass", metadata: { name: "gp2" } };
    await box.create(auth, { ...storage, provisioner: "example.com/ebs" });
    const resources = { limits: { memory: "256Mi" } };
    const patches = [
      configMap("aws-auth", { mapUsers: "admins", extra: "1" }),
      { ...dns, spec: { template: { spec: { containers: [{ name: "main", resources }] } } } },
      withMetadata(storage, { annotations: { "is-default-class": "false" } }),
    ];
    const applying = box.project.sets({ app: { patches } }).apply();
    await eventually(async () => (await box.get(auth)).data.mapUsers);
    expect(await box.exist(dns)).toEqual([false]);
    await box.create(dns);
    await applying;
    expect((await box.get(dns)).spec.template.spec.containers).toMatchObject([
      { image: "example.com/web:1", resources },
    ]);
    await box.project.expectEmptyPlan();

    await box.edit(auth, { data: { mapUsers: "intruders", mapRoles: "more nodes" } });
    const { text } = await box.project.apply();
    expect(text).toContain('~ mapUsers = "intruders" -> "admins"');
    expect(text).not.toContain("mapRoles");

    await box.project.sets({ app: { patches: [configMap("aws-auth", { mapUsers: "others" })] } }).apply();
    await box.project.expectEmptyPlan();
    await box.project.destroy();
    const live = await Promise.all([auth, dns, storage].map((each) => box.get(each)));
    expect(live).toMatchObject([
      { data: { mapRoles: "more nodes", mapUsers: "others", extra: "1" } },
      { spec: { template: { spec: { containers: [{ resources }] } } } },
      { metadata: { annotations: { "is-default-class": "false" } } },
    ]);
    expect(JSON.stringify(live)).not.toContain("cdktf-manifests");
  });

  test("a patch never creates its object", async () => {
    const box = await cluster.sandbox();
    expect(
      (await box.project.sets({ app: { patches: [configMap("absent")], timeout: 1 } }).applyFails()).text,
    ).toContain("did not appear");
    expect(await box.exist(configMap("absent"))).toEqual([false]);
  });

  test("status() waits for a late address, and an unrelated edit leaves its user alone", async () => {
    const box = await cluster.sandbox();
    const balancer = service("public", { type: "LoadBalancer" });
    const synth = (objects: object[]) =>
      box.project.synth((stack, cluster) => {
        const app = new Manifests(stack, "app", { cluster, objects: [balancer, ...objects], wait: false });
        new TerraformOutput(stack, "record", {
          value: data(
            stack,
            "dns",
            app.status({ kind: "Service", name: "public" }, "{.status.loadBalancer.ingress[0].hostname}"),
          ).getStringAttribute("output"),
        });
      });
    const assign = (hostname: string) =>
      box.edit(balancer, { status: { loadBalancer: { ingress: [{ hostname }] } } }, "status");
    const applying = synth([]).apply();
    await eventually(() => box.get(balancer));
    await sleep(1000);
    await assign("first.example.com");
    expect((await applying).text).toContain('record = "first.example.com"');
    expect((await synth([configMap("unrelated")]).apply()).text).toContain("0 added, 1 changed, 0 destroyed");
    await assign("second.example.com");
    expect((await box.project.apply()).text).toContain('record = "second.example.com"');
  });

  test("with restartOnChange, the users of what changed roll, and no others", async () => {
    const box = await cluster.sandbox();
    const workloads = [
      deployment("config-user", {
        pod: { volumes: [{ name: "v", projected: { sources: [{ configMap: { name: "settings" } }] } }] },
      }),
      deployment("secret-user", {
        container: { env: [{ name: "P", valueFrom: { secretKeyRef: { name: "login", key: "password" } } }] },
      }),
      deployment("bystander"),
    ];
    box.project.synth((stack, cluster) => {
      const [level, password] = ["level", "password"].map((name) => new TerraformVariable(stack, name, {}).stringValue);
      new Manifests(stack, "app", {
        cluster,
        restartOnChange: true,
        objects: [...workloads, configMap("settings", { level }), secret("login", { password })],
      });
    });
    const templates = () =>
      Promise.all(workloads.map(async (each) => JSON.stringify((await box.get(each)).spec.template)));
    const rolledBy = async (level: string, password: string) => {
      const before = await templates();
      await box.project.apply(`-var=level=${level}`, `-var=password=${password}`);
      return (await templates()).map((template, index) => template !== before[index]);
    };
    await box.project.apply("-var=level=info", "-var=password=one");
    const original = await templates();
    expect(await rolledBy("debug", "one")).toEqual([true, false, false]);
    expect(await rolledBy("debug", "two")).toEqual([false, true, false]);
    await box.project.expectEmptyPlan("-var=level=debug", "-var=password=two");

    // The same password gives another stamp under another Secret, so a stamp alone confirms no guess.
    await box.kubectl("delete secret login");
    await rolledBy("info", "one");
    expect((await templates()).map((template, index) => template === original[index])).toEqual([true, false, true]);
  });

  test("a chart's checksum follows a reference, for that workload alone", async () => {
    const box = await cluster.sandbox();
    const [web, bystander] = ["web", "bystander"].map((name) =>
      deployment(name, { container: { envFrom: [{ configMapRef: { name: "settings" } }] } }),
    );
    web.spec.template.metadata.annotations = { "checksum/config": "{{ .Values.level | sha256sum }}" };
    const chart = folder({
      "Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
      "templates/all.yaml": [web, bystander, configMap("settings", { level: "{{ .Values.level }}" })]
        .map((object) => JSON.stringify(object))
        .join("\n---\n"),
    });
    const synth = (connection = {}) =>
      box.project.synth(
        (stack, cluster) => {
          const values = { level: new TerraformVariable(stack, "level", {}).stringValue };
          new Manifests(stack, "app", { cluster, helm: [{ chart, releaseName: "web", values }] });
        },
        () => connection,
      );
    vi.stubEnv("PATH", (box.project.env.PATH = pathWith()));
    expect(() => synth({ engine: "kubernetes_manifest" })).toThrow("cannot honour helm");
    synth();
    vi.unstubAllEnvs();
    await box.project.apply("-var=level=info");
    await box.project.apply("-var=level=debug");
    const generations = await Promise.all(
      [web, bystander].map(async (each) => (await box.get(each)).metadata.generation),
    );
    expect(generations).toEqual([2, 1]);
    await box.project.expectEmptyPlan("-var=level=debug");
  });

  test("one stack fills two clusters, in order with other resources", async () => {
    const first = await cluster.sandbox();
    const second = new Sandbox(await startControlPlane({ controllers: false }), first.namespace);
    cluster.closeLater({ close: () => second.plane.stop() });
    await second.create(namespace(first.namespace));
    const { stdout } = await first.project
      .synth((stack, cluster) => {
        const one = new Manifests(stack, "one", { cluster, objects: [configMap("where", { is: "first" })] });
        const between = new TerraformResource(stack, "between", {
          terraformResourceType: "terraform_data",
          dependsOn: [one],
        });
        const other = new Cluster(stack, "other", { ...second.connection, dependsOn: [between] });
        const two = new Manifests(stack, "two", { cluster: other, objects: [configMap("where", { is: "second" })] });
        one.node.addDependency(data(stack, "before"));
        data(stack, "after").node.addDependency(two);
      })
      .apply();
    expect([...stdout.matchAll(/\.(before|one|between|two|after): Creat/g)].map(([, name]) => name).join()).toBe(
      "before,before,one,one,between,between,two,two,after,after",
    );
    expect([(await first.get(configMap("where"))).data.is, (await second.get(configMap("where"))).data.is]).toEqual([
      "first",
      "second",
    ]);
  });

  test("a cluster, a value and a status come from another stack", async () => {
    const box = await cluster.sandbox();
    const workspace = new Workspace();
    const app = new App({ outdir: workspace.root });
    const [base, shop] = ["base", "shop"].map((name) => new TerraformStack(app, name));
    for (const stack of [base, shop])
      new LocalBackend(stack, { path: path.join(workspace.root, `${stack.node.id}.tfstate`) });
    const shared = new Cluster(base, "cluster", {
      ...box.connection,
      host: data(base, "eks", box.plane.host).getStringAttribute("output"),
    });
    const first = new Manifests(base, "first", { cluster: shared, objects: [configMap("first")] });
    new Manifests(shop, "second", {
      cluster: shared,
      dependsOn: [first],
      objects: [configMap("second", { uid: first.status({ kind: "ConfigMap" }, ".metadata.uid") })],
    });
    app.synth();
    expect(shop.dependencies).toEqual([base]);
    for (const name of ["base", "shop"]) {
      workspace.directory = path.join(workspace.root, "stacks", name);
      await workspace.init();
      await workspace.apply();
    }
    expect([(await box.get(configMap("second"))).data.uid]).toEqual(await box.uids(configMap("first")));
    await workspace.expectEmptyPlan();
  });

  test("a removed set is deleted through the Cluster that stays", async () => {
    const box = await cluster.sandbox();
    await box.project.set([configMap("a")]).apply();
    await box.project.sets({}).apply();
    expect(await box.exist(configMap("a"))).toEqual([false]);
  });
});
