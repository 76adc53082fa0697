import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Cluster, Manifests } from "../../src";
import { useControlPlane } from "../support/cluster";
import { configMap, decoded, deployment, namespace, secret, serviceAccount } from "../support/objects";
import { succeeds } from "../support/programs";

const cluster = useControlPlane({ controllers: false });
const [a, b, c] = ["a", "b", "c"].map((name) => configMap(name));
const login = (password: string) => secret("login", { password });
const inventory = (set: string) => configMap(`cdktf-manifests.${set}`);

describe.concurrent("another state with a set of the same name", () => {
  test("a second workspace is refused at plan, and its destroy deletes nothing", async () => {
    const box = await cluster.sandbox();
    const { project } = box;
    await project.set([a, login("prod")]).apply();
    await succeeds(project.start("workspace", "new", "dev").done);
    expect((await project.set([a, login("dev")]).applyFails()).text).toMatch(
      /already has a set named.*another name.*takeOver: \["test.app"\].*terraform import/,
    );
    await project.destroy("-refresh=false");
    expect([await box.exist(a), decoded((await box.get(login(""))).data.password)]).toEqual([[true], "prod"]);
  });

  test("a state that is run with another's host is refused, and its destroy deletes nothing", async () => {
    const [prod, staging] = [await cluster.sandbox(), await cluster.sandbox()];
    await Promise.all([prod, staging].map(({ project }) => project.set([a, b]).apply()));
    // Each sandbox stands for a cluster, so the state is made to speak of the other one.
    writeFileSync(staging.project.statePath, staging.project.stateText.replaceAll(staging.namespace, prod.namespace));
    staging.project.connection = prod.connection;
    expect((await staging.project.set([a]).planFails()).text).toContain("another Terraform state applied");
    expect((await staging.project.destroy("-refresh=false")).text).toContain(
      "is another Terraform state's, so nothing was deleted",
    );
    await prod.project.expectEmptyPlan();
  });

  test("a saved plan is refused if another state has applied the name since", async () => {
    const box = await cluster.sandbox();
    const late = box.newProject().set([configMap("a", { by: "late" })]);
    await late.plan("-out=saved");
    await box.project.set([a]).apply();
    expect((await late.applyFails("saved")).text).toContain("already has a set named");
    await box.project.expectEmptyPlan();
  });
});

describe.concurrent("takeOver", () => {
  test("makes full members in one apply, and the set that gave them up never deletes them", async () => {
    const box = await cluster.sandbox();
    await box.project.set([a, b, c]).apply();
    const before = await box.uids(a, b);
    const taker = box.newProject();
    const { steps } = await taker.sets({ other: { objects: [a, b], takeOver: ["test.app"] } }).savePlan();
    expect(steps).toEqual(
      ["a", "b"].map((name) => `take over ConfigMap ${box.namespace}/${name}: from the set ${box.namespace}/test.app`),
    );
    await taker.apply("saved");
    await taker.sets({ other: { objects: [a], retain: [{ kind: "ConfigMap", name: "b" }] } }).apply();
    expect((await box.project.planFails()).text).toContain("belongs to the set");
    await box.project.destroy("-refresh=false");
    expect(await box.uids(a, b, c)).toEqual([...before, undefined]);
    await taker.destroy();
    expect(await box.exist(a, b)).toEqual([false, true]);
  });

  test("lets a protected set go once another state has all its objects", async () => {
    const box = await cluster.sandbox();
    const objects = [a, b];
    await box.project.set(objects, { protect: true, namespace: box.namespace, createNamespace: true }).apply();
    const before = await box.uids(...objects);
    await box
      .newProject()
      .sets({ data: { objects, takeOver: ["test.app"] } })
      .apply();
    const { text } = await box.project.sets({ rest: { objects: [c] } }).apply();
    expect(text).not.toContain(`ConfigMap ${box.namespace}/a`);
    expect(text).toContain(`keep Namespace ${box.namespace}: it is not this set's`);
    expect(await box.uids(...objects)).toEqual(before);
  });

  test("recovers a lost state, and leaves what the set no longer declares", async () => {
    const box = await cluster.sandbox();
    await box.project.set([a, b]).apply();
    const [before, lost] = [await box.uids(a, b), box.project.stateText];
    rmSync(box.project.statePath);
    await box.project.set([a], { takeOver: ["test.app"] }).apply();
    await box.project.set([a]).apply();
    await box.project.expectEmptyPlan();

    const found = box.newProject().set([a, b]);
    writeFileSync(found.statePath, lost);
    await found.destroy("-refresh=false");
    expect(await box.uids(a, b)).toEqual(before);
    await box.project.destroy();
    expect(await box.exist(a, b)).toEqual([false, true]);
  });
});

describe.concurrent("a changed name", () => {
  test("lists what the former name drops, also in a copy of the state", async () => {
    const box = await cluster.sandbox();
    await box.project.set([a, login("x")], { name: "prod.shop" }).apply();
    const before = await box.uids(a);
    const copy = box.newProject();
    cpSync(box.project.statePath, copy.statePath);
    const { steps, destroys } = await copy.set([a], { name: "staging.shop" }).savePlan();
    expect([destroys, steps]).toEqual([
      1,
      [
        `delete Secret ${box.namespace}/login`,
        `take over ConfigMap ${box.namespace}/a: from the set ${box.namespace}/prod.shop`,
      ],
    ]);
    await copy.apply("saved");
    expect(await box.uids(a, login(""), inventory("prod.shop"))).toEqual([...before, undefined, undefined]);
    await copy.expectEmptyPlan();
  });
});

describe.concurrent("destroy", () => {
  test("says so if the cluster never had the set", async () => {
    const box = await cluster.sandbox();
    await box.project.set([a]).apply();
    await box.kubectl("delete configmap a cdktf-manifests.test.app");
    expect((await box.project.destroy()).text).toContain("The cluster has no such set, so nothing was deleted");
  });

  test("deletes members whose marks someone removed, but not one that was adopted", async () => {
    const box = await cluster.sandbox();
    const objects = [a, serviceAccount("bare"), b];
    await box.create(b);
    await box.project.set(objects, { adopt: [{ kind: "ConfigMap", name: "b" }] }).apply();
    await box.project.set(objects).apply();
    for (const object of objects) await box.edit(object, { metadata: { labels: null, annotations: null } });
    await box.project.destroy();
    expect(await box.exist(...objects)).toEqual([false, false, true]);
  });

  test("deletes the members from a state that was saved before a -replace", async () => {
    const box = await cluster.sandbox();
    await box.project.set([a]).apply();
    const saved = readFileSync(box.project.statePath);
    await box.project.set([a, b]).apply("-replace=manifests_set.app");
    writeFileSync(box.project.statePath, saved);
    const { steps } = await box.project.savePlan("-destroy");
    expect(steps).toEqual([`delete ConfigMap ${box.namespace}/b`]);
    await box.project.apply("saved");
    expect(await box.exist(a, b, inventory("test.app"))).toEqual([false, false, false]);
  });

  test("of a deposed instance leaves its successor's objects", async () => {
    const box = await cluster.sandbox();
    await box.project.set([a]).apply();
    const { state } = box.project;
    const { instances } = state.resources.find(({ type }: any) => type === "manifests_set");
    instances.push({ ...instances[0], deposed: "00000001", attributes: { ...instances[0].attributes, id: "former" } });
    writeFileSync(box.project.statePath, JSON.stringify(state));
    const before = await box.uids(a);
    expect((await box.project.apply()).text).toContain("1 destroyed");
    expect(await box.uids(a)).toEqual(before);
  });
});

describe.concurrent("other projects' bookkeeping", () => {
  test("a damaged or newer inventory stops nobody else", async () => {
    const box = await cluster.sandbox();
    const labels = { "applyset.kubernetes.io/id": "x", "cdktf-manifests/unclaimed": "true" };
    const broken = (name: string, text: string) => ({
      ...configMap("", { "inventory.json": text }),
      metadata: { name: `cdktf-manifests.${name}`, labels },
    });
    await box.create(broken("damaged", "{"), broken("newer", '{"v":2}'));
    await box.project.set([a]).apply();
    await box.project.destroy();
    expect(await box.exist(a, inventory("damaged"), inventory("newer"))).toEqual([false, true, true]);
  });

  test("each of two Clusters on one host prunes what was abandoned in its own namespace", async () => {
    const box = await cluster.sandbox();
    const books = `${box.namespace}-books`;
    await box.create(namespace(books));
    const synth = (hasFailing: boolean) =>
      box.project.synth((stack, cluster) => {
        const second = new Cluster(stack, "second", { ...box.connection, namespace: books });
        new Manifests(stack, "a", { cluster, objects: [a] });
        new Manifests(stack, "b", { cluster: second, namespace: box.namespace, objects: [b] });
        if (hasFailing)
          new Manifests(stack, "c", {
            cluster: second,
            namespace: box.namespace,
            objects: [c, deployment("web")],
            timeout: 1,
          });
      });
    await synth(true).applyFails();
    expect(await box.exist(c)).toEqual([true]);
    await synth(false).apply();
    expect(await box.exist(a, b, c)).toEqual([true, true, false]);
  });

  test("old and new names that together overfill the inventory are refused at plan", async () => {
    const box = await cluster.sandbox();
    const named = (prefix: string, count: number) =>
      Array.from({ length: count }, (_, index) => `${prefix}${index}`.padEnd(250, "x"));
    await box.project.set([a]).apply();
    const stored = JSON.parse((await box.get(inventory("test.app"))).data["inventory.json"]);
    // Records of finished runs take room too, and need no thousands of objects.
    await box.kubectl("replace -f -", {
      ...(await box.get(inventory("test.app"))),
      data: { "inventory.json": JSON.stringify({ ...stored, resolved: named("old", 4130) }) },
    });
    const { text } = await box.project.set(named("new", 20).map((name) => configMap(name))).planFails();
    expect(text).toContain("take more than the 1 MiB that its inventory holds");
  });
});
