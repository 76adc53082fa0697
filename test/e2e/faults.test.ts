import { describe, expect, test } from "vitest";
import { connect } from "../../src/client";
import { type Sandbox, useControlPlane } from "../support/cluster";
import { configMap, deadApi, deployment, inNamespace, mixed, namespace, widget } from "../support/objects";
import { eventually, fails, sleep } from "../support/programs";
import { type Fault, status } from "../support/proxy";

const cluster = useControlPlane({ apiServerFlags: { "goaway-chance": "0.02" } });
const lease = { apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: { name: "cdktf-manifests.test.app" } };
const stuck = deployment("web", { container: { image: "web:missing" } });

/** Holds the lease as a live run would, until it is told to stop. */
async function holdLease(box: Sandbox) {
  await box.create({ ...lease, spec: { holderIdentity: "ci-runner-7", leaseDurationSeconds: 15 } });
  let isHeld = true;
  const renewing = (async () => {
    for (let count = 0; isHeld; await sleep(1000)) await box.edit(lease, { spec: { leaseTransitions: ++count } });
    await box.kubectl(`delete lease ${lease.metadata.name}`);
  })();
  return () => ((isHeld = false), renewing);
}

describe.concurrent("one writer at a time", () => {
  test("a run waits for the holder, names it, and leaves its lease alone", async () => {
    const box = await cluster.proxied();
    const release = await holdLease(box);
    expect((await box.project.set([configMap("a")], { timeout: 2 }).applyFails()).text).toContain(
      "ci-runner-7 is writing the set",
    );
    expect((await box.get(lease)).spec.holderIdentity).toBe("ci-runner-7");

    box.proxy.requests = [];
    const applying = box.project.set([configMap("a")]).apply();
    await eventually(() => box.proxy.requests.filter(({ url }) => url.includes("leases")).length > 3);
    expect(await box.exist(configMap("a"))).toEqual([false]);
    await release();
    expect((await applying).text).toContain("This run waited for ci-runner-7");
    expect(await box.exist(configMap("a"), lease)).toEqual([true, false]);
  });

  test("a run with nothing to write, or one that is refused, takes no lease and says nothing of it", async () => {
    const box = await cluster.proxied();
    expect((await box.project.set([configMap("a")]).apply()).text).not.toMatch(/lease/i);
    box.proxy.requests = [];
    const outputs = [
      await box.project.set([configMap("a")], { timeout: 99 }).apply(),
      await box.project.set([deployment("bad", { replica: 1 })]).applyFails(),
    ];
    expect(outputs.map(({ text }) => text).join()).not.toMatch(/lease/i);
    expect(box.proxy.requests.filter(({ url }) => url.includes("leases"))).toEqual([]);
  });

  test("of two runs at once, one writes at a time and the last one wins whole", async () => {
    const box = await cluster.proxied();
    await box.project.set([configMap("c0")]).apply();
    const other = box.newProject().useStateOf(box.project);
    other.connection.host = box.proxy.host;
    const version = (name: string) => Array.from({ length: 10 }, (_, index) => configMap(`c${index}`, { by: name }));
    await Promise.all([
      box.project.set(version("one")).plan("-out=saved"),
      other.set(version("two")).plan("-out=saved"),
    ]);
    box.proxy.intercept = async ({ isWrite }) => void (isWrite && (await sleep(300)));
    await Promise.all([box.project.apply("saved"), other.apply("saved")]);
    const writers = box.proxy.writes.flatMap(({ body }) => /"by":"(\w+)"/.exec(String(body))?.[1] ?? []);
    expect(writers.join()).toMatch(/^((one,){10}(two,?){10}|(two,){10}(one,?){10})$/);
  });

  test("a run that waited for one that failed looks again at what that one wrote", async () => {
    const box = await cluster.proxied();
    const version = (by: string) => [configMap("written", { by }), configMap("refused", { by })];
    await box.project.set(version("waiter")).apply();
    const failing = box.newProject().useStateOf(box.project);
    failing.connection.host = box.proxy.host;
    box.proxy.requests = [];
    box.proxy.intercept = async ({ isWrite, url, body }) => {
      if (!isWrite || !String(body).includes('"by":"failing"')) return;
      // Until the other run has planned, and is waiting for the lease.
      await eventually(() => box.proxy.requests.some(({ method, url }) => method === "GET" && url.includes("leases")));
      return url.includes("/refused?") && status(400, "injected");
    };
    const failure = failing.set(version("failing")).applyFails();
    await eventually(() => box.proxy.writes.some(({ url }) => url.includes("/written?")));
    await Promise.all([failure, box.project.apply()]);
    expect((await box.get(configMap("written"))).data).toEqual({ by: "waiter" });
  });

  test("a deletion that was planned during an apply that then failed leaves nothing of it behind", async () => {
    const box = await cluster.proxied();
    const client = cluster.closeLater(connect(box.project.connection));
    const [late, refused] = [configMap("late"), configMap("refused")];
    let isPlanned = false;
    box.proxy.intercept = async ({ isWrite, method, url }) => {
      if (!isWrite || method === "DELETE" || !/\/(late|refused)\?/.test(url)) return;
      await eventually(() => isPlanned);
      return url.includes("/refused?") && status(400, "injected");
    };
    const failure = expect(client.apply({ name: "app", objects: [late, refused] })).rejects.toThrow("injected");
    await eventually(() => box.proxy.writes.some(({ url }) => url.includes("/late?")));
    const asked: string[][] = [];
    const confirm = async (changes: readonly any[]) => {
      isPlanned = true;
      await failure;
      return asked.push(changes.map(({ action, object }) => `${action} ${object.name}`)) > 0;
    };
    await client.delete({ name: "app" }, { confirm });
    expect(asked).toEqual([[], ["delete late"]]);
    expect(await box.exist(late, configMap("cdktf-manifests.app"))).toEqual([false, false]);
  });

  test("a run that another overtakes before its last write does not overwrite the inventory blindly", async () => {
    const box = await cluster.proxied();
    const [first, second, extra] = ["first", "second", "extra"].map((name) => configMap(name));
    await box.project.set([first]).apply();
    const other = box.newProject().useStateOf(box.project);
    let overtaking: Promise<unknown> | undefined;
    box.proxy.intercept = async ({ isWrite, body }) => {
      if (isWrite && String(body).includes('\\"applied\\"')) await (overtaking ??= other.set([first, extra]).apply());
    };
    const { text } = await box.project.set([first, second]).apply();
    expect(overtaking).toBeDefined();
    // Its own objects are as declared. What the other run added was in no plan of its, so it stays on record.
    expect(await box.exist(first, second, extra)).toEqual([true, true, true]);
    expect(text).toMatch(/not removed, since the plan did not list that.*ConfigMap \S+extra/);
    await box.project.apply();
    expect(await box.exist(first, second, extra)).toEqual([true, true, false]);
  });

  test("a holder that loses the lease stops writing, and does not release it", async () => {
    const box = await cluster.proxied();
    const later = deployment("later");
    box.proxy.intercept = async ({ isWrite, url }) => {
      if (!isWrite || !url.includes("configmaps/a?")) return;
      await box.edit(lease, { spec: { holderIdentity: "usurper" } });
      // Until the run has looked at who holds the lease now, and had time to act on that.
      await eventually(() => box.proxy.requests.some(({ method, url }) => method === "GET" && url.includes("leases")));
      await sleep(2000);
    };
    expect((await box.project.set([configMap("a"), later]).applyFails()).text).toContain("was taken by usurper");
    expect(await box.exist(later)).toEqual([false]);
    expect((await box.get(lease)).spec.holderIdentity).toBe("usurper");
  });

  test("Ctrl-C stops promptly, releases the lease and leaves true state", async () => {
    const box = await cluster.proxied();
    await box.project.set([configMap("a"), configMap("old")]).apply();
    const { child, done } = box.project.set([configMap("a", { key: "new" }), stuck]).start("apply");
    await eventually(() => box.proxy.requests.some(({ url }) => url.includes("watch=1")));
    process.kill(-child.pid!, "SIGINT");
    expect((await fails(done)).text).toContain("The run was interrupted");
    expect(await box.exist(lease)).toEqual([false]);
    const { objects, result } = box.project.attributesOf("manifests_set");
    expect(result).toBe("unfinished");
    expect(Object.values(objects).map((text: any) => JSON.parse(text).data?.key)).toEqual(["new", "value", undefined]);
    await box.project.set([configMap("a")]).apply();
    expect(await box.exist(stuck, configMap("old"))).toEqual([false, false]);
  });

  test("a provider whose Terraform is killed stops, and releases the lease", async () => {
    const box = await cluster.sandbox();
    await box.project.set([stuck]).init();
    const { child } = box.project.start("apply");
    await eventually(() => box.get(stuck));
    child.kill("SIGKILL");
    expect(await eventually(async () => !(await box.get(lease)), 10)).toBe(true);
  });
});

describe.concurrent("passing faults", () => {
  test("apply, plan and destroy converge through 429, 503, resets and lost answers", async () => {
    const box = await cluster.proxied();
    const faults: Fault[] = [
      status(429, "slow down"),
      status(503, "busy"),
      "reset",
      "lose answer",
      { status: 502, body: "<html>Bad Gateway</html>" },
      status(500, "etcdserver: leader changed"),
    ];
    box.proxy.intercept = () =>
      box.proxy.requests.length % 5 === 0 && faults[(box.proxy.requests.length / 5) % faults.length];
    const objects = [...mixed(40), deployment("web")];
    await box.project.set(objects).apply();
    expect(await box.exist(...objects)).not.toContain(false);
    await box.project.expectEmptyPlan();
    await box.project.destroy();
    expect(await box.exist(...objects)).not.toContain(true);
  });

  test("Retry-After is honoured", async () => {
    const box = await cluster.proxied();
    const times: number[] = [];
    box.proxy.intercept = ({ isWrite, url }) =>
      isWrite &&
      url.includes("configmaps/a?") &&
      times.push(Date.now()) === 1 &&
      status(429, "slow down", { "retry-after": "2" });
    await box.project.set([configMap("a")]).apply();
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(1990);
  });

  test("dead aggregated APIs hold nothing up, and are never taken for empty", async () => {
    const box = await cluster.sandbox();
    const [first, second] = ["first", "second"].map((name) => namespace(`${box.namespace}-${name}`));
    const inside = inNamespace(first.metadata.name, configMap("a"));
    await box.create(deadApi("metrics.k8s.io"));
    await box.project.set([first, second, inside]).apply();
    await box.project.expectEmptyPlan();
    await box.project.set([second]).apply();
    expect(await box.exist(inside)).toEqual([false]);
    expect((await box.get(first))?.status.phase).not.toBe("Active");

    await box.create(deadApi("dead.example.com"));
    expect((await box.project.destroy()).text).toContain("it holds anything of dead.example.com/v1 (that API is down)");
    expect((await box.project.set([widget("dead", "w")], { timeout: 1 }).applyFails()).text).toContain("503");
  });
});

test("the API server restarts in the middle of an apply", async () => {
  const box = await cluster.sandbox();
  const objects = mixed(400);
  const applying = box.project.set(objects, { wait: false }).apply();
  await eventually(() => box.get(objects[0]));
  await box.plane.restartApiServer();
  await applying;
  expect(await box.exist(...objects)).not.toContain(false);
});
