import { Fn, Lazy, TerraformResource, TerraformVariable } from "cdktf";
import { describe, expect, test } from "vitest";
import { Manifests } from "../../src";
import { useControlPlane } from "../support/cluster";
import {
  configMap,
  decoded,
  deployment,
  inNamespace,
  namespace,
  secret,
  widget,
  widgetDefinition,
} from "../support/objects";
import { folder } from "../support/programs";
import { AWKWARD_TEXT } from "../support/text";

const cluster = useControlPlane();

describe.concurrent("what reaches the cluster", () => {
  test("literals arrive byte for byte, and only real references resolve", async () => {
    const box = await cluster.sandbox();
    const data = Object.fromEntries(AWKWARD_TEXT.map((text, index) => [`k${index}`, text]));
    const keys = Object.fromEntries(AWKWARD_TEXT.filter(Boolean).map((text) => [text, 1]));
    const role = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", metadata: { name: 'odd ${name} "#?\\' } };
    box.project.synth((stack, cluster) => {
      const word = new TerraformVariable(stack, "word", { default: "resolved" }).stringValue;
      const mixed = {
        dollar: "$" + word,
        around: "${x}" + word + "%{y}",
        lookalike: "⟦var.word⟧",
        lazy: Lazy.stringValue({ produce: () => 'a"b' }),
        call: Fn.upper(word),
      };
      new Manifests(stack, "app", {
        cluster,
        objects: [
          configMap("text", data),
          configMap("mixed", mixed),
          secret("text", data),
          widgetDefinition(box.namespace),
          widget(box.namespace, "keys", keys),
          role,
        ],
        yaml: `{apiVersion: ${box.namespace}.example.com/v1, kind: Widget, metadata: {name: big}, spec: {id: 9007199254740993, word: ${word}}}`,
      });
    });
    await box.project.apply();
    expect((await box.get(configMap("text"))).data).toEqual(data);
    expect(Object.values((await box.get(secret("text", {}))).data).sort()).toEqual(
      AWKWARD_TEXT.map((text) => Buffer.from(text).toString("base64")).sort(),
    );
    expect((await box.get(widget(box.namespace, "keys"))).spec).toEqual(keys);
    expect((await box.get(configMap("mixed"))).data).toEqual({
      dollar: "$resolved",
      around: "${x}resolved%{y}",
      lookalike: "⟦var.word⟧",
      lazy: 'a"b',
      call: "RESOLVED",
    });
    expect((await box.kubectl(`get widgets.${box.namespace}.example.com big -o json`)).stdout).toMatch(
      /"id": 9007199254740993,\s+"word": "resolved"/,
    );
    expect(await box.exist(role)).toEqual([true]);
    await box.project.expectEmptyPlan();
  });

  test("a reference stays one value of its own type, also as a name or namespace that is unknown at plan", async () => {
    const box = await cluster.sandbox();
    const hostile = 'a"\n---\nkind: Secret\n}';
    const file = folder({
      "web.yaml": JSON.stringify(
        deployment("${NAME}", {
          app: "web",
          replicas: "${REPLICAS}",
          container: { env: [{ name: "COUNT", value: "${REPLICAS}" }] },
        }),
      ),
    });
    const synth = (name: string) =>
      box.project.synth((stack, cluster) => {
        const late = new TerraformResource(stack, "late", { terraformResourceType: "terraform_data" });
        late.addOverride("input", {
          name,
          namespace: box.namespace,
          replicas: 2,
          text: hostile,
          labels: { team: "a" },
          args: ["x", "y"],
        });
        new Manifests(stack, "app", {
          cluster,
          files: [file],
          namespace: late.getStringAttribute("output.namespace"),
          variables: {
            NAME: late.getStringAttribute("output.name"),
            REPLICAS: late.getNumberAttribute("output.replicas"),
          },
          yaml: `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: text}\ndata:\n  text: ${late.getStringAttribute("output.text")}`,
          objects: [
            deployment("typed", {
              container: { args: late.getListAttribute("output.args") },
              pod: { nodeSelector: late.getStringMapAttribute("output.labels") },
            }),
          ],
        });
      });
    await synth("web").apply();
    const { spec } = await box.get(deployment("web"));
    expect([spec.replicas, spec.template.spec.containers[0].env[0].value]).toEqual([2, "2"]);
    expect((await box.get(configMap("text"))).data).toEqual({ text: hostile });
    expect((await box.get(deployment("typed"))).spec.template.spec).toMatchObject({
      nodeSelector: { team: "a" },
      containers: [{ args: ["x", "y"] }],
    });
    await box.project.expectEmptyPlan();

    await synth("renamed").apply();
    expect(await box.exist(deployment("web"), deployment("renamed"))).toEqual([false, true]);
  });

  test("a reference that is unknown at plan can be in a Secret and in a ConfigMap", async () => {
    const box = await cluster.sandbox();
    box.project.synth((stack, cluster) => {
      const late = new TerraformResource(stack, "late", { terraformResourceType: "terraform_data" });
      late.addOverride("input", "db.example.com");
      const host = late.getStringAttribute("output");
      new Manifests(stack, "app", { cluster, objects: [secret("login", { host }), configMap("settings", { host })] });
    });
    await box.project.apply();
    expect(decoded((await box.get(secret("login", {}))).data.host)).toBe("db.example.com");
    expect((await box.get(configMap("settings"))).data.host).toBe("db.example.com");
    await box.project.expectEmptyPlan();
  });

  test.for([
    ["", "is empty"],
    ["a/../b", "may not be"],
  ])("a name that resolves to %j never reaches the API", async ([name, message]) => {
    const { project, proxy } = await cluster.proxied();
    project.synth(
      (stack, cluster) =>
        new Manifests(stack, "app", {
          cluster,
          objects: [configMap(new TerraformVariable(stack, "name", { default: name }).stringValue)],
        }),
    );
    expect((await project.applyFails()).text).toMatch(
      new RegExp(`objects\\[0\\] ConfigMap .* metadata.name ${message}`),
    );
    // The set's inventory is read ahead, whatever the set turns out to hold.
    expect(proxy.requests.filter(({ url, isWrite }) => isWrite || !url.endsWith("/cdktf-manifests.test.app"))).toEqual(
      [],
    );
  });

  test("an exported object applies, and a key removed from stringData goes", async () => {
    const box = await cluster.sandbox();
    const metadata = {
      name: "exported",
      uid: "old",
      resourceVersion: "7",
      creationTimestamp: null,
      managedFields: [{ manager: "old" }],
    };
    const exported = {
      ...deployment("exported", { pod: { volumes: [{ name: "scratch", emptyDir: {} }] } }),
      metadata,
      status: { replicas: 9 },
    };
    const others = [
      exported,
      { ...configMap("empty"), data: null },
      configMap("cases", { LogLevel: "a", log_level: "b" }),
    ];
    await box.project.set([...others, secret("login", { user: "a", password: "b" })]).apply();
    await box.project.set([...others, secret("login", { user: "a" })]).apply();
    expect(Object.keys((await box.get(secret("login", {}))).data)).toEqual(["user"]);
    expect((await box.get(exported)).spec.template.spec.volumes).toEqual([{ name: "scratch", emptyDir: {} }]);
    expect((await box.get(configMap("cases"))).data).toEqual({ LogLevel: "a", log_level: "b" });
    await box.project.expectEmptyPlan();
  });

  test("a kind that only the cluster knows to be cluster-scoped loses its namespace", async () => {
    const box = await cluster.sandbox();
    await box.define(widgetDefinition(box.namespace, { scope: "Cluster" }));
    const [plain, placed] = [widget(box.namespace, "plain"), inNamespace("nowhere", widget(box.namespace, "placed"))];
    await box.project.set([plain, placed]).apply();
    expect((await box.get(placed)).metadata.namespace).toBeUndefined();
    await box.project.expectEmptyPlan();
    await box.project.set([plain], { namespace: "elsewhere" }).apply();
    expect(await box.exist(plain)).toEqual([true]);
  });

  test("a namespace that will not exist is one early error", async () => {
    const { project, proxy } = await cluster.proxied();
    const { text } = await project.set([configMap("a"), configMap("b")], { namespace: "absent" }).planFails();
    expect(text.match(/The namespace absent does not exist. Set createNamespace/g)).toHaveLength(1);
    expect(proxy.writes).toEqual([]);
  });

  test("a set may create, and destroy, the namespace of its own bookkeeping", async () => {
    const box = await cluster.sandbox();
    const home = (box.project.connection.namespace = `${box.namespace}-home`);
    await box.project.set([configMap("a")], { createNamespace: true }).apply();
    expect(
      await box.exist(inNamespace(home, configMap("a")), inNamespace(home, configMap("cdktf-manifests.test.app"))),
    ).toEqual([true, true]);
    await box.project.expectEmptyPlan();
    await box.project.destroy();
    expect(await box.exist(namespace(home))).toEqual([false]);
  });

  test("createNamespace shares a namespace between sets, and leaves one that exists alone", async () => {
    const box = await cluster.sandbox();
    const shared = { namespace: `${box.namespace}-shared`, createNamespace: true };
    await box.project
      .sets({
        a: { ...shared, objects: [configMap("a")] },
        b: { ...shared, objects: [configMap("b")] },
        c: { createNamespace: true, objects: [configMap("c")] },
      })
      .apply();
    await box.project.expectEmptyPlan();
    await box.project.destroy();
    expect((await box.get(namespace(box.namespace))).metadata).not.toHaveProperty("annotations");
  });
});
