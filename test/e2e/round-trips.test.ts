import { TerraformIterator } from "cdktf";
import { describe, expect, test } from "vitest";
import { Manifests } from "../../src";
import { connect } from "../../src/client";
import { useControlPlane } from "../support/cluster";
import { configMap, mixed, namespace, secret } from "../support/objects";
import { type FaultProxy, status } from "../support/proxy";

const cluster = useControlPlane({ controllers: false });
const dryRunsOf = ({ requests }: FaultProxy, name: string) =>
  requests
    .filter(({ url }) => url.includes(`/${name}?`) && url.includes("dryRun="))
    .filter(({ headers }) => headers["content-type"]?.includes("apply-patch")).length;

describe.concurrent("dry runs", () => {
  test("one command checks each write once, but a Secret twice", async () => {
    const { project, proxy } = await cluster.proxied();
    for (const value of ["created", "updated"]) {
      proxy.requests = [];
      await project.set([configMap("plain", { value }), secret("login", { value })]).apply();
      expect([dryRunsOf(proxy, "plain"), dryRunsOf(proxy, "login")]).toEqual([1, 2]);
    }
  });

  test("a saved plan is checked again, and a refusal that has come since stops it before its first write", async () => {
    const box = await cluster.proxied();
    const objects = [configMap("first"), configMap("second")];
    await box.project.set(objects).plan("-out=saved");
    box.proxy.intercept = ({ method, url }) =>
      method !== "GET" && url.includes("/second?") && status(400, "new policy");
    expect((await box.project.applyFails("saved")).text).toContain("new policy");
    expect(await box.exist(...objects, configMap("cdktf-manifests.test.app"))).toEqual([false, false, false]);
    expect((await box.kubectl("get leases -o name")).stdout).toBe("");
  });

  test("an object that someone edits after the plan is checked again", async () => {
    const box = await cluster.proxied();
    const plain = (value: string) => configMap("plain", { value });
    await box.project.set([plain("one")]).apply();
    let edit: Promise<unknown> | undefined;
    box.proxy.intercept = async ({ url }) => {
      // The edit is in place before the plan has its answer, and so before the apply reads the object.
      if (url.includes("dryRun=")) await (edit ??= box.edit(plain(""), { data: { added: "by hand" } }));
    };
    await box.project.set([plain("two")]).apply();
    expect((await box.get(plain(""))).data).toEqual({ value: "two" });
  });
});

describe.concurrent("requests", () => {
  test("a first plan reads many new objects with two lists for each kind", async () => {
    const { project, proxy } = await cluster.proxied();
    await project.set(mixed(100)).plan();
    expect(proxy.requests.filter(({ method }) => method === "GET")).toHaveLength(1 + 2 * 4);
  });

  test.for(["sets", "instances"])("a plan reads 30 %s together, and still sees each one's drift", async (form) => {
    const box = await cluster.proxied();
    const names = Array.from({ length: 30 }, (_, index) => `n${index}`);
    box.project.synth((stack, cluster) => {
      const forEach = TerraformIterator.fromList(names);
      if (form === "instances") new Manifests(stack, "app", { cluster, forEach, objects: [configMap(forEach.key)] });
      else for (const name of names) new Manifests(stack, name, { cluster, objects: [configMap(name)] });
    });
    await box.project.apply();
    box.proxy.requests = [];
    await box.project.expectEmptyPlan();
    expect(box.proxy.requests.length).toBeLessThan(names.length);

    await box.edit(configMap("n3"), { data: { key: "by hand" } });
    await box.kubectl("label configmap n4 applyset.kubernetes.io/part-of-");
    await box.kubectl("delete configmap n5");
    expect((await box.project.apply()).text).toContain("0 added, 3 changed, 0 destroyed");
    await box.project.expectEmptyPlan();
  });

  test("removing many sets looks for abandoned ones once in the plan and once in the apply", async () => {
    const { project, proxy } = await cluster.proxied();
    const sets = (count: number) =>
      Object.fromEntries(mixed(count).map((object, index) => [`s${index}`, { objects: [object], wait: false }]));
    await project.sets(sets(12)).apply();
    proxy.requests = [];
    await project.sets(sets(1)).apply();
    expect(proxy.requests.filter(({ url }) => url.includes("unclaimed"))).toHaveLength(2);
  });

  test("deleting Namespaces takes requests for each kind and each Namespace, not for each pair", async () => {
    const box = await cluster.proxied();
    const client = cluster.closeLater(connect(box.project.connection));
    const requestsFor = async (count: number) => {
      const name = `of-${count}`;
      const objects = Array.from({ length: count }, (_, index) => namespace(`${name}-${index}`));
      await client.apply({ name, objects });
      box.proxy.requests = [];
      const over = new AbortController();
      let deletions = 0;
      // With no controller to empty them they never go, so the run is ended at its last deletion.
      box.proxy.intercept = ({ method }) => void (method === "DELETE" && ++deletions === count && over.abort());
      await expect(client.delete({ name }, { signal: over.signal })).rejects.toThrow(/abort/i);
      return box.proxy.requests.filter(({ url }) => !url.includes("/leases/")).length;
    };
    const [few, many] = [await requestsFor(20), await requestsFor(120)];
    expect(many - few).toBeLessThan(110);
  });
});
