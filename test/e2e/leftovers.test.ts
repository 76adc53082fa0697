import { rmSync } from "node:fs";
import { TerraformResource, TerraformVariable } from "cdktf";
import { describe, expect, test } from "vitest";
import { Cluster, Manifests } from "../../src";
import { useControlPlane } from "../support/cluster";
import { claim, configMap, deployment, inNamespace, namespace, service } from "../support/objects";
import { fails, succeeds } from "../support/programs";
import { type FaultProxy, status } from "../support/proxy";

const cluster = useControlPlane();
const [a, b, c] = ["a", "b", "c"].map((name) => configMap(name));
const stuck = deployment("web", { container: { image: "web:missing" } });
const failing = { objects: [a, stuck], timeout: 1 };
const inventory = (set: string) => configMap(`cdktf-manifests.${set}`);

const refuseWritesTo = (proxy: FaultProxy, part: string) =>
  (proxy.intercept = ({ isWrite, url }) => isWrite && url.includes(part) && status(400, "injected"));
const deletionsIn = (proxy: FaultProxy) =>
  proxy.writes
    .filter(({ method, url }) => method === "DELETE" && !url.includes("cdktf-manifests"))
    .map(({ url }) => url.split("/").at(-1));

describe.concurrent("after a failed first apply", () => {
  test("destroy lists and removes what was made, but for what a destroy always spares", async () => {
    const box = await cluster.sandbox();
    const objects = [a, b, stuck, claim("data"), claim("scratch")];
    const options = {
      timeout: 1,
      retain: [{ kind: "ConfigMap", name: "b" }],
      forceDestroy: [{ kind: "PersistentVolumeClaim", name: "scratch" }],
    };
    expect((await box.project.set(objects, options).applyFails()).text).toContain("destroy the stack");
    const { text } = await box.project.destroy();
    expect(text).toContain("will delete 3 objects");
    expect(text).toMatch(/PersistentVolumeClaim \S+data: it holds data/);
    expect(await box.exist(...objects, inventory("test.app"))).toEqual([false, true, false, true, false, false]);
  });

  test("removing the only set from the stack prunes what it made", async () => {
    const box = await cluster.sandbox();
    await box.project.sets({ app: failing }).applyFails();
    expect((await box.project.sets({}).apply()).text).toContain("will delete 2 objects");
    expect(await box.exist(a, stuck, inventory("test.app"))).toEqual([false, false, false]);
  });

  test("where a destroy cannot know that the objects are its own, the failure says how to remove them", async () => {
    const box = await cluster.sandbox();
    await box.project.set([a]).apply();
    rmSync(box.project.statePath);
    const { text } = await box.project.sets({ app: { ...failing, takeOver: ["test.app"] } }).applyFails();
    const [, address, name] = /terraform import (\S+) (\S+) && terraform destroy -refresh=false/.exec(text)!;
    await succeeds(box.project.terraform("import", address, name));
    await box.project.destroy("-refresh=false");
    expect(await box.exist(a, stuck, inventory(name))).toEqual([false, false, false]);
  });

  test("what it made, or a failed heir never took, is pruned once it is no longer declared", async () => {
    const box = await cluster.proxied();
    await box.project.sets({ base: { objects: [c] }, giver: { objects: [a] } }).apply();
    refuseWritesTo(box.proxy, "configmaps/a?");
    await box.project.sets({ base: { objects: [c] }, heir: { objects: [a, b] } }).applyFails();
    expect(await box.exist(a, b)).toEqual([true, true]);
    expect((await box.project.sets({ base: { objects: [c] } }).apply()).text).toContain("will delete 2 objects");
    expect(await box.exist(a, b, inventory("test.giver"), inventory("test.heir"))).not.toContain(true);
    await box.project.expectEmptyPlan();
  });

  test("it goes before the set that it depends on, whose controller may have to finalize it", async () => {
    const box = await cluster.proxied();
    const [home, balancer] = [namespace(`${box.namespace}-home`), service("public", { type: "LoadBalancer" })];
    const common = { namespace: home.metadata.name };
    await box.project
      .synth((stack, cluster) => {
        const base = new Manifests(stack, "base", { cluster, ...common, objects: [home, deployment("controller")] });
        new Manifests(stack, "app", { cluster, ...common, objects: [balancer, stuck], timeout: 1, dependsOn: [base] });
      })
      .applyFails();
    expect((await box.project.destroy()).text).not.toContain("stay in the cluster");
    expect(deletionsIn(box.proxy)).toEqual(["public", "web", "controller", home.metadata.name]);
  });

  test("a cluster that never answered does not block the destroy", async () => {
    const box = await cluster.proxied();
    box.proxy.close();
    await box.project.set([a], { timeout: 1 }).applyFails();
    expect((await box.project.destroy()).text).toMatch(/could not be searched.*Cannot reach/);
    expect(box.project.state.resources).toEqual([]);
  });

  test("a deletion that fails keeps the state, and the next destroy finishes it", async () => {
    const box = await cluster.proxied();
    await box.project.sets({ app: failing }).applyFails();
    refuseWritesTo(box.proxy, "configmaps/a");
    await fails(box.project.terraform("destroy"));
    box.proxy.intercept = () => undefined;
    await box.project.destroy();
    expect(await box.exist(a, stuck)).toEqual([false, false]);
  });
});

describe.concurrent("a migration that stops short", () => {
  const migrating = { timeout: 1, migrateFrom: ["kubectl_manifest.old"] };

  test.for([[[]], [[c]]])(
    "is rolled back without deleting what it took over (others in the set: %j)",
    async ([others]) => {
      const box = await cluster.sandbox();
      const original = () => box.project.sets(others.length > 0 ? { app: { objects: others } } : {});
      await box.kubectl("apply --server-side -f -", a);
      await original().apply();
      const before = await box.uids(a);
      box.project.set([...others, a, b, stuck], migrating);
      for (let attempt = 0; attempt < 2; attempt++) await box.project.applyFails();
      expect((await original().apply()).text).toMatch(
        /ConfigMap \S+a: it was taken over by an apply that did not finish/,
      );
      expect(await box.uids(a, b, stuck)).toEqual([...before, undefined, undefined]);
      expect((await box.get(a)).metadata.labels).toBeUndefined();
    },
  );

  test("makes ordinary members once it has finished", async () => {
    const box = await cluster.sandbox();
    await box.kubectl("apply --server-side -f -", a);
    await box.project.set([a, stuck], migrating).applyFails();
    await box.project.set([a], migrating).apply();
    await box.project.destroy();
    expect(await box.exist(a)).toEqual([false]);
  });
});

describe.concurrent("a destroy of the whole stack", () => {
  test.for([{}, { name: "fixed" }])("removes a set whose rename was never applied (%o)", async (named) => {
    const box = await cluster.sandbox();
    await box.project.sets({ old: { objects: [a, b], ...named } }).apply();
    await box.project.sets({ renamed: { objects: [a], ...named } }).destroy();
    expect(await box.exist(a, b, inventory(named.name ?? "test.old"))).toEqual([false, false, false]);
  });

  test("removes renamed sets in the order of their dependencies", async () => {
    const box = await cluster.proxied();
    const synth = (prefix: string) =>
      box.project.synth((stack, cluster) => {
        const first = new Manifests(stack, "first", { cluster, objects: [b] });
        const second = new Manifests(stack, `${prefix}-second`, { cluster, objects: [a], dependsOn: [first] });
        new Manifests(stack, `${prefix}-third`, { cluster, objects: [c], dependsOn: [second] });
      });
    await synth("old").apply();
    await synth("new").destroy();
    expect(deletionsIn(box.proxy)).toEqual(["c", "a", "b"]);
  });

  test("removes a Namespace that sets share, whichever made it", async () => {
    const box = await cluster.sandbox();
    const shared = { namespace: `${box.namespace}-shared`, createNamespace: true };
    const maker = { objects: [a], ...shared };
    await box.project.sets({ maker }).apply();
    await box.project.sets({ maker, user: { objects: [b], ...shared } }).apply();
    await box.project.destroy("-target=manifests_set.maker");
    expect(await box.exist(...[a, b].map((each) => inNamespace(shared.namespace, each)))).toEqual([false, true]);
    expect((await box.project.destroy()).text).not.toContain("stay in the cluster");
    expect(await box.exist(namespace(shared.namespace), inventory("test.maker"))).toEqual([false, false]);
  });

  test("goes through once the sets of a cluster that is gone have been forgotten", async () => {
    const box = await cluster.proxied();
    box.project.synth(
      (stack, cluster) => new Manifests(stack, "app", { cluster, objects: [a] }),
      (stack) => {
        const eks = new TerraformResource(stack, "eks", { terraformResourceType: "terraform_data" });
        eks.addOverride("input", box.proxy.host);
        return { host: eks.getStringAttribute("output") };
      },
    );
    await box.project.apply();
    box.proxy.close();
    await succeeds(box.project.terraform("state", "rm", "manifests_set.app", "terraform_data.eks"));
    await box.project.destroy();
    expect(box.project.state.resources).toEqual([]);
  });

  test("leaves a set that was taken out of the state, and another project's unfinished one", async () => {
    const box = await cluster.sandbox();
    await box.newProject().sets({ theirs: failing }).applyFails();
    await box.project.set([b]).apply();
    await succeeds(box.project.terraform("state", "rm", "manifests_set.app"));
    expect((await box.project.destroy()).text).not.toContain("Warning");
    expect(await box.exist(a, stuck, b, inventory("test.theirs"), inventory("test.app"))).not.toContain(false);
  });

  test("leaves a set that was taken out of the state after it had moved to another address", async () => {
    const box = await cluster.sandbox();
    const set = { name: "fixed", objects: [a] };
    await box.project.sets({ old: set }).apply();
    // The new resource takes the set up before the old one goes.
    await box.project.sets({ moved: set }).apply("-target=manifests_set.moved");
    await box.project.apply();
    await succeeds(box.project.terraform("state", "rm", "manifests_set.moved"));
    await box.project.destroy();
    expect(await box.exist(a)).toEqual([true]);
  });

  test("fails, and can be run again, if it loses its access halfway", async () => {
    const box = await cluster.proxied();
    await box.project.sets({ base: { objects: [b] }, app: failing }).applyFails();
    box.proxy.requests = [];
    box.proxy.intercept = ({ url }) =>
      box.proxy.writes.length > 0 && url.includes("unclaimed") && status(401, "Unauthorized");
    expect((await fails(box.project.terraform("destroy"))).text).toContain("state rm manifests_cleanup.cluster_1");
    box.proxy.intercept = () => undefined;
    await box.project.destroy();
    expect(await box.exist(a, stuck, b)).toEqual([false, false, false]);
  });
});

describe.concurrent("objects that wait for their heir survive", () => {
  test("replacing the clean-up resource", async () => {
    const box = await cluster.proxied();
    await box.project.sets({ giver: { objects: [a] } }).apply();
    const before = await box.uids(a);
    refuseWritesTo(box.proxy, "configmaps/a?");
    await box.project.sets({ heir: { objects: [a] } }).applyFails();
    await box.project.applyFails("-replace=manifests_cleanup.cluster_1");
    expect(await box.uids(a)).toEqual(before);
  });

  test("replacing a dependency under create_before_destroy", async () => {
    const box = await cluster.proxied();
    const base = (stack: any, cluster: Cluster) =>
      Object.assign(new Manifests(stack, "base", { cluster, objects: [b] }), {
        lifecycle: { createBeforeDestroy: true },
      });
    const synth = (id: string) =>
      box.project.synth(
        (stack, cluster) => new Manifests(stack, id, { cluster, objects: [a], dependsOn: [base(stack, cluster)] }),
      );
    await synth("giver").apply();
    const before = await box.uids(a, b);
    refuseWritesTo(box.proxy, "configmaps/a?");
    await synth("heir").applyFails();
    await box.project.apply("-replace=manifests_set.base", "-target=manifests_set.base");
    expect(await box.uids(a, b)).toEqual(before);
  });

  test("their Cluster losing its last set, and the next one being renamed", async () => {
    const box = await cluster.proxied();
    await box.project.sets({ giver: { objects: [a] } }).apply();
    const before = await box.uids(a);
    const synth = (id: string) =>
      box.project.synth(
        (stack) =>
          new Manifests(stack, "heir", { cluster: new Cluster(stack, id, box.project.connection), objects: [a] }),
      );
    refuseWritesTo(box.proxy, "configmaps/a?");
    await synth("second").applyFails();
    box.proxy.intercept = () => undefined;
    await box.project.apply();
    await synth("renamed").apply();
    await box.project.expectEmptyPlan();
    expect(await box.uids(a)).toEqual(before);
  });

  test("a dependency whose count drops to zero", async () => {
    const box = await cluster.proxied();
    const synth = (id: string) =>
      box.project.synth((stack, cluster) => {
        const optional = new Manifests(stack, "optional", { cluster, objects: [b] });
        optional.count = new TerraformVariable(stack, "copies", { default: 1 }).numberValue;
        new Manifests(stack, id, { cluster, objects: [a], dependsOn: [optional] });
      });
    await synth("giver").apply();
    const before = await box.uids(a);
    refuseWritesTo(box.proxy, "configmaps/a?");
    await synth("heir").applyFails("-var=copies=0");
    expect(await box.uids(a, b)).toEqual([...before, undefined]);
  });
});
