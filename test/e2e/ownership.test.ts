import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { TerraformVariable } from "cdktf";
import { describe, expect, test } from "vitest";
import { Manifests } from "../../src";
import { useControlPlane } from "../support/cluster";
import { configMap, deployment, mixed, namespace } from "../support/objects";
import { fails, succeeds } from "../support/programs";
import { status } from "../support/proxy";
import { killProviders } from "../support/kill";

const cluster = useControlPlane();
const [a, b, c] = ["a", "b", "c"].map((name) => configMap(name));
const inventory = (set: string) => configMap(`cdktf-manifests.${set}`);

describe.concurrent("refactoring", () => {
  test.for(["10", "1"])(
    "renaming and splitting sets keeps every UID, and prunes the rest (parallelism %s)",
    async (parallelism) => {
      const box = await cluster.sandbox();
      const apply = (sets: Record<string, any>) => box.project.sets(sets).apply(`-parallelism=${parallelism}`);
      await apply({ one: { objects: [a, b, c] } });
      const before = await box.uids(a, b);
      await apply({ renamed: { objects: [a, b] } });
      expect(await box.exist(c, inventory("test.one"))).toEqual([false, false]);
      await apply({ renamed: { objects: [a] }, other: { objects: [b] } });
      await apply({ renamed: { objects: [b] }, other: { objects: [a] } });
      expect(await box.uids(a, b)).toEqual(before);
      await box.project.expectEmptyPlan();
      await box.project.destroy();
      expect(await box.exist(a, b)).toEqual([false, false]);
    },
  );

  test("a new name, a new address under the same name, and new bookkeeping keep every UID", async () => {
    const box = await cluster.sandbox();
    await box.project.sets({ app: { name: "first", objects: [a, b, c] } }).apply();
    const before = await box.uids(a);
    await box.project.sets({ app: { name: "second", objects: [a, b] } }).apply();
    await box.project.sets({ moved: { name: "second", objects: [a] } }).apply();
    expect(await box.exist(b, c, inventory("first"), inventory("second"))).toEqual([false, false, false, true]);
    await box.create(namespace((box.project.connection.namespace = `${box.namespace}-books`)));
    await box.project.sets({ moved: { name: "second", objects: [a], namespace: box.namespace } }).apply();
    expect(await box.uids(a, inventory("second"))).toEqual([...before, undefined]);
    await box.project.destroy();
    expect(await box.exist(a)).toEqual([false]);
  });

  test("an object moves to a set that names it by a reference", async () => {
    const box = await cluster.sandbox();
    await box.project.sets({ giver: { objects: [a, b, c] } }).apply();
    const before = await box.uids(b);
    const synth = (objects: object[]) =>
      box.project.synth((stack, cluster) => {
        const giver = new Manifests(stack, "giver", { cluster, objects });
        new Manifests(stack, "taker", {
          cluster,
          dependsOn: [giver],
          objects: [configMap(new TerraformVariable(stack, "name", { default: "b" }).stringValue)],
        });
      });
    await synth([a, c]).apply();
    expect(await box.uids(b)).toEqual(before);
    await synth([a]).apply();
    expect(await box.exist(c)).toEqual([false]);
  });

  test.for([false, true])(
    "taint and -replace delete nothing (create_before_destroy: %s)",
    async (createBeforeDestroy) => {
      const box = await cluster.sandbox();
      const synth = (objects: object[]) =>
        box.project.synth(
          (stack, cluster) => (new Manifests(stack, "app", { cluster, objects }).lifecycle = { createBeforeDestroy }),
        );
      await synth([a, b]).apply();
      const before = await box.uids(a, b);
      await box.project.apply("-replace=manifests_set.app");
      expect(await box.uids(a, b)).toEqual(before);
      await succeeds(box.project.terraform("taint", "manifests_set.app"));
      await synth([a]).apply();
      expect(await box.uids(a, b)).toEqual([before[0], undefined]);
      await box.project.destroy();
      expect(await box.exist(a)).toEqual([false]);
    },
  );

  test("across stacks, retain and then adopt keep the UID", async () => {
    const box = await cluster.sandbox();
    await box.project.set([a], { retain: true }).apply();
    const before = await box.uids(a);
    await box.project.destroy();
    await box
      .newProject()
      .sets({ other: { objects: [a], adopt: true } })
      .apply();
    expect(await box.uids(a)).toEqual(before);
  });
});

describe.concurrent("first apply", () => {
  test("after a failure halfway, the next apply finishes the job, is no replacement, and still waits", async () => {
    const box = await cluster.proxied();
    const stuck = deployment("web", { container: { image: "web:missing" } });
    box.proxy.intercept = ({ isWrite, url }) => isWrite && url.includes("deployments") && status(400, "injected");
    await box.project.set([a, stuck], { timeout: 2 }).applyFails();
    const before = await box.uids(a);
    box.proxy.intercept = () => undefined;
    for (let round = 0; round < 2; round++) {
      const { text } = await box.project.applyFails();
      expect(text).toContain("It is not ready after 2 seconds");
      expect(text).not.toMatch(/tainted|replace/);
    }
    before.push(...(await box.uids(stuck)));
    await box.project.set([a, deployment("web")]).apply();
    expect(await box.uids(a, stuck)).toEqual(before);
  });

  test("an update that timed out is not an empty plan next time", async () => {
    const { project } = await cluster.sandbox();
    await project.set([deployment("web")]).apply();
    await project.set([deployment("web", { container: { image: "web:missing" } })], { timeout: 2 }).applyFails();
    expect((await project.applyFails()).text).toContain("It is not ready after 2 seconds");
  });

  test("320 objects converge after the provider is killed, and after the state is lost", async () => {
    const box = await cluster.proxied();
    const objects = mixed(320);
    await box.project.set(objects).init();
    const { child, done } = box.project.start("apply");
    box.proxy.intercept = () => void (box.proxy.writes.length === 100 && killProviders(child.pid!));
    expect((await done).code).toBe(1);
    const before = await box.uids(...objects);
    expect(before.filter(Boolean).length).toBeGreaterThan(50);
    expect(before).toContain(undefined);

    box.proxy.intercept = () => undefined;
    expect((await box.project.apply()).text).toContain("Another run held the set");
    await succeeds(box.project.terraform("state", "rm", "manifests_set.app"));
    await box.project.apply();
    rmSync(box.project.statePath);
    await box.project.set(objects, { takeOver: ["test.app"] }).apply();
    const after = await box.uids(...objects);
    expect(after).toEqual(before.map((uid) => uid ?? expect.any(String)));
    await box.project.expectEmptyPlan();
  });

  test("the inventory is an ApplySet parent, and is written before any member", async () => {
    const box = await cluster.proxied();
    await box.project.set([a, deployment("web")]).apply();
    expect(box.proxy.writes.slice(0, 3).map(({ url }) => /\w+\/[\w.-]+(?=\?)/.exec(url)![0])).toEqual([
      "leases/cdktf-manifests.test.app",
      "configmaps/cdktf-manifests.test.app",
      "configmaps/a",
    ]);
    const id = `applyset-${createHash("sha256").update(`cdktf-manifests.test.app.${box.namespace}.ConfigMap.`).digest("base64url")}-v1`;
    expect((await box.get(inventory("test.app"))).metadata).toMatchObject({
      labels: { "applyset.kubernetes.io/id": id },
      annotations: {
        "applyset.kubernetes.io/tooling": "cdktf-manifests/v1",
        "applyset.kubernetes.io/contains-group-kinds": "ConfigMap,Deployment.apps",
      },
    });
    expect((await box.get(a)).metadata.labels).toEqual({ "applyset.kubernetes.io/part-of": id });
  });
});

describe.concurrent("other owners", () => {
  test("nobody's object is refused; adopt takes it with kubectl's fields, and destroy releases it", async () => {
    const box = await cluster.sandbox();
    await box.kubectl("apply -f -", configMap("a", { key: "old", stale: "1" }));
    await box.kubectl("apply --server-side -f -", configMap("b", { key: "old", stale: "1" }));
    await box.edit(a, { data: { byHand: "1" } });
    await box.kubectl('patch configmap a --field-manager=operator -p {"data":{"theirs":"1"}}');
    expect((await box.project.set([a, b]).planFails()).text).toMatch(
      /belongs to no set \(written by kubectl-client-side-apply.*set adopt/,
    );

    await box.project.set([a, b], { adopt: true }).apply();
    expect([(await box.get(a)).data, (await box.get(b)).data]).toEqual([
      { key: "value", theirs: "1" },
      { key: "value" },
    ]);
    await box.project.set([a, b], { forceDestroy: [{ kind: "ConfigMap", name: "b" }] }).apply();
    await box.project.destroy();
    expect(await box.exist(a, b)).toEqual([true, false]);
    expect((await box.get(a)).metadata.labels).toBeUndefined();
  });

  test("another project's object is refused, even with adopt and the same stack name", async () => {
    const box = await cluster.sandbox();
    await box.project.sets({ theirs: { objects: [a] } }).apply();
    const other = box.newProject();
    await other.sets({ ours: { objects: [b] } }).apply();
    expect((await other.sets({ ours: { objects: [a, b], adopt: true } }).planFails()).text).toContain(
      `belongs to the set ${box.namespace}/test.theirs`,
    );
  });

  test("an object that appears just before the write is not overwritten", async () => {
    const box = await cluster.proxied();
    let creating: Promise<unknown> | undefined;
    box.proxy.intercept = async ({ isWrite, url }) =>
      void (
        isWrite &&
        url.includes("configmaps/a?") &&
        (await (creating ??= box.create(configMap("a", { key: "theirs" }))))
      );
    expect((await box.project.set([a]).applyFails()).text).toContain("belongs to no set");
    expect((await box.get(a)).data).toEqual({ key: "theirs" });
  });

  test("a name that a completed set has is refused, and import recovers it", async () => {
    const box = await cluster.sandbox();
    await box.project.set([a, b]).apply();
    const before = await box.uids(a);
    const other = box.newProject().set([a, c]);
    expect((await other.planFails()).text).toMatch(/already has a set named.*another name.*takeOver.*terraform import/);
    expect((await fails(other.terraform("import", "manifests_set.app", "absent"))).text).toContain("has no set");

    await succeeds(other.terraform("import", "manifests_set.app", "test.app"));
    expect((await other.apply()).text).toContain("will delete 1 object");
    expect(await box.uids(a, b, c)).toEqual([...before, undefined, expect.any(String)]);
    await other.expectEmptyPlan();
  });

  test("a name whose first apply never completed is resumed, and its leftovers are listed and kept", async () => {
    const box = await cluster.sandbox();
    const stuck = deployment("web", { container: { image: "web:missing" } });
    await box.project.set([a, stuck], { timeout: 1 }).applyFails();
    const other = box.newProject().set([b]);
    expect((await other.apply()).text).toContain(`ConfigMap ${box.namespace}/a: another project made it`);
    await other.expectEmptyPlan();
    await other.destroy();
    expect(await box.exist(a, stuck, b)).toEqual([true, true, false]);
  });
});
