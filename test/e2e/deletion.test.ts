import { describe, expect, test } from "vitest";
import { connect } from "../../src/client";
import { useControlPlane } from "../support/cluster";
import {
  claim,
  configMap,
  deployment,
  inNamespace,
  job,
  namespace,
  ownedBy,
  service,
  serviceAccount,
  widget,
  widgetDefinition,
  withMetadata,
} from "../support/objects";
import { eventually, fails, sleep } from "../support/programs";
import { hooked, startWebhook, untilRefused, webhookConfiguration } from "../support/webhook";

const cluster = useControlPlane();
const [kept, dropped] = [configMap("kept"), configMap("dropped")];

const replacingCrds = { replaceImmutable: [{ kind: "CustomResourceDefinition" }] };

describe.concurrent("order", () => {
  test("one apply puts everything in order, whatever the order of the manifests", async () => {
    const box = await cluster.proxied();
    const home = `${box.namespace}-new`;
    const hook = webhookConfiguration("Validating", box.namespace, { service: { namespace: home, name: "web" } });
    const migrated = withMetadata(configMap("migrated"), {
      annotations: { "config.kubernetes.io/depends-on": `batch/namespaces/${home}/Job/migrate` },
    });
    const objects = [
      widget(box.namespace, "w"),
      hook,
      migrated,
      deployment("web"),
      job("migrate"),
      service("web"),
      widgetDefinition(box.namespace),
      namespace(home),
    ];
    await box.project.set(objects, { namespace: home }).apply();
    const position = (part: string) => box.proxy.writes.findIndex(({ url }) => url.includes(part));
    const order = [
      `/api/v1/namespaces/${home}?`,
      "services/web",
      "deployments/web",
      "validatingwebhookconfigurations",
      "widgets/w",
    ].map(position);
    expect(order).toEqual(order.toSorted((a, b) => a - b));
    expect(order[0]).toBeGreaterThan(0);
    const [done, after] = await Promise.all([job("migrate"), migrated].map((each) => box.get(inNamespace(home, each))));
    expect(Number(after.metadata.resourceVersion)).toBeGreaterThan(Number(done.metadata.resourceVersion));
  });

  test("destroy waits for finalizers and dependents while their controller runs, and strips none", async () => {
    const box = await cluster.sandbox();
    const guarded = { finalizers: ["example.com/guard"] };
    const [resource, balancer, controller] = [
      widget(box.namespace, "w"),
      service("public", { type: "LoadBalancer" }),
      deployment("controller"),
    ];
    const objects = [widgetDefinition(box.namespace), resource, balancer, controller];
    await box.project.set(objects).apply();
    await box.project.set(objects, { timeout: 3 }).apply();
    const child = ownedBy(await box.get(resource), withMetadata(configMap("child"), guarded), {
      blockOwnerDeletion: true,
    });
    await box.create(child);
    await box.edit(balancer, { metadata: guarded });

    expect((await fails(box.project.terraform("destroy"))).text).toContain(
      "It waits for the finalizers example.com/guard",
    );
    expect(await box.exist(resource, balancer, controller)).toEqual([true, true, true]);
    await box.edit(balancer, { metadata: { finalizers: null } });
    await eventually(async () => (await box.get(child)).metadata.deletionTimestamp);
    await fails(box.project.terraform("destroy"));
    expect(await box.exist(controller)).toEqual([true]);
    await box.edit(child, { metadata: { finalizers: null } });
    await eventually(async () => !(await box.get(resource)));
    await eventually(async () => (await box.project.terraform("destroy")).code === 0);
    expect(await box.exist(controller, widgetDefinition(box.namespace))).toEqual([false, false]);
  });
});

describe.concurrent("pruning", () => {
  test("what leaves is listed in the plan and pruned, but a claim only with forceDestroy", async () => {
    const box = await cluster.sandbox();
    await box.project.set([kept, dropped, claim("data"), claim("scratch")]).apply();
    const { text } = await box.project
      .set([kept], { forceDestroy: [{ kind: "PersistentVolumeClaim", name: "scratch" }] })
      .plan();
    expect(text).toMatch(/will delete 2 objects.*- ConfigMap \S+dropped - PersistentVolumeClaim \S+scratch/);
    expect(text).toMatch(/PersistentVolumeClaim \S+data: it holds data/);
    await box.project.apply();
    expect(await box.exist(kept, dropped, claim("data"), claim("scratch"))).toEqual([true, false, true, false]);
    await box.project.expectEmptyPlan();

    const before = await box.uids(claim("data"));
    await box.project.set([kept, claim("data")]).apply();
    await box.project.destroy();
    expect(await box.uids(claim("data"))).toEqual(before);
  });

  test("aggregated ClusterRoles that feed each other are not written back after their deletion", async () => {
    const box = await cluster.sandbox();
    const client = cluster.closeLater(connect(box.connection));
    const role = (level: number, rest: object) => ({
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRole",
      metadata: { name: `${box.namespace}-${level}`, labels: { [box.namespace]: `${level}` } },
      ...rest,
    });
    const chain = Array.from({ length: 20 }, (_, level) =>
      role(level + 1, {
        aggregationRule: { clusterRoleSelectors: [{ matchLabels: { [box.namespace]: `${level}` } }] },
      }),
    );
    const objects = [role(0, { rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }] }), ...chain];
    for (let round = 0; round < 5; round++) {
      await client.apply({ name: "roles", objects });
      await eventually(async () => (await box.get(chain.at(-1))).rules?.length);
      await client.delete({ name: "roles" });
      await sleep(200);
      expect(await box.exist(...objects)).not.toContain(true);
    }
  });

  test("a replacement is ready before what it replaces is pruned", async () => {
    const box = await cluster.sandbox();
    await box.project.set([deployment("old")]).apply();
    await box.project.set([deployment("new", { container: { image: "web:missing" } })], { timeout: 2 }).applyFails();
    expect(await box.exist(deployment("old"))).toEqual([true]);
    await box.project.set([deployment("new")]).apply();
    expect(await box.exist(deployment("old"))).toEqual([false]);
  });

  test("neither a namesake nor a child with copied marks is ever deleted", async () => {
    const box = await cluster.sandbox();
    await box.project.set([kept, dropped, configMap("twin")]).apply();
    const { labels, annotations } = (await box.get(kept)).metadata;
    await box.kubectl("delete configmap dropped twin");
    const strangers = [
      dropped,
      withMetadata(configMap("twin"), { labels, annotations }),
      withMetadata(configMap("child"), { labels, annotations }),
    ];
    await box.create(...strangers);
    const before = await box.uids(...strangers);
    await box.project.set([kept]).apply();
    await box.project.destroy();
    expect(await box.uids(kept, ...strangers)).toEqual([undefined, ...before]);
  });

  test("a namesake that appears between the check and the deletion survives", async () => {
    const box = await cluster.proxied();
    await box.project.set([kept, dropped]).apply();
    box.proxy.intercept = async ({ method, url }) => {
      if (method !== "DELETE" || !url.includes("dropped")) return;
      await box.kubectl("delete configmap dropped");
      await box.create(configMap("dropped", { owner: "them" }));
    };
    await box.project.set([kept]).apply();
    expect((await box.get(dropped)).data).toEqual({ owner: "them" });
  });

  test("a Namespace and a CRD that others use stay, can be taken up again, and go with forceDestroy", async () => {
    const box = await cluster.sandbox();
    const [home, definition] = [namespace(`${box.namespace}-home`), widgetDefinition(box.namespace)];
    const objects = [home, definition, inNamespace(home.metadata.name, kept)];
    await box.project.set(objects).apply();
    const theirs = [inNamespace(home.metadata.name, configMap("theirs")), widget(box.namespace, "theirs")];
    await box.create(theirs[1]);
    await box.kubectl(["create", "configmap", "theirs", "-n", home.metadata.name]);

    const { text } = await box.project.destroy();
    expect(text).toContain(`it holds ConfigMap ${home.metadata.name}/theirs.`);
    expect(text).toContain(`it holds Widget ${box.namespace}/theirs.`);
    expect(await box.exist(...objects, ...theirs)).toEqual([true, true, false, true, true]);

    await box.project.set(objects, { forceDestroy: true }).apply();
    await box.project.destroy();
    expect(await box.exist(home, definition)).toEqual([false, false]);
  });

  test("what Kubernetes and controllers made does not hold a Namespace, but what is still declared does", async () => {
    const box = await cluster.sandbox();
    const home = namespace(`${box.namespace}-home`);
    const contents = [deployment("web"), service("web"), serviceAccount("web")].map((each) =>
      inNamespace(home.metadata.name, each),
    );
    await box.project.set([home, ...contents]).apply();
    await box.project.set(contents, { forceDestroy: true }).apply();
    await sleep(200);
    expect((await box.get(home)).status.phase).toBe("Active");
    await box.project.set([home, ...contents]).apply();
    await box.project.destroy();
    expect(await box.exist(home)).toEqual([false]);
  });

  test("a Namespace that is being deleted comes back with what was still in it", async () => {
    const box = await cluster.proxied();
    const client = cluster.closeLater(connect(box.project.connection));
    const home = namespace(`${box.namespace}-home`);
    const set = { name: "app", objects: [home, inNamespace(home.metadata.name, kept)] };
    await client.apply(set);
    const before = await box.uids(...set.objects);
    // The ConfigMap is read while it is still there, and the Namespace once it is terminating.
    box.proxy.intercept = async ({ url }) => {
      if (!url.endsWith(home.metadata.name)) return;
      box.proxy.intercept = () => undefined;
      await box.kubectl(`delete namespace ${home.metadata.name} --wait=false`);
    };
    await client.apply(set);
    const after = await box.uids(...set.objects);
    expect(after).toEqual([expect.any(String), expect.any(String)]);
    expect(after.filter((uid) => before.includes(uid))).toEqual([]);
  });

  test("Kubernetes' own Namespaces are never deleted", async () => {
    const box = await cluster.sandbox();
    await box.project.set([namespace("kube-public")], { adopt: true, forceDestroy: true }).apply();
    await box.project.destroy();
    expect((await box.get(namespace("kube-public"))).status.phase).toBe("Active");
  });

  test("retain releases, also when the selector leaves with its object", async () => {
    const box = await cluster.sandbox();
    await box.project.set([kept, dropped], { retain: [{ kind: "ConfigMap", name: "dropped" }] }).apply();
    await box.project.set([kept]).apply();
    const { metadata } = await box.get(dropped);
    expect([metadata.labels, metadata.annotations]).toEqual([undefined, undefined]);
  });
});

describe.concurrent("immutable fields", () => {
  test("refused at plan by name; with replaceImmutable that object alone is replaced", async () => {
    const box = await cluster.sandbox();
    const frozen = (key: string) => ({ ...configMap("frozen", { key }), immutable: true });
    const after = [kept, deployment("web", { app: "new" }), frozen("new")];
    await box.project.set([kept, deployment("web"), frozen("old")]).apply();
    const before = await box.uids(...after);
    const { text } = await box.project.set(after).planFails();
    expect(text).toMatch(/Deployment \S+ spec.selector cannot change.*replaceImmutable/);
    expect(text).toMatch(/frozen data\S* cannot change/);

    expect((await box.project.set(after, { replaceImmutable: true }).plan()).text).toMatch(
      /will replace objects.*- Deployment \S+web/,
    );
    await box.project.apply();
    expect((await box.uids(...after)).map((uid, index) => uid === before[index])).toEqual([true, false, false]);
    await box.project.expectEmptyPlan();
  });

  test("nothing is deleted for a body that would not be accepted", async () => {
    const box = await cluster.sandbox();
    const hook = cluster.closeLater(await startWebhook(box));
    await box.project.set([hooked(deployment("web"))]).apply();
    const before = await box.uids(deployment("web"));
    // An update is refused for its immutable field before any webhook sees it, so only a trial create finds this.
    hook.decide = () => ({ deny: "no new deployments" });
    await box.create(webhookConfiguration("Validating", box.namespace, hook.clientConfig));
    await untilRefused(box, deployment("probe"));
    expect(
      (await box.project.set([hooked(deployment("web", { app: "new" }))], { replaceImmutable: true }).applyFails())
        .text,
    ).toContain("no new deployments");
    expect(await box.uids(deployment("web"))).toEqual(before);
  });

  test("a CRD changes its kind, and a resource that keeps its name is not pruned with the old kind", async () => {
    const box = await cluster.sandbox();
    const objects = (kind: string) => [
      widgetDefinition(box.namespace, { names: { kind, plural: "widgets" } }),
      { ...widget(box.namespace, "w"), kind },
    ];
    await box.project.set(objects("Widget")).apply();
    await box.project.set(objects("Gadget"), replacingCrds).apply();
    expect((await box.get(objects("Gadget")[1])).metadata.deletionTimestamp).toBeUndefined();
    await box.project.expectEmptyPlan();
  });

  test("the run after an interrupted replacement of a CRD keeps it away too", async () => {
    const box = await cluster.sandbox();
    const client = cluster.closeLater(connect(box.connection));
    const set = (scope: string) => ({
      name: "app",
      objects: [widgetDefinition(box.namespace, { scope })],
      ...replacingCrds,
    });
    await client.apply(set("Namespaced"));
    for (let round = 0; round < 2; round++) {
      const controller = new AbortController();
      const onProgress = ({ detail }: any) => detail?.includes("stays away") && controller.abort(new Error("paused"));
      await expect(client.apply(set("Cluster"), { signal: controller.signal, onProgress })).rejects.toThrow("paused");
      expect(await box.exist(widgetDefinition(box.namespace))).toEqual([false]);
    }
  });

  test("`true` does not cover a StatefulSet whose claims go with it", async () => {
    const box = await cluster.sandbox();
    const database = (app: string) => ({
      ...deployment("db", { app, replicas: 0, persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete" } }),
      kind: "StatefulSet",
    });
    await box.project.set([database("old")]).apply();
    expect((await box.project.set([database("new")], { replaceImmutable: true }).planFails()).text).toContain(
      "name it in a replaceImmutable selector",
    );
    await box.project.set([database("new")], { replaceImmutable: [{ kind: "StatefulSet" }] }).apply();
  });

  test("a CRD is not replaced from under a retained resource, nor with too little time", async () => {
    const box = await cluster.sandbox();
    const objects = (scope: string) => [widgetDefinition(box.namespace, { scope }), widget(box.namespace, "w")];
    await box.project.set(objects("Namespaced")).apply();
    const refusal = async (options: object) =>
      (await box.project.set(objects("Cluster"), { ...replacingCrds, ...options }).planFails()).text;
    expect(await refusal({ retain: [{ kind: "Widget" }] })).toContain(`would delete Widget ${box.namespace}/w`);
    expect(await refusal({ timeout: 30 })).toContain("raise timeout to 60");
  });

  test("`true` does not cover a claim, but a selector does", async () => {
    const box = await cluster.sandbox();
    const changed = claim("data", { accessModes: ["ReadOnlyMany"] });
    await box.project.set([claim("data")]).apply();
    expect((await box.project.set([changed], { replaceImmutable: true }).planFails()).text).toContain(
      "name it in a replaceImmutable selector",
    );
    await box.project.set([changed], { replaceImmutable: [{ kind: "PersistentVolumeClaim" }] }).apply();
    expect((await box.get(changed)).spec.accessModes).toEqual(["ReadOnlyMany"]);
  });
});
