import { TerraformCount, TerraformIterator, TerraformVariable } from "cdktf";
import { describe, expect, test } from "vitest";
import { Manifests } from "../../src";
import { type Sandbox, useControlPlane } from "../support/cluster";
import { inHcl } from "../support/hcl";
import { configMap, deployment, inNamespace, namespace } from "../support/objects";
import { Project } from "../support/project";

const cluster = useControlPlane();
const [red, blue, green] = ["red", "blue", "green"].map((name) => configMap(name));

const forEachOf = (
  { project }: Sandbox,
  keys: string[],
  props: (key: string) => object = () => ({}),
  more: Record<string, object[]> = {},
) =>
  project.synth((stack, cluster) => {
    const forEach = TerraformIterator.fromList(keys);
    new Manifests(stack, "app", { cluster, forEach, objects: [configMap(forEach.key)], ...props(forEach.key) });
    for (const [id, objects] of Object.entries(more)) new Manifests(stack, id, { cluster, objects });
  });

describe.concurrent("forEach and count", () => {
  test.for(["JSON", "HCL"])("each instance is a set of its own (%s)", async (format) => {
    const box = await cluster.sandbox();
    const synth = (keys: string[]) => (format === "HCL" ? inHcl(() => forEachOf(box, keys)) : forEachOf(box, keys));
    await synth(["red", "blue"]).apply();
    const before = await box.uids(red, blue);
    expect(before).not.toContain(undefined);
    await box.project.expectEmptyPlan();
    await synth(["blue", "green"]).apply();
    expect(await box.uids(red, blue, green)).toEqual([undefined, before[1], expect.any(String)]);
    await box.project.expectEmptyPlan();
    await box.project.destroy();
    expect((await box.kubectl("get configmaps -o name")).stdout.trim()).toBe("configmap/kube-root-ca.crt");
  });

  test("count takes a reference, and going down deletes only the last instances", async () => {
    const box = await cluster.sandbox();
    box.project.synth((stack, cluster) => {
      const count = TerraformCount.of(new TerraformVariable(stack, "copies", { type: "number" }).numberValue);
      new Manifests(stack, "app", { cluster, count, objects: [configMap(`copy-${count.index}`)] });
    });
    const copies = [0, 1, 2].map((index) => configMap(`copy-${index}`));
    await box.project.apply("-var=copies=3");
    const [first] = await box.uids(...copies);
    await box.project.apply("-var=copies=1");
    expect(await box.uids(...copies)).toEqual([first, undefined, undefined]);
    await box.project.expectEmptyPlan("-var=copies=1");
  });

  test("instances that declare the same object are refused at plan", async () => {
    const box = await cluster.sandbox();
    const { text } = await forEachOf(box, ["red", "blue"], () => ({ objects: [green] })).planFails();
    expect(text).toMatch(/ConfigMap \S+green The set test.app--\w+ declares this object too/);
  });

  test("a set becomes instances with its UIDs, and another set still prunes objects of their kind", async () => {
    const box = await cluster.sandbox();
    const [kept, dropped] = [configMap("kept"), configMap("dropped")];
    await box.project.sets({ app: { objects: [red, blue] }, other: { objects: [kept, dropped] } }).apply();
    const before = await box.uids(red, blue);
    await forEachOf(box, ["red", "blue"], undefined, { other: [kept, dropped] }).apply();
    await forEachOf(box, ["red", "blue"], undefined, { other: [kept] }).apply();
    expect(await box.uids(red, blue, dropped, configMap("cdktf-manifests.test.app"))).toEqual([
      ...before,
      undefined,
      undefined,
    ]);
    await box.project.expectEmptyPlan();
  });

  test("instances share a Namespace, which goes with the last of them", async () => {
    const box = await cluster.sandbox();
    const shared = { namespace: `${box.namespace}-shared`, createNamespace: true };
    await forEachOf(box, ["red"], () => shared).apply();
    await forEachOf(box, ["red", "blue", "green"], () => shared).apply();
    await forEachOf(box, ["blue", "green"], () => shared).apply();
    expect(await box.exist(...[red, blue].map((each) => inNamespace(shared.namespace, each)))).toEqual([false, true]);
    await box.project.destroy();
    expect(await box.exist(namespace(shared.namespace))).toEqual([false]);
  });

  test("what a failed instance made is listed and pruned once its key has gone", async () => {
    const box = await cluster.sandbox();
    const props = (key: string) => ({ timeout: 4, objects: [deployment(key, { container: { image: `web:${key}` } })] });
    await forEachOf(box, ["red", "missing"], props).applyFails();
    const { steps, destroys } = await forEachOf(box, ["red"], (key) => ({ ...props(key), timeout: 60 })).savePlan();
    expect([destroys, steps]).toEqual([1, [`delete Deployment ${box.namespace}/missing`]]);
    await box.project.apply("saved");
    expect(await box.exist(deployment("red"), deployment("missing"))).toEqual([true, false]);
  });
});

describe.concurrent("the other meta-arguments", () => {
  test("moveTo gives a set a new address, with its UIDs", async () => {
    const box = await cluster.sandbox();
    await box.project.sets({ old: { objects: [red] } }).apply();
    const before = await box.uids(red);
    box.project.synth((stack, cluster) => {
      new Manifests(stack, "renamed", { cluster, objects: [red] }).addMoveTarget("here");
      new Manifests(stack, "old", { cluster, objects: [red] }).moveTo("here");
    });
    expect((await box.project.apply()).text).toContain("0 added, 1 changed, 0 destroyed");
    expect(await box.uids(red)).toEqual(before);
    await box.project.expectEmptyPlan();
  });

  test.for<[string, object, ((set: Manifests) => unknown)?]>([
    ["ignoreChanges cannot be honoured", { lifecycle: { ignoreChanges: ["objects"] } }],
    ["ignoreChanges cannot be honoured", {}, (set) => (set.lifecycle = { ignoreChanges: "all" })],
    ["ignoreChanges cannot be honoured", {}, (set) => set.addOverride("lifecycle.ignore_changes", ["values"])],
    ["the cluster option chooses the provider", { provider: {} }],
    ["forEach must be a TerraformIterator", { forEach: ["red"] }],
    ['Did you mean "preventDestroy"', { lifecycle: { prevent_destroy: true } }],
    ["exclude each other", { count: 2, forEach: TerraformIterator.fromList(["red"]) }],
  ])("synth refuses with: %s (%#)", ([message, props, edit]) => {
    const synth = () =>
      new Project({ host: "example.com", token: "a" }).synth((stack, cluster) => {
        const set = new Manifests(stack, "app", { cluster, objects: [red], ...props });
        edit?.(set);
      });
    expect(synth).toThrow(message);
  });
});
