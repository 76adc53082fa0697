import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { connect } from "../../src/client";
import { withoutServerFields } from "../../src/manifest/normalize";
import { type Sandbox, useControlPlane } from "../support/cluster";
import {
  configMap,
  deployment,
  job,
  namespace,
  service,
  serviceAccount,
  widget,
  widgetDefinition,
  withMetadata,
} from "../support/objects";
import { eventually } from "../support/programs";
import { status } from "../support/proxy";
import { hooked, startWebhook, webhookConfiguration } from "../support/webhook";

const cluster = useControlPlane({ controllers: false });
const RECREATE = { strategy: { type: "Recreate" } };

/** Applies a set, and checks that nothing is left to do. */
function applierFor(box: Sandbox, options: object = {}) {
  const client = cluster.closeLater(connect(box.project.connection));
  return async (...objects: object[]) => {
    const set = { name: "app", objects, wait: false, timeout: 20, ...options };
    const changes = await client.apply(set);
    expect(await client.diff(set)).toEqual([]);
    return changes.map(({ action }) => action);
  };
}

const patchAs = (box: Sandbox, manager: string, target: string, patch: object) =>
  box.kubectl(["patch", target, `--field-manager=${manager}`, "-p", JSON.stringify(patch)]);

describe.concurrent("an update", () => {
  test("keeps an id that a webhook gave once and the order that it sorts a list in", async () => {
    const box = await cluster.sandbox();
    const hook = cluster.closeLater(await startWebhook(box));
    hook.decide = ({ spec: { template } }) => ({
      patch: [
        {
          op: "add",
          path: "/spec/template/metadata/annotations",
          value: { id: randomUUID(), ...template.metadata.annotations },
        },
        {
          op: "add",
          path: "/spec/template/spec/containers/0/env",
          value: template.spec.containers[0].env.toSorted((a: any, b: any) => a.name.localeCompare(b.name)),
        },
      ],
    });
    await box.create(webhookConfiguration("Mutating", box.namespace, hook.clientConfig));
    const web = (spec: object) =>
      hooked(deployment("web", { container: { env: [{ name: "B" }, { name: "A" }] }, ...spec }));
    await eventually(async () => (await box.kubectl("create --dry-run=server -f -", web({})), hook.calls));
    const apply = applierFor(box);
    await apply(web({}));
    const { template } = (await box.get(web({}))).spec;
    await apply(web({ replicas: 2 }));
    await apply(web(RECREATE));
    expect((await box.get(web({}))).spec).toMatchObject({ ...RECREATE, template });
  });

  test("drops a controller's field only with its container, or where the server refuses it", async () => {
    const box = await cluster.sandbox();
    const apply = applierFor(box);
    const main = { name: "main", image: "example.com/web:1" };
    await apply(deployment("web", { pod: { containers: [main, { ...main, name: "old" }] } }));
    const env = [{ name: "THEIRS" }];
    const containers = ["main", "old"].map((name) => ({ name, env }));
    await patchAs(box, "operator", "deployment/web", {
      spec: { strategy: { rollingUpdate: { maxSurge: 3 } }, template: { spec: { containers } } },
    });
    await apply(deployment("web", RECREATE));
    const { spec } = await box.get(deployment("web"));
    expect(spec.strategy).toEqual(RECREATE.strategy);
    expect(spec.template.spec.containers).toMatchObject([{ ...main, env }]);
  });

  test("keeps a hand-added item that ignoreFields picks, and drops its neighbours and a repeated one", async () => {
    const box = await cluster.sandbox();
    const paths = ['.spec.template.spec.containers[*].env[?(@.name=="KEPT")].value'];
    const apply = applierFor(box, { ignoreFields: [{ kind: "Deployment", paths }] });
    const web = deployment("web", { container: { env: [{ name: "A", value: "1" }] } });
    await apply(web);
    await box.kubectl("set env deployment/web KEPT=1 GONE=1");
    const repeated = [{ op: "add", path: "/spec/template/spec/containers/0/env/-", value: { name: "A", value: "2" } }];
    await box.kubectl(["patch", "deployment/web", "--type=json", "-p", JSON.stringify(repeated)]);
    await apply(web);
    expect((await box.get(web)).spec.template.spec.containers[0].env).toEqual([
      { name: "A", value: "1" },
      { name: "KEPT", value: "1" },
    ]);
  });

  test("leaves a Pod and a restored Job what they were given, and runs neither again", async () => {
    const box = await cluster.sandbox();
    await box.create(serviceAccount("default"));
    const apply = applierFor(box);
    const pod = (image: string) => ({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "shell" },
      spec: { containers: [{ name: "main", image }] },
    });
    await apply(pod("shell:1"), job("task"));
    const backup: any = withoutServerFields(await box.get(job("task")));
    delete backup.spec.selector;
    delete backup.spec.template.metadata;
    await box.kubectl("delete job task");
    await box.kubectl("create --field-manager=velero-server -f -", backup);
    await box.kubectl("label pod/shell job/task stray=yes");
    const { spec } = await box.get(pod(""));
    expect(await apply(pod("shell:2"), job("task"))).toEqual(["update", "update"]);
    const live = await Promise.all([pod(""), job("task")].map((each) => box.get(each)));
    expect(live[0].spec).toEqual({ ...spec, containers: [{ ...spec.containers[0], image: "shell:2" }] });
    expect(live.map(({ metadata }) => metadata.labels.stray)).toEqual([undefined, undefined]);
  });

  test("undoes additions to a Namespace and a CRD, but strips no finalizer and rounds no integer", async () => {
    const box = await cluster.sandbox();
    const apply = applierFor(box);
    const objects = [
      namespace(`${box.namespace}-own`),
      widgetDefinition(box.namespace),
      widget(box.namespace, "w", { id: 9007199254740993n }),
    ];
    await apply(...objects);
    for (const each of objects)
      await box.edit(each, { metadata: { labels: { stray: "yes" }, finalizers: ["example.com/hold"] } });
    await box.edit(objects[1], { spec: { names: { shortNames: ["stray"] } } });
    await apply(...objects);
    const live = await Promise.all(objects.map((each) => box.get(each)));
    expect(live.map(({ metadata }) => [metadata.labels.stray, metadata.finalizers])).toEqual(
      Array(3).fill([undefined, ["example.com/hold"]]),
    );
    expect([live[1].spec.names.shortNames, live[2].spec.id]).toEqual([undefined, 9007199254740993n]);
  });

  test("takes a Service through every type, and names the holder of a port that is taken", async () => {
    const box = await cluster.sandbox();
    const apply = applierFor(box);
    const balancer = service("web", { type: "LoadBalancer", externalTrafficPolicy: "Local" });
    for (const each of [
      balancer,
      service("web"),
      service("web", { type: "ExternalName", externalName: "example.com" }),
      balancer,
    ]) {
      expect(await apply(each)).not.toContain("replace");
      expect((await box.get(each)).spec).toMatchObject(each.spec);
    }
    const fixed = (name: string) => service(name, { type: "NodePort", ports: [{ port: 80, nodePort: 30008 }] });
    await box.create(fixed("theirs"));
    await expect(apply(fixed("web"))).rejects.toThrow(/Service \S+theirs holds the node port 30008. Choose another/);
  });

  test("that stops between its two writes is finished by the next", async () => {
    const box = await cluster.proxied();
    const apply = applierFor(box);
    await apply(deployment("web"));
    box.proxy.intercept = ({ isWrite, url, headers }) =>
      isWrite &&
      url.includes("deployments") &&
      headers["content-type"] === "application/merge-patch+json" &&
      status(400, "stopped");
    await expect(apply(deployment("web", { ...RECREATE, minReadySeconds: 5 }))).rejects.toThrow("stopped");
    box.proxy.intercept = () => undefined;
    await apply(deployment("web", RECREATE));
    const { metadata, spec } = await box.get(deployment("web"));
    expect([spec.strategy, spec.minReadySeconds]).toEqual([RECREATE.strategy, undefined]);
    expect(metadata.managedFields).toMatchObject([{ manager: "cdktf-manifests", operation: "Apply" }]);
  });

  test("leaves alone what is added to a Namespace that createNamespace made", async () => {
    const box = await cluster.sandbox();
    const name = `${box.namespace}-shared`;
    const apply = applierFor(box, { namespace: name, createNamespace: true });
    await apply(configMap("a"));
    await box.kubectl(`label namespace ${name} mesh=on`);
    expect(await apply(withMetadata(configMap("a"), { labels: { edited: "yes" } }))).toEqual(["update"]);
    expect((await box.get(namespace(name))).metadata.labels.mesh).toBe("on");
  });
});
