import path from "node:path";
import { CoreV1Api } from "@kubernetes/client-node";
import { App, Fn, LocalBackend, TerraformOutput, TerraformStack, TerraformVariable } from "cdktf";
import { describe, expect, test } from "vitest";
import { Cluster, Manifests } from "../../src";
import { useControlPlane } from "../support/cluster";
import { configMap, decoded, secret, widget, widgetDefinition } from "../support/objects";
import { eventually, folder } from "../support/programs";

const cluster = useControlPlane({ controllers: false });
const core = (kind: string, name: string) => ({ apiVersion: "v1", kind, name });

describe.concurrent("cluster.read", () => {
  test("waits for a kind, an object and a value that others make, and later follows the value", async () => {
    const box = await cluster.proxied();
    const [group, { project }] = ["read", box];
    project.synth((stack, cluster) => {
      const name = new TerraformVariable(stack, "name", { default: "late" }).stringValue;
      const size = cluster.read({ apiVersion: `${group}.example.com/v1`, kind: "Widget", name }, ".spec.size");
      const uid = cluster.read(core("Namespace", "kube-system"), ".metadata.uid");
      new Manifests(stack, "app", { cluster, objects: [configMap("copy", { size, uid })] });
    });
    const applied = project.apply();
    const asked = (part: string) => eventually(() => box.proxy.requests.some(({ url }) => url.includes(part)));
    await asked(`/apis/${group}.example.com/v1`);
    await box.define(widgetDefinition(group));
    await asked("/widgets/late");
    await box.create(widget(group, "late", {}));
    await box.edit(widget(group, "late"), { spec: { size: 7 } });
    await applied;
    const { uid } = (await box.plane.get(core("Namespace", "kube-system")))!.metadata as any;
    expect((await box.get(configMap("copy"))).data).toEqual({ size: "7", uid });
    await project.expectEmptyPlan();

    await box.edit(widget(group, "late"), { spec: { size: 8 } });
    await project.apply();
    expect((await box.get(configMap("copy"))).data.size).toBe("8");
    await project.destroy();
    expect(await box.exist(widget(group, "late"), configMap("copy"))).toEqual([true, false]);
  });

  test("a Secret's value arrives, with only the right to get it, and shows in no output", async () => {
    const box = await cluster.sandbox();
    await box.create(secret("made", { password: "hunter2-hunter2" }));
    const reader = await box.user("reader", [{ apiGroups: [""], resources: ["secrets"], verbs: ["get"] }]);
    const project = box.project.synth((stack, cluster) => {
      const value = new Cluster(stack, "reader", reader).read(core("Secret", "made"), ".data.password", {
        sensitive: true,
      });
      const password = Fn.base64decode(value);
      new Manifests(stack, "app", { cluster, objects: [secret("copy", { password }), configMap("leak", { value })] });
    });
    const texts = [(await project.apply()).text];
    await box.edit(secret("made", {}), { stringData: { password: "hunter2-rotated" } });
    texts.push((await project.apply()).text, (await project.terraform("show")).text);
    expect(decoded((await box.get(secret("copy", {}))).data.password)).toBe("hunter2-rotated");
    expect(texts.join()).not.toMatch(new RegExp(`hunter2|${btoa("hunter")}`));
  });

  test("comes after the set that declares its object, so that one resource at a time is enough", async () => {
    const { project } = await cluster.sandbox();
    project.synth((stack, cluster) => {
      new TerraformOutput(stack, "key", { value: cluster.read(core("ConfigMap", "a"), ".data.key", { timeout: 5 }) });
      new Manifests(stack, "app", { cluster, objects: [configMap("a")] });
    });
    expect((await project.apply("-parallelism=1")).text).toContain('key = "value"');
    expect(Object.values(JSON.parse(project.configuration).resource.manifests_status)).toMatchObject([
      { depends_on: ["manifests_set.app"] },
    ]);
  });

  test("says whether the kind, the object or the value never came", async () => {
    const { project, namespace } = await cluster.sandbox();
    project.synth((_stack, cluster) => {
      cluster.read({ apiVersion: "absent.example.com/v1", kind: "Thing", name: "a" }, ".spec", { timeout: 1 });
      cluster.read(core("ConfigMap", "absent"), ".data", { timeout: 1 });
      cluster.read(core("Namespace", "default"), ".spec.absent", { timeout: 1 });
    });
    const { text } = await project.applyFails();
    expect(text).toContain("did not serve this kind in absent.example.com/v1");
    expect(text).toContain(`ConfigMap ${namespace}/absent It did not exist after 1 seconds`);
    expect(text).toContain("Namespace default .spec.absent had no value");
  });

  test.for<[string, any[], object?]>([
    ["Give { sensitive: true }", [core("Secret", "a"), ".data.password"]],
    ["Give { sensitive: true }", [core("Secret", "a"), ".metadata"]],
    ["object.name is empty", [core("Service", ""), ".spec"]],
    ["object.apiVersion is missing", [{ kind: "Service", name: "a" }, ".spec"]],
    ["object.kind must be a literal", [core("../secrets", "a"), ".spec"]],
    ["path is not a path", [core("Service", "a"), ".spec[x"]],
    ['Did you mean "sensitive"', [core("Service", "a"), ".spec", { sensitiv: true }]],
    ["options.dependsOn[0] must be", [core("Service", "a"), ".spec", { dependsOn: ["set"] }]],
    ["options must be", [core("Service", "a"), ".spec", null]],
    ["path is", []],
    ["needs the default engine", [core("Service", "a"), ".spec"], { engine: "kubernetes_manifest" }],
  ])("refuses at synth: %s", ([message, args, more]) => {
    const app = new App({ outdir: folder() });
    const made = new Cluster(new TerraformStack(app, "prod"), "cluster", { ...cluster.plane.connection, ...more });
    (made.read as any)(...args);
    expect(() => app.synth()).toThrow(message);
  });

  test("lives in the stack of a set that it waits for, if that stack borrows the cluster", async () => {
    const box = await cluster.sandbox();
    const { project } = box;
    const app = new App({ outdir: project.root });
    const [base, stack] = ["base", "test"].map((id) => new TerraformStack(app, id));
    new LocalBackend(stack, { path: path.join(project.root, "test.tfstate") });
    const shared = new Cluster(base, "cluster", box.connection);
    const set = new Manifests(stack, "app", { cluster: shared, objects: [configMap("a")] });
    new TerraformOutput(stack, "key", {
      value: shared.read(core("ConfigMap", "a"), ".data.key", { dependsOn: [set] }),
    });
    app.synth();
    expect(base.dependencies).toEqual([]);
    expect((await project.apply()).text).toContain('key = "value"');
  });
});

test("the control plane's kubeConfig() serves the official JavaScript client", async () => {
  const { items } = await cluster.plane.kubeConfig().makeApiClient(CoreV1Api).listNamespace();
  expect(items.map(({ metadata }) => metadata?.name)).toContain("kube-system");
});
