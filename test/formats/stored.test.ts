import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Manifests } from "../../src";
import { FIELD_MANAGER } from "../../src/kube/client";
import { startControlPlane } from "../../src/testing";
import { useControlPlane, Sandbox } from "../support/cluster";
import { chartBox } from "../support/helm";
import { configMap, inNamespace, job, secret, widgetDefinition } from "../support/objects";
import { storedChart } from "./stored-chart";
import { declareStored } from "./stored-stack";

// The fixture is what version 1 left in a state file and in a cluster. Never edit it: add another beside it.
const fixture = JSON.parse(readFileSync(`${__dirname}/fixtures/version-1.json`, "utf8"));
const cluster = useControlPlane({ controllers: false });
const inventory = inNamespace("default", configMap("cdktf-manifests.test.app"));

/** Writes an object with the owners that it had. */
async function restore({ plane }: Sandbox, { metadata: { managedFields, ...metadata }, ...object }: any) {
  const type = (await plane.client.discovery.find(object))!;
  await plane.client.create(type, { ...object, metadata }, { fieldManager: FIELD_MANAGER });
  await plane.client.mergePatch(type, metadata, { metadata: { managedFields } });
}

describe.sequential("what version 1 stored", () => {
  let box: Awaited<ReturnType<typeof cluster.proxied>>;

  test("opens with no change to any resource, and an apply writes nothing", async () => {
    box = await cluster.proxied();
    box.project.connection.namespace = "default";
    for (const object of fixture.objects) await restore(box, object);
    writeFileSync(box.project.statePath, JSON.stringify(fixture.state));
    const uids = await box.uids(...fixture.objects);
    expect((await box.project.synth(declareStored).apply()).text).toContain("0 added, 0 changed, 0 destroyed");
    await box.project.expectEmptyPlan();
    expect(await box.uids(...fixture.objects)).toEqual(uids);
    expect(box.proxy.writes).toEqual([]);
  });

  test("is left alone when a newer release has written the state, the inventory or a mark", async () => {
    const { project } = box;
    const state = project.stateText;
    writeFileSync(project.statePath, state.replace('"schema_version": 1', '"schema_version": 2'));
    expect((await project.planFails()).text).toMatch(/newer (provider version|release)/);
    writeFileSync(project.statePath, state);

    const { data } = await box.get(inventory);
    await box.edit(inventory, { data: { "inventory.json": '{"v":2}' } });
    expect((await project.planFails()).text).toContain("was written by a newer release");
    await box.edit(inventory, { data });

    const member = inNamespace("default", configMap("plain"));
    const { annotations } = (await box.get(member)).metadata;
    await box.edit(member, {
      metadata: {
        annotations: { "cdktf-manifests/owner": annotations["cdktf-manifests/owner"].replace('"v":1', '"v":2') },
      },
    });
    expect((await project.planFails()).text).toContain("A newer release of cdktf-manifests wrote this object");
    await box.edit(member, { metadata: { annotations } });
  });

  test("is destroyed, but for what was adopted, retained or only patched", async () => {
    await box.project.destroy();
    const exist = await box.exist(...fixture.objects);
    expect(
      fixture.objects
        .filter((_: unknown, index: number) => exist[index])
        .map(({ metadata }: any) => metadata.name)
        .sort(),
    ).toEqual(["adopted", "patched", "retained"]);
  });
});

test("a chart that version 1 applied goes on as a release, with its UIDs and passwords and no hook", async () => {
  const stored = JSON.parse(readFileSync(`${__dirname}/fixtures/chart-version-1.json`, "utf8"));
  const plane = await startControlPlane();
  cluster.closeLater({ close: () => plane.stop() });
  const box = chartBox(new Sandbox(plane, "default"));
  for (const object of stored.objects) await restore(box, object);
  writeFileSync(box.project.statePath, JSON.stringify(stored.state));
  const login = secret("login", {});
  const state = async () => [await box.uids(...stored.objects), (await box.get(login)).data];
  const before = await state();
  // Without the ignoreFields that it needed for its random password.
  const synth = (greeting?: string) =>
    box.synth((stack, cluster) => new Manifests(stack, "app", { cluster, helm: storedChart(stack, greeting).helm }));

  await synth().apply();
  expect([await state(), await box.history()]).toEqual([before, ["1 deployed"]]);
  await synth().expectEmptyPlan();
  const hookRun = await box.uids(job("migrate"));
  await synth("again").apply();
  expect(await box.uids(job("migrate"))).not.toEqual(hookRun);
  await box.project.destroy();
  expect(await box.exist(login, widgetDefinition("stored"))).toEqual([false, true]);
});
