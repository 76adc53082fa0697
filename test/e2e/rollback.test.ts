import { readFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { connect } from "../../src/client";
import { cli, connectionFlags, startCli } from "../support/cli";
import { type Sandbox, useControlPlane } from "../support/cluster";
import { chart, chartBox, hook } from "../support/helm";
import {
  claim,
  configMap,
  decoded,
  deployment,
  inNamespace,
  job,
  namespace,
  secret,
  service,
} from "../support/objects";
import { eventually, fails, folder, start } from "../support/programs";
import { status } from "../support/proxy";

const cluster = useControlPlane();
const stuck = deployment("web", { container: { image: "web:missing" } });
const failing = job("migrate", { image: "task:failing" });
const imageOf = (live: any) => live.spec.template.spec.containers[0].image;

/** Applies through the client, and gives the error's message if it fails. */
function applier(box: Sandbox, connection = box.connection) {
  const client = cluster.closeLater(connect(connection));
  const apply = (objects: object[], more: any = {}, runOptions = {}) =>
    client.apply({ name: "app", objects, rollbackOnFailure: true, ...more }, runOptions).then(
      () => "applied",
      (error) => error.message as string,
    );
  return { client, apply };
}

describe.concurrent("progress", () => {
  test("a long wait says what for and why: on Terraform's terminal, in its log, and in status --watch", async () => {
    const box = await cluster.sandbox();
    const { binary, directory, env } = box.project.set([configMap("a"), service("web"), stuck]);
    await box.project.init();
    const log = path.join(folder(), "log");
    const watch = startCli(["status", "--watch", ...connectionFlags(box)]);
    // script gives Terraform a terminal. Its own output goes elsewhere, so all that is seen comes from the provider.
    const terminal = start("script", ["-qec", `${binary} apply -auto-approve >/dev/null`, "/dev/null"], {
      cwd: directory,
      env: { ...env, TF_LOG: "INFO", TF_LOG_PATH: log },
    });
    const line = `test.app: 2 of 3 ready; Deployment ${box.namespace}/web: ImagePullBackOff`;
    await eventually(() => watch.seen.stdout.includes(line));
    expect(terminal.seen.stdout).toBe("");
    await eventually(() => terminal.seen.stdout.includes(line));
    await box.kubectl("set image deployment/web main=web:1");
    const { code, stdout } = await terminal.done;
    expect([code, stdout.split(line).length - 1]).toEqual([0, 1]);
    expect(readFileSync(log, "utf8")).toContain(line);

    await eventually(() => watch.seen.stdout.endsWith("test.app: 3 of 3 ready\n"));
    watch.child.kill("SIGINT");
    const watched = await watch.done;
    expect([watched.code, watched.stdout.split(line).length - 1]).toEqual([0, 1]);
  });

  test("a long run of retries says why, with no Secret's value", async () => {
    const { project, proxy } = await cluster.proxied();
    const log = path.join(folder(), "log");
    Object.assign(project.env, { TF_LOG: "INFO", TF_LOG_PATH: log });
    proxy.intercept = ({ isWrite, url }) => isWrite && url.includes("/secrets/") && status(503, "no room for hunter2");
    await project.set([secret("login", { password: "hunter2" })]).init();
    const applied = project.apply();
    await eventually(() => readFileSync(log, "utf8").includes("still trying"));
    proxy.intercept = () => undefined;
    await applied;
    const stdout = readFileSync(log, "utf8");
    expect(stdout.match(/test\.app: still trying; .*no room for \(sensitive\)/g)).toHaveLength(1);
    expect(stdout).not.toContain("hunter2");
  });
});

describe.concurrent("rollbackOnFailure", () => {
  test("a stuck rollout is undone, the apply fails with its cause, and the old configuration plans no change", async () => {
    const box = await cluster.sandbox();
    const { project } = box;
    const options = { rollbackOnFailure: true, restartOnChange: true };
    const old = [
      configMap("a", { kept: "1", dropped: "1" }),
      secret("login", { password: "hunter-old" }),
      deployment("web"),
      configMap("leaving"),
    ];
    await project.set(old, options).apply();
    const uids = await box.uids(...old);

    const next = [
      configMap("a", { kept: "2", added: "2" }),
      secret("login", { password: "hunter-new" }),
      { ...stuck, spec: { ...stuck.spec, progressDeadlineSeconds: 5 } },
      configMap("new"),
    ];
    const { text } = await project.set(next, options).applyFails();
    expect(text).toMatch(
      /It failed.*ImagePullBackOff.*The apply was rolled back\. Put back: .*Removed: ConfigMap \S+\/new/,
    );
    expect(text + project.stateText).not.toMatch(/hunter-|aHVudGVy/);
    const [settings, login, web] = await Promise.all(old.map((object) => box.get(object)));
    expect([settings.data, decoded(login.data.password), imageOf(web)]).toEqual([
      old[0].data,
      "hunter-old",
      imageOf(old[2]),
    ]);
    expect(web.status).toMatchObject({
      observedGeneration: web.metadata.generation,
      replicas: 1,
      updatedReplicas: 1,
      availableReplicas: 1,
    });
    expect(await box.uids(...old, configMap("new"))).toEqual([...uids, undefined]);

    expect((await project.terraform("plan", "-detailed-exitcode")).code).toBe(2);
    expect((await project.set(old, options).plan()).text).toMatch(/No changes|0 to add, 0 to change, 0 to destroy/);
    await project.set([configMap("a", { kept: "3" })], options).apply();
    expect((await box.get(old[0])).data).toEqual({ kept: "3" });
  });

  test("a failed first apply leaves nothing, and no set", async () => {
    const box = await cluster.sandbox();
    const own = `${box.namespace}-own`;
    const objects = [namespace(own), inNamespace(own, configMap("a")), failing];
    const input = objects.map((object) => JSON.stringify(object)).join("\n---\n");
    const { stdout, stderr } = await fails(
      cli(["apply", "app", "-", "--rollback-on-failure", ...connectionFlags(box)], { input }),
    );
    expect([stdout, stderr]).toEqual([
      expect.stringContaining("rolling back"),
      expect.stringContaining("was rolled back."),
    ]);
    expect([await box.exist(...objects), await applier(box).client.status()]).toEqual([[false, false, false], []]);
  });

  test("claims, their Namespace, and retained or protected objects stay, and the next apply takes them up", async () => {
    const box = await cluster.sandbox();
    const { apply } = applier(box);
    const own = `${box.namespace}-own`;
    const staying = [namespace(own), inNamespace(own, claim("data")), configMap("retained"), configMap("protected")];
    const options = {
      forceDestroy: true,
      retain: [{ kind: "ConfigMap", name: "retained" }],
      protect: [{ kind: "ConfigMap", name: "protected" }],
    };
    expect(await apply([...staying, configMap("a"), failing], options)).toContain("was rolled back.");
    const uids = await box.uids(...staying);
    expect([uids.every(Boolean), await box.exist(configMap("a"), failing)]).toEqual([true, [false, false]]);
    expect(await apply(staying, { ...options, wait: false })).toBe("applied");
    expect(await box.uids(...staying)).toEqual(uids);
  });

  test("what was adopted, patched or replaced is as it was, with what others wrote meanwhile", async () => {
    const box = await cluster.sandbox();
    const { apply, client } = applier(box);
    const frozen = (key: string) => ({ ...configMap("frozen", { key }), immutable: true });
    await box.create(configMap("adopted", { key: "theirs" }), configMap("patched", { key: "theirs" }));
    await apply([frozen("old")]);
    const before = await Promise.all(["adopted", "patched"].map((name) => box.get(configMap(name))));

    const outcome = apply([frozen("new"), configMap("adopted"), stuck], {
      adopt: true,
      replaceImmutable: true,
      patches: [configMap("patched", { key: "ours", more: "ours" })],
    });
    await eventually(async () => (await box.get(configMap("patched"))).data.more);
    await box.edit(configMap("patched"), { data: { meanwhile: "theirs" } });
    await box.kubectl("delete deployment web");
    expect(await outcome).toContain("was rolled back.");
    const [adopted, patched] = await Promise.all(before.map((object) => box.get(object)));
    expect({ ...adopted.metadata, resourceVersion: "" }).toEqual({ ...before[0].metadata, resourceVersion: "" });
    expect([adopted.data, patched.data]).toEqual([{ key: "theirs" }, { key: "theirs", meanwhile: "theirs" }]);
    expect((await box.get(frozen(""))).data).toEqual({ key: "old" });
    expect(await client.diff({ name: "app", objects: [frozen("old")] })).toEqual([]);
  });

  test("a Service that made way for its successor comes back with its node port", async () => {
    const box = await cluster.sandbox();
    const { apply } = applier(box);
    const named = (name: string) => service(name, { type: "NodePort", ports: [{ port: 80, nodePort: 30123 }] });
    await apply([named("old")]);
    expect(await apply([named("new"), failing])).toContain("was rolled back.");
    expect([(await box.get(named("old")))?.spec.ports, await box.get(named("new"))]).toMatchObject([
      [{ nodePort: 30123 }],
      undefined,
    ]);
  });

  test("a chart whose last hook fails goes back to the revision in use", async () => {
    const box = chartBox(await cluster.sandbox());
    const check = hook("post-upgrade", job("check", { image: "task:{{ .Values.tag }}" }));
    const location = chart([configMap("a", { tag: "{{ .Values.tag }}" }), check]);
    const release = (tag: string) => box.release(location, { tag }, { rollbackOnFailure: true });
    await release("one").apply();
    expect((await release("failing").applyFails()).text).toMatch(
      /post-upgrade hook failed.*Pod check-\S+ container.*was rolled back\./,
    );
    expect([(await box.get(configMap("a"))).data, await box.history()]).toEqual([{ tag: "one" }, ["1 deployed"]]);
    await release("one").expectEmptyPlan();
  });

  test("a StatefulSet gets past its stuck Pod, and the Pod that still serves is left alone", async () => {
    const box = await cluster.sandbox();
    const { apply } = applier(box);
    const database = (image: string) => ({
      ...deployment("db", { container: { image }, replicas: 2, serviceName: "db" }),
      kind: "StatefulSet",
    });
    const pod = (name: string) => box.get({ apiVersion: "v1", kind: "Pod", metadata: { name } });
    await apply([database("db:1")]);
    const { uid } = (await pod("db-0")).metadata;
    const outcome = apply([database("db:missing"), stuck], { timeout: 60 });
    await eventually(async () => (await pod("db-1"))?.spec.containers[0].image === "db:missing");
    await box.kubectl("delete deployment web");
    expect(await outcome).toContain("was rolled back.");
    expect([(await pod("db-0")).metadata.uid, (await pod("db-1")).spec.containers[0].image]).toEqual([uid, "db:1"]);
  });

  test("what was taken from another set gets its content back, and the next apply writes it again", async () => {
    const box = await cluster.sandbox();
    const { apply, client } = applier(box);
    await apply([configMap("a", { key: "old", dropped: "1" })], { name: "former" });
    expect(await apply([configMap("a"), failing], { takeOver: ["former"] })).toContain("was rolled back.");
    expect((await box.get(configMap("a"))).data).toEqual({ key: "old", dropped: "1" });
    expect(await client.status()).toMatchObject([
      { name: "app", members: [{ object: { name: "a" }, state: "ready" }] },
    ]);
    await apply([configMap("a")]);
    expect((await box.get(configMap("a"))).data).toEqual({ key: "value" });
  });

  test("a namesake that someone else made meanwhile is not deleted", async () => {
    const box = await cluster.sandbox();
    const outcome = applier(box).apply([configMap("a"), stuck]);
    await eventually(() => box.get(stuck));
    await box.kubectl("delete configmap a");
    await box.create(configMap("a", { key: "theirs" }));
    await box.kubectl("delete deployment web");
    expect(await outcome).toContain("was rolled back.");
    expect((await box.get(configMap("a"))).data).toEqual({ key: "theirs" });
  });

  test("what cannot be put back is named after the first cause, and the rest is put back", async () => {
    const box = await cluster.proxied();
    const { apply, client } = applier(box, { ...box.connection, host: box.proxy.host });
    await apply([configMap("a"), secret("login", { password: "hunter-old" })]);
    box.proxy.intercept = ({ isWrite, body }) =>
      isWrite && body.includes(btoa("hunter-old")) && status(400, "hunter-old is too old");
    const message = await apply([configMap("a", { key: "new" }), secret("login", { password: "hunter-new" }), failing]);
    expect(message).toMatch(
      /Job \S+\/migrate\s+It failed.*only in part.*Secret \S+\/login\s+The cluster refused its old content/s,
    );
    expect(message).not.toContain("hunter");
    expect([(await box.get(configMap("a"))).data, (await client.status())[0].state]).toEqual([
      { key: "value" },
      "applying",
    ]);
  });

  test("an apply that has used up its timeout still has time to go back", async () => {
    const box = await cluster.sandbox();
    expect(await applier(box).apply([stuck], { timeout: 3 })).toMatch(/not ready after 3 seconds.*was rolled back\./s);
    expect(await box.exist(stuck)).toEqual([false]);
  });

  test("an interrupted apply is not rolled back", async () => {
    const box = await cluster.sandbox();
    const interrupt = new AbortController();
    const onProgress = ({ type }: any) => type === "waiting" && interrupt.abort(new Error("Stopped."));
    expect(await applier(box).apply([stuck], {}, { signal: interrupt.signal, onProgress })).toBe("Stopped.");
    expect(await box.exist(stuck)).toEqual([true]);
  });
});
