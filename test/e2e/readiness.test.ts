import { describe, expect, test } from "vitest";
import { useControlPlane } from "../support/cluster";
import { claim, configMap, deadApi, deployment, job, service, widget, widgetDefinition } from "../support/objects";
import { eventually } from "../support/programs";

const cluster = useControlPlane();

describe.concurrent("readiness", () => {
  test("workloads are ready when the apply returns, found by watching", async () => {
    const box = await cluster.proxied();
    const workloads = ["Deployment", "StatefulSet", "DaemonSet"].map((kind) => ({
      ...deployment(kind.toLowerCase()),
      kind,
    }));
    await box.project.set([...workloads, job("task")]).apply();
    const statuses = await Promise.all([...workloads, job("task")].map(async (each) => (await box.get(each)).status));
    expect(statuses).toMatchObject([
      { availableReplicas: 1 },
      { readyReplicas: 1 },
      { numberAvailable: 1 },
      { succeeded: 1 },
    ]);
    const watched = box.proxy.requests.flatMap(({ url }) => /(\w+)\?.*watch=1/.exec(url)?.[1] ?? []);
    expect(watched.sort()).toEqual(["daemonsets", "deployments", "jobs", "statefulsets"]);
  });

  test("a rollout that gives up fails then, with its condition and its Pods' reasons", async () => {
    const { project } = await cluster.sandbox();
    const { text } = await project
      .set([deployment("web", { progressDeadlineSeconds: 5, container: { image: "web:missing" } })])
      .applyFails();
    expect(text).toMatch(
      /objects\[0\] Deployment \S+web It failed. Progressing=False \(ProgressDeadlineExceeded\).*Pod web-\S+ container main: ImagePullBackOff/,
    );
  });

  test("a failed Job fails at once, though another object is still not ready", async () => {
    const { project } = await cluster.sandbox();
    const { text } = await project
      .set([job("task", { image: "task:failing" }), deployment("web", { container: { image: "web:missing" } })])
      .applyFails();
    expect(text).toMatch(/Job \S+task It failed.*BackoffLimitExceeded.*container main: Error, exit code 1/);
  });

  test("an unbound claim, a headless Service and a resource with no status do not hang", async () => {
    const box = await cluster.sandbox();
    const storageClass = {
      apiVersion: "storage.k8s.io/v1",
      kind: "StorageClass",
      metadata: { name: box.namespace },
      provisioner: "example.com/none",
      volumeBindingMode: "WaitForFirstConsumer",
    };
    const objects = [
      storageClass,
      claim("data", { storageClassName: box.namespace }),
      service("headless", { clusterIP: "None" }),
      widgetDefinition(box.namespace),
      widget(box.namespace, "w"),
    ];
    await box.project.set(objects, { timeout: 30 }).apply();
    expect((await box.get(claim("data"))).status.phase).toBe("Pending");
  });

  test.for([true, false])(
    "a Job that its TTL removes runs again only when its body changes (wait: %s)",
    async (wait) => {
      const box = await cluster.proxied();
      const task = (image: string) => job("task", { image, ttlSecondsAfterFinished: 0 });
      const runs = () => box.proxy.writes.filter(({ url }) => url.includes("jobs/task")).length;
      await box.project.set([task("task:1")], { wait }).apply();
      await eventually(async () => !(await box.get(task(""))));
      await box.project.expectEmptyPlan();
      await box.project.set([task("task:1"), configMap("unrelated")], { wait }).apply();
      await box.project.expectEmptyPlan();
      await box.project.sets({ renamed: { objects: [task("task:1")], wait } }).apply("-parallelism=1");
      await box.project.expectEmptyPlan();
      expect([runs(), await box.get(configMap("cdktf-manifests.test.app"))]).toEqual([1, undefined]);
      await box.project.sets({ renamed: { objects: [task("task:2")], wait } }).apply();
      expect(runs()).toBe(2);
    },
  );

  test("a failed Job that its TTL removed is run again", async () => {
    const box = await cluster.sandbox();
    const failing = job("task", { image: "task:failing", ttlSecondsAfterFinished: 0 });
    await box.project.set([failing]).applyFails();
    await eventually(async () => !(await box.get(failing)));
    expect((await box.project.applyFails()).text).toContain("BackoffLimitExceeded");
  });

  test("a custom resource is judged by its conditions, and waitFor waits even with wait: false", async () => {
    const box = await cluster.sandbox();
    const [definition, resource] = [widgetDefinition(box.namespace), widget(box.namespace, "w")];
    const report = (status: object) => box.edit(resource, { status }, "status");
    const waitFor = [
      { kind: "Widget", path: ".status.phase", value: "Done" },
      { kind: "Widget", condition: "Synced" },
    ];
    const applying = box.project.set([definition, resource], { wait: false, waitFor }).apply();
    await eventually(() => box.get(resource));
    await report({ phase: "Done" });
    expect(box.project.stateText).not.toContain('"type": "manifests_set"');
    await report({
      conditions: [
        { type: "Synced", status: "True" },
        { type: "Ready", status: "False", reason: "NoCapacity" },
      ],
    });
    await applying;

    const { text } = await box.project
      .set([definition, widget(box.namespace, "w", { size: 2 })], { timeout: 2 })
      .applyFails();
    expect(text).toContain("Ready=False (NoCapacity)");
  });

  test("an APIService that never answers is not ready", async () => {
    const box = await cluster.sandbox();
    expect((await box.project.set([deadApi("dead.example.com")], { timeout: 3 }).applyFails()).text).toContain(
      "Available=False (ServiceNotFound)",
    );
  });
});
