import { describe, expect, test } from "vitest";
import { type Sandbox, useControlPlane } from "../support/cluster";
import {
  claim,
  configMap,
  deployment,
  inNamespace,
  namespace,
  ownedBy,
  serviceAccount,
  widget,
  widgetDefinition,
  withMetadata,
} from "../support/objects";
import { eventually } from "../support/programs";

const cluster = useControlPlane();
const kept = configMap("kept");
const createIn = (box: Sandbox, home: string, object: object) =>
  box.kubectl(["create", "-n", home, "-f", "-"], inNamespace(home, object));

/** Waits until the collector has dealt with all that was deleted so far. */
async function collected(box: Sandbox, witness: object) {
  await eventually(async () => !(await box.get(witness)));
}

const isLive = async (box: Sandbox, object: object) => {
  const live = await box.get(object);
  return live !== undefined && !live.metadata.deletionTimestamp;
};

describe.concurrent("a Namespace or a CRD", () => {
  test("stays for an object whose owner stays", async () => {
    const box = await cluster.sandbox();
    const [home, definition] = [namespace(`${box.namespace}-home`), widgetDefinition(box.namespace)];
    await box.project.set([home, definition]).apply();
    await box.create(kept);
    const theirs = [inNamespace(home.metadata.name, claim("theirs")), widget(box.namespace, "theirs")];
    await createIn(box, home.metadata.name, ownedBy(await box.get(namespace(box.namespace)), theirs[0]));
    await box.create(ownedBy(await box.get(kept), theirs[1]));
    const { text } = await box.project.destroy();
    expect(text).toMatch(/it holds PersistentVolumeClaim \S+theirs/);
    expect(text).toMatch(/it holds Widget \S+theirs/);
    for (const object of theirs) expect(await isLive(box, object)).toBe(true);
  });

  test("goes in spite of leaders' Leases, a mesh's certificate, and what a deleted member owned", async () => {
    const box = await cluster.sandbox();
    const home = `${box.namespace}-home`;
    await box.project.set([namespace(home), deployment("web")], { namespace: home }).apply();
    const lease = { apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: { name: "leader" } };
    const child = ownedBy(await box.get(inNamespace(home, deployment("web"))), configMap("child"));
    for (const object of [lease, configMap("istio-ca-root-cert"), child]) await createIn(box, home, object);
    await box.project.destroy();
    expect(await box.exist(namespace(home))).toEqual([false]);
  });

  test("that is forced names what goes with it, and waits for a plan that names a latecomer", async () => {
    const box = await cluster.sandbox();
    const home = `${box.namespace}-home`;
    await box.project.set([kept, namespace(home)], { forceDestroy: true }).apply();
    await createIn(box, home, configMap("theirs"));
    const { steps } = await box.project.set([kept], { forceDestroy: true }).savePlan();
    expect(steps).toContain(`delete ConfigMap ${home}/theirs: it goes with Namespace ${home}`);
    await createIn(box, home, configMap("late"));
    await box.project.apply("saved");
    expect(await isLive(box, namespace(home))).toBe(true);
    await box.project.apply();
    expect(await box.exist(namespace(home))).toEqual([false]);
  });

  test("named kube-flannel, with its default ServiceAccount, is applied, destroyed and applied again", async () => {
    const box = await cluster.proxied();
    const account = inNamespace("kube-flannel", { ...serviceAccount("default"), automountServiceAccountToken: false });
    // Kubernetes gets there first.
    box.proxy.intercept = async ({ isWrite, url }) =>
      void (isWrite && url.includes("serviceaccounts") && (await eventually(() => box.get(account))));
    box.project.set([namespace("kube-flannel"), account]);
    await box.project.apply();
    await box.project.destroy();
    expect(await box.exist(namespace("kube-flannel"))).toEqual([false]);
    await box.project.apply();
    expect((await box.get(account)).automountServiceAccountToken).toBe(false);
    await box.project.expectEmptyPlan();
  });

  test("goes although discovery lists a resource with no verbs", async () => {
    const box = await cluster.proxied();
    const home = namespace(`${box.namespace}-home`);
    await box.project.set([home]).apply();
    const resources = [{ name: "odd", kind: "Odd", namespaced: true, verbs: null }];
    box.proxy.intercept = ({ url }) =>
      url === "/apis/policy/v1" && { status: 200, body: JSON.stringify({ resources }) };
    await box.project.destroy();
    expect(await box.exist(home)).toEqual([false]);
  });
});

describe.concurrent("claims", () => {
  const database = (app = "db") => ({
    ...deployment("db", {
      app,
      persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete" },
      volumeClaimTemplates: [claim("data")],
    }),
    kind: "StatefulSet",
  });
  const data = claim("data-db-0");
  const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "db-0" } };
  const untilOwned = (box: Sandbox) => eventually(async () => (await box.get(data))?.metadata.ownerReferences);

  test.for(["prune", "destroy", "replace"])(
    "outlive their StatefulSet through a %s, and the plan names them",
    async (how) => {
      const box = await cluster.sandbox();
      await box.project.set([kept, database()]).apply();
      await untilOwned(box);
      const before = await box.uids(data);
      if (how === "prune") box.project.set([kept]);
      if (how === "replace")
        box.project.set([kept, database("new")], { wait: false, replaceImmutable: [{ kind: "StatefulSet" }] });
      const { steps } = await box.project.savePlan(...(how === "destroy" ? ["-destroy"] : []));
      expect(steps).toContainEqual(
        expect.stringContaining(
          `keep PersistentVolumeClaim ${box.namespace}/data-db-0: it holds data, and outlives StatefulSet`,
        ),
      );
      const [podUid] = await box.uids(pod);
      await box.project.apply("saved");
      await eventually(async () => (await box.uids(pod))[0] !== podUid);
      expect([await isLive(box, data), await box.uids(data)]).toEqual([true, before]);
      if (how !== "replace") expect((await box.get(data)).metadata.ownerReferences).toBeUndefined();
    },
  );

  test("go with forceDestroy, which the plan says", async () => {
    const box = await cluster.sandbox();
    await box.project.set([kept, database()], { forceDestroy: true }).apply();
    await untilOwned(box);
    const { steps } = await box.project.savePlan("-destroy");
    expect(steps).toEqual([
      `delete PersistentVolumeClaim ${box.namespace}/data-db-0: it goes with StatefulSet ${box.namespace}/db`,
    ]);
    await box.project.apply("saved");
    await collected(box, data);
  });

  test("outlive an operator's resource that is renamed, at any depth, though the operator claims them back", async () => {
    const box = await cluster.proxied();
    const [definition, old] = [widgetDefinition(box.namespace), widget(box.namespace, "old")];
    await box.project.set([definition, old]).apply();
    const owner = await box.get(old);
    await box.create(ownedBy(owner, claim("direct")), ownedBy(owner, configMap("between")));
    await box.create(ownedBy(await box.get(configMap("between")), claim("deep")));
    const { ownerReferences } = (await box.get(claim("direct"))).metadata;
    box.proxy.intercept = async ({ method, url }) => {
      if (method !== "DELETE" || !url.endsWith("widgets/old")) return;
      const others = (await box.get(claim("direct"))).metadata.ownerReferences?.filter(
        ({ uid }: any) => uid !== owner.metadata.uid,
      );
      await box.edit(claim("direct"), { metadata: { ownerReferences: [...ownerReferences, ...(others ?? [])] } });
    };
    const { steps } = await box.project.set([definition, widget(box.namespace, "new")]).savePlan();
    expect(steps.filter((line) => line.startsWith("keep PersistentVolumeClaim"))).toHaveLength(2);
    await box.project.apply("saved");
    await collected(box, configMap("between"));
    for (const name of ["direct", "deep"]) expect(await isLive(box, claim(name))).toBe(true);
  });

  test("of a Pod's ephemeral volume go with it", async () => {
    const box = await cluster.sandbox();
    const volumes = [{ name: "scratch", ephemeral: { volumeClaimTemplate: { spec: claim("").spec } } }];
    await box.project.set([kept, deployment("web", { pod: { volumes } })]).apply();
    const claims = async () => JSON.parse((await box.kubectl("get pvc -o json")).stdout).items;
    const [{ metadata }] = await eventually(async () => ((await claims()).length > 0 ? claims() : undefined));
    expect((await box.project.set([kept]).savePlan()).steps).toEqual([`delete Deployment ${box.namespace}/web`]);
    await box.project.apply("saved");
    await collected(box, withMetadata(claim(""), { name: metadata.name }));
  });
});
