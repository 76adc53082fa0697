import { describe, expect, test } from "vitest";
import { useControlPlane } from "../support/cluster";
import {
  configMap,
  decoded,
  deployment,
  mixed,
  secret,
  service,
  widget,
  widgetDefinition,
  withMetadata,
} from "../support/objects";
import { eventually, folder } from "../support/programs";
import { hooked, startWebhook, webhookConfiguration } from "../support/webhook";

const cluster = useControlPlane();
const RBAC = "rbac.authorization.k8s.io/v1";

describe.concurrent("true plans", () => {
  test("what the server or a webhook rewrites is no drift, and a second apply writes nothing", async () => {
    const box = await cluster.proxied();
    const hook = cluster.closeLater(await startWebhook(box));
    hook.decide = ({ kind, spec }) => {
      if (kind === "Secret") return { patch: [{ op: "replace", path: "/data/token", value: "cmV3cml0dGVu" }] };
      const sidecar =
        spec.template.spec.containers.length > 1
          ? []
          : [{ op: "add", path: "/spec/template/spec/containers/-", value: { name: "sidecar", image: "x" } }];
      return {
        patch: [
          { op: "replace", path: "/spec/template/spec/containers/0/image", value: "mirror.example.com/web:1" },
          ...sidecar,
        ],
      };
    };
    await box.create(webhookConfiguration("Mutating", box.namespace, hook.clientConfig));
    await eventually(
      async () => (await box.kubectl("create --dry-run=server -f -", hooked(deployment("probe"))), hook.calls),
    );
    const container = {
      resources: { limits: { cpu: "2000m", memory: "1024Mi" }, requests: { cpu: 0.5 } },
      volumeMounts: [{ name: "v", mountPath: "/v", readOnly: false }],
      env: [],
      args: [],
    };
    const web = hooked(
      deployment("web", {
        container,
        pod: { hostNetwork: false, volumes: [{ name: "v", emptyDir: {} }], tolerations: [] },
      }),
    );
    const documents = [
      web,
      secret("login", { password: "hunter2" }),
      hooked(secret("vault", { token: "vault:path" })),
      service("web"),
    ].map((each) => JSON.stringify(each));
    await box.project.sets({ app: { files: [folder({ "all.yaml": `# one\n${documents.join("\n---\n")}` })] } }).apply();
    expect((await box.get(web)).spec.template.spec.containers).toMatchObject([
      { image: "mirror.example.com/web:1" },
      { name: "sidecar" },
    ]);

    box.project.sets({
      app: {
        files: [
          folder({
            "a.yml": `# two\n${documents[3]}\n---\n${documents[2]}`,
            "z/b.json": documents[0],
            "c.yaml": documents[1],
          }),
        ],
      },
    });
    box.proxy.requests = [];
    await box.project.expectEmptyPlan();
    await box.project.apply();
    expect(box.proxy.writes).toEqual([]);
  });

  test("a plan with no changes makes a few reads, however many objects there are", async () => {
    const { project, proxy } = await cluster.proxied();
    await project.set(mixed(200)).apply();
    expect(proxy.connections).toBeLessThan(100);
    proxy.requests = [];
    await project.expectEmptyPlan();
    expect(proxy.requests.map(({ method }) => method)).toEqual(Array(6).fill("GET"));
  });

  test("edits, scaling and deletions show field by field and are undone, and a controller's additions stay", async () => {
    const box = await cluster.sandbox();
    const env = [
      { name: "A", value: "a" },
      { name: "B", value: "b" },
    ];
    const objects = [
      deployment("web", { replicas: 2, container: { env, resources: { limits: { cpu: "2000m" } } } }),
      configMap("edited", { a: "1", b: "2" }),
      configMap("deleted"),
      service("web"),
    ];
    await box.project.set(objects).apply();
    await box.kubectl("scale deployment web --replicas=5");
    await box.kubectl("set env deployment/web A- C=theirs --field-manager=operator");
    await box.edit(objects[1], { data: { a: "changed", b: null } });
    await box.kubectl('patch configmap edited --field-manager=operator -p {"data":{"theirs":"3"}}');
    await box.edit(objects[3], { spec: { selector: { extra: "x" } } });
    await box.kubectl("delete configmap deleted");

    const { text } = await box.project.plan();
    for (const shown of [
      "~ replicas = 5 -> 2",
      '~ a = "changed" -> "1"',
      '+ b = "2"',
      '+ name = "A"',
      '- extra = "x"',
      `+ "ConfigMap ${box.namespace}/deleted"`,
    ])
      expect(text).toContain(shown);
    expect(text).not.toMatch(/theirs|cpu/);

    // Drift that a refresh has saved into the state must not become the declaration.
    await box.project.apply("-refresh-only");
    await box.project.apply();
    expect((await box.get(objects[1])).data).toEqual({ a: "1", b: "2", theirs: "3" });
    const { spec } = await box.get(objects[0]);
    expect([spec.replicas, spec.template.spec.containers[0].env.map(({ name }: any) => name).sort()]).toEqual([
      2,
      ["A", "B", "C"],
    ]);
    expect((await box.get(objects[3])).spec.selector).toEqual({ app: "web" });
    await box.project.expectEmptyPlan();
  });

  test("an object whose marks `kubectl replace` wiped is still ours", async () => {
    const box = await cluster.sandbox();
    await box.project.set([configMap("a", { kept: "1", changed: "1" })]).apply();
    await box.kubectl("replace -f -", configMap("a", { kept: "1", changed: "2" }));
    expect((await box.project.apply()).text).toContain("the set's marks were removed");
    expect((await box.get(configMap("a"))).data.changed).toBe("1");
    await box.project.expectEmptyPlan();
  });

  test("a body too large for the plan shows the fields that drifted or were edited", async () => {
    const box = await cluster.sandbox();
    const large = (small: string) => configMap("large", { bulk: "x".repeat(100_000), small });
    expect((await box.project.set([large("one")]).apply()).stdout.length).toBeLessThan(5000);
    await box.edit(large(""), { data: { small: "theirs" } });
    expect((await box.project.apply()).text).toContain('~ small = "theirs" -> "one"');
    expect((await box.project.set([large("two")]).apply()).text).toContain('~ small = "one" -> "two"');
    expect((await box.get(large(""))).data.small).toBe("two");
    await box.project.expectEmptyPlan();
  });

  test("an autoscaler's replicas are left alone, until the autoscaler goes", async () => {
    const box = await cluster.sandbox();
    const spec = {
      scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" },
      minReplicas: 3,
      maxReplicas: 5,
    };
    const autoscaler = {
      apiVersion: "autoscaling/v2",
      kind: "HorizontalPodAutoscaler",
      metadata: { name: "web" },
      spec,
    };
    const web = (image: string) => deployment("web", { replicas: 1, container: { image } });
    const replicas = async () => (await box.get(web(""))).spec.replicas;
    await box.project.set([web("web:1")]).apply();
    await box.create(autoscaler);
    await eventually(async () => (await replicas()) === 3);
    await box.project.expectEmptyPlan();
    await box.project.set([web("web:2")]).apply();
    expect((await box.get(web(""))).metadata.generation).toBe(3);
    await box.kubectl("delete hpa web");
    await box.project.apply();
    expect(await replicas()).toBe(1);
  });

  test("aggregated rules, an injected caBundle and a filled Secret are no drift, and survive an edit", async () => {
    const box = await cluster.sandbox();
    const label = { [box.namespace]: "yes" };
    const rules = [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }];
    const aggregate = {
      apiVersion: RBAC,
      kind: "ClusterRole",
      metadata: { name: box.namespace },
      aggregationRule: { clusterRoleSelectors: [{ matchLabels: label }] },
      rules: [],
    };
    const part = {
      apiVersion: RBAC,
      kind: "ClusterRole",
      metadata: { name: `${box.namespace}-part`, labels: label },
      rules,
    };
    const hook = webhookConfiguration("Validating", box.namespace, { url: "https://127.0.0.1:1/", caBundle: "Cg==" });
    const [empty, blank] = [{ ...secret("empty", {}), stringData: undefined }, secret("blank", { "tls.crt": "" })];
    const objects = [aggregate, part, hook, empty, blank];
    await box.project.set(objects).apply();
    await box.kubectl([
      "patch",
      "validatingwebhookconfiguration",
      hook.metadata.name,
      "--type=json",
      "-p",
      '[{"op":"replace","path":"/webhooks/0/clientConfig/caBundle","value":"aW5qZWN0ZWQ="}]',
    ]);
    for (const each of [empty, blank]) await box.edit(each, { data: { "tls.crt": "ZmlsbGVk" } });
    await eventually(async () => (await box.get(aggregate)).rules?.length);
    await box.project.expectEmptyPlan();

    await box.project.set(objects.map((each) => withMetadata(each, { annotations: { edited: "yes" } }))).apply();
    expect((await box.get(aggregate)).rules).toEqual(rules);
    expect(decoded((await box.get(hook)).webhooks[0].clientConfig.caBundle)).toBe("injected");
    for (const each of [empty, blank]) expect(decoded((await box.get(each)).data["tls.crt"])).toBe("filled");
    await box.project.expectEmptyPlan();
  });

  test("ignoreFields keeps a field that only we own, and one that another writer took", async () => {
    const box = await cluster.sandbox();
    const ignoreFields = [
      { kind: "Deployment", paths: [".spec.replicas", '{.spec.template.spec.containers[?(@.name=="main")].image}'] },
    ];
    await box.project.set([deployment("web", { replicas: 3 })], { ignoreFields }).apply();
    await box.kubectl("set image deployment/web main=example.com/web:theirs");
    await box.project.expectEmptyPlan();
    await box.project
      .set([deployment("web", { minReadySeconds: 0, revisionHistoryLimit: 2 })], { ignoreFields })
      .apply();
    expect((await box.get(deployment("web"))).spec).toMatchObject({
      replicas: 3,
      revisionHistoryLimit: 2,
      template: { spec: { containers: [{ image: "example.com/web:theirs" }] } },
    });
    await box.project.expectEmptyPlan();
  });

  test("a removed field goes, and a new apiVersion updates in place", async () => {
    const box = await cluster.sandbox();
    const group = box.namespace;
    await box.project.set([widgetDefinition(group), widget(group, "w", { a: 1, b: 2 })]).apply();
    const before = await box.uids(widget(group, "w"));
    await box.project
      .set([widgetDefinition(group, { versions: ["v1", "v2"] }), widget(group, "w", { a: 1 }, "v2")])
      .apply();
    expect((await box.get(widget(group, "w"))).spec).toEqual({ a: 1 });
    expect(await box.uids(widget(group, "w", {}, "v2"))).toEqual(before);
    await box.project.expectEmptyPlan();
  });
});
