import { describe, expect, test } from "vitest";
import { useControlPlane } from "../support/cluster";
import {
  configMap,
  namespace,
  ownedBy,
  serviceAccount,
  widget,
  widgetDefinition,
  withMetadata,
} from "../support/objects";
import { eventually, fails } from "../support/programs";

// The garbage collector looks for new kinds every 30 seconds. Starting it by hand decides what it knows.
const cluster = useControlPlane({ controllers: false });

describe.concurrent("while the garbage collector does not know a kind", () => {
  test.for(["Namespaced", "Cluster"])("a %s resource that owns nothing is destroyed", async (scope) => {
    const box = await cluster.sandbox();
    const definition = widgetDefinition(box.namespace, { scope });
    await box.project.set([definition, widget(box.namespace, "w")], { timeout: 60 }).apply();
    await box.project.destroy();
    expect(await box.exist(definition)).toEqual([false]);
  });

  test("a resource that owns nothing still waits for its controller's finalizer", async () => {
    const box = await cluster.sandbox();
    const resource = withMetadata(widget(box.namespace, "w"), { finalizers: ["example.com/guard"] });
    await box.project.set([widgetDefinition(box.namespace), resource], { timeout: 60 }).apply();
    const destroying = box.project.destroy();
    await eventually(async () => {
      const { deletionTimestamp, finalizers } = (await box.get(resource)).metadata;
      return deletionTimestamp && finalizers.join() === "example.com/guard";
    });
    await box.edit(resource, { metadata: { finalizers: null } });
    await destroying;
  });

  test("an identity that cannot see every kind does not take a resource for one that owns nothing", async () => {
    const box = await cluster.sandbox();
    const owner = widget(box.namespace, "owner");
    await box.define(widgetDefinition(box.namespace));
    const apiGroups = ["", "coordination.k8s.io", `${box.namespace}.example.com`];
    box.project.connection = await box.user("narrow", [
      { apiGroups, resources: ["configmaps", "leases", "widgets"], verbs: ["*"] },
    ]);
    await box.project.set([owner], { timeout: 5 }).apply();
    await box.create(ownedBy(await box.get(owner), serviceAccount("unseen")));
    expect((await fails(box.project.terraform("destroy"))).text).toContain("It did not go within the timeout");
    expect(await box.exist(owner)).toEqual([true]);
  });

  test.for([
    ["Namespaced", "ConfigMap", configMap],
    ["Cluster", "ConfigMap", configMap],
    ["Cluster", "Namespace", namespace],
  ] as const)("a %s resource stays for the %s that it owns, which is named", async ([scope, kind, make]) => {
    const box = await cluster.sandbox();
    const owner = widget(box.namespace, "owner");
    await box.define(widgetDefinition(box.namespace, { scope }));
    await box.project.set([owner], { timeout: 10 }).apply();
    await box.create(ownedBy(await box.get(owner), make(`${box.namespace}-child`)));
    expect((await fails(box.project.terraform("destroy"))).text).toMatch(
      new RegExp(`It waits for what it owns: ${kind} \\S*${box.namespace}-child`),
    );
    expect((await box.get(owner)).metadata.finalizers).toEqual(["foregroundDeletion"]);
  });
});

test("a CRD changes its scope with the set's resources, and what those then own is not collected", async () => {
  const changes = [
    { box: await cluster.sandbox(), before: "Namespaced", after: "Cluster" },
    { box: await cluster.sandbox(), before: "Cluster", after: "Namespaced" },
  ];
  const objects = (group: string, scope: string) => [widgetDefinition(group, { scope }), widget(group, "w")];
  const collectorCatchesUp = async ({ box }: (typeof changes)[number]) => {
    const absent = { ...configMap("absent"), metadata: { name: "absent", uid: crypto.randomUUID() } };
    await box.create(ownedBy(absent, configMap("orphan")));
    await eventually(async () => !(await box.get(configMap("orphan"))));
  };
  await Promise.all(changes.map(({ box, before }) => box.project.set(objects(box.namespace, before)).apply()));
  cluster.plane.startControllers();
  await Promise.all(changes.map(collectorCatchesUp));

  await Promise.all(
    changes.map(async (change) => {
      const { box, after } = change;
      const [definition, resource] = objects(box.namespace, after);
      await box.project
        .set([definition, resource], { replaceImmutable: [{ kind: "CustomResourceDefinition" }] })
        .apply();
      const { items } = JSON.parse((await box.kubectl(`get ${definition.metadata.name} -A -o json`)).stdout);
      expect(items.map(({ metadata }: any) => [metadata.name, metadata.namespace])).toEqual([
        ["w", after === "Cluster" ? undefined : box.namespace],
      ]);
      await box.create(ownedBy(items[0], configMap("child")));
      await collectorCatchesUp(change);
      await box.project.expectEmptyPlan();
      expect(await box.exist(configMap("child"))).toEqual([true]);

      await box.kubectl("delete configmap child");
      await box.project.destroy();
      expect(await box.exist(definition)).toEqual([false]);
    }),
  );
});
