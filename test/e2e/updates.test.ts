import { describe, expect, test } from "vitest";
import { type Sandbox, useControlPlane } from "../support/cluster";
import {
  claim,
  configMap,
  decoded,
  deployment,
  job,
  secret,
  service,
  serviceAccount,
  widget,
  widgetDefinition,
  withMetadata,
} from "../support/objects";
import { eventually } from "../support/programs";
import { withoutServerFields } from "../../src/manifest/normalize";
import { Manifests } from "../../src";
import { DataResource, TerraformOutput } from "cdktf";

const cluster = useControlPlane();
const RBAC = "rbac.authorization.k8s.io/v1";
const FREE_FORM = { type: "object", "x-kubernetes-preserve-unknown-fields": true };

const env = (...names: string[]) => names.map((name) => ({ name, value: name.toLowerCase() }));
const podOf = async (box: Sandbox, name: string) => (await box.get(deployment(name))).spec.template.spec;
const managersOf = (live: any) =>
  live.metadata.managedFields
    .map(({ manager }: any) => manager)
    .filter((name: string) => name !== "kube-controller-manager");
const rollouts = async (box: Sandbox, app: string) =>
  (await box.kubectl(`get replicasets -l app=${app} -o name`)).stdout.trim().split("\n").length;
const jsonPatch = (box: Sandbox, target: string, ...operations: object[]) =>
  box.kubectl(["patch", target, "--type=json", "-p", JSON.stringify(operations)]);

describe.concurrent("an edit", () => {
  test("arrives in place where old defaults stand in its way, and rolls only what it changes", async () => {
    const box = await cluster.sandbox();
    const policy = (spec: object) => ({
      apiVersion: "networking.k8s.io/v1",
      kind: "NetworkPolicy",
      metadata: { name: "web" },
      spec: { podSelector: {}, ...spec },
    });
    const sync = { type: "object", properties: { heal: { type: "boolean" } } };
    const definition = widgetDefinition(box.namespace, { spec: { properties: { sync } } });
    const app = (sync: object) => widget(box.namespace, "app", { sync });
    await box.project
      .set([
        definition,
        app({ heal: true }),
        policy({}),
        deployment("web"),
        serviceAccount("old"),
        deployment("worker", { pod: { serviceAccountName: "old" } }),
      ])
      .apply();
    const edited = [
      app({}),
      policy({ egress: [{}] }),
      deployment("web", { strategy: { type: "Recreate" } }),
      deployment("worker"),
    ];
    const uids = await box.uids(...edited);
    await box.project.set([definition, ...edited]).apply();

    const live = await Promise.all(edited.map((each) => box.get(each)));
    expect([live[0].spec, live[1].spec.policyTypes, live[2].spec.strategy]).toEqual([
      { sync: {} },
      ["Ingress", "Egress"],
      { type: "Recreate" },
    ]);
    expect(JSON.stringify(live[3].spec)).not.toContain("serviceAccount");
    expect([await rollouts(box, "web"), await rollouts(box, "worker")]).toEqual([1, 2]);
    expect(live.map(managersOf)).toEqual(Array(4).fill(["cdktf-manifests"]));
    expect(await box.uids(...edited)).toEqual(uids);
    await box.project.expectEmptyPlan();
  });

  test("takes one round of dry runs and one write, and no right to update", async () => {
    const box = await cluster.proxied();
    const verbs = ["get", "list", "create", "patch", "delete"];
    const user = await box.user("deployer", [{ apiGroups: ["*"], resources: ["*"], verbs }]);
    const apply = (spec: object) => box.project.set([deployment("web", spec)], { wait: false }).apply();
    await apply({});
    box.proxy.requests = [];
    await apply({ container: { image: "example.com/web:2" } });
    const sent = box.proxy.requests.filter(({ method, url }) => method !== "GET" && url.includes("deployments"));
    // The plan tries an apply and a replacement, side by side.
    expect(sent.filter(({ isWrite }) => !isWrite)).toHaveLength(2);
    expect(new Set(sent.filter(({ isWrite }) => isWrite).map(({ headers }) => headers["content-type"]))).toEqual(
      new Set(["application/apply-patch+yaml"]),
    );

    box.project.connection = user;
    await apply({ strategy: { type: "Recreate" } });
    expect((await box.get(deployment("web"))).spec.strategy).toEqual({ type: "Recreate" });
  });

  test("removes a field that another manager holds, after a hotfix, a restore or an adoption", async () => {
    const box = await cluster.sandbox();
    const web = (name: string, ...names: string[]) =>
      deployment(name, { replicas: 0, container: { env: env(...names) } });
    const login = (keys: object) => secret("login", { kept: "kept", ...keys });
    const names = ["hotfixed", "restored", "created", "released"];
    const all = (...variables: string[]) => names.map((name) => web(name, ...variables));
    await box.project.set([web("hotfixed", "A"), web("restored", "A", "SKIP_AUTH"), login({ old: "first" })]).apply();
    await box.kubectl("set env deployment/hotfixed SKIP_AUTH=skip_auth");
    await box.edit(login({}), { stringData: { old: "second" } });
    await box.project.set([...all("A", "SKIP_AUTH").slice(0, 2), login({ old: "second" })]).apply();
    const backup = withoutServerFields(await box.get(web("restored")));
    await box.kubectl("delete deployment restored");
    await box.kubectl("create --field-manager=some-backup-tool -f -", backup);
    await box.create(web("created", "A", "SKIP_AUTH"));
    await box.kubectl("create --field-manager=helm -f -", web("released", "A", "SKIP_AUTH"));

    await box.project.set([...all("A"), login({})], { adopt: true }).apply();
    for (const name of names) expect((await podOf(box, name)).containers[0].env).toEqual(env("A"));
    expect(Object.keys((await box.get(login({}))).data)).toEqual(["kept"]);
    await box.project.expectEmptyPlan();
  });

  test("changes the port of a Service that it adopts, which keeps its address and node port", async () => {
    const box = await cluster.sandbox();
    const web = (port: number) => service("web", { type: "NodePort", ports: [{ name: "http", port }] });
    await box.kubectl("create -f -", web(80));
    await box.kubectl("apply -f -", web(80));
    const { spec } = await box.get(web(80));
    await box.project.set([web(81)], { adopt: true }).apply();
    expect((await box.get(web(81))).spec).toEqual({ ...spec, ports: [{ ...spec.ports[0], port: 81, targetPort: 81 }] });
    await box.project.expectEmptyPlan();
  });

  test("moves a custom resource to a version with one more default", async () => {
    const box = await cluster.sandbox();
    const group = box.namespace;
    const size = { type: "integer" };
    const old = widgetDefinition(group, {
      versions: ["v1beta1"],
      spec: { properties: { size, note: { type: "string" } } },
    });
    const definition = widgetDefinition(group, {
      spec: { properties: { size, note: { type: "string" }, mode: { type: "string", default: "fast" } } },
    });
    definition.spec.versions.push({ ...old.spec.versions[0], storage: false });
    await box.project.set([definition, widget(group, "w", { size: 1, note: "old" }, "v1beta1")]).apply();
    // A controller that still speaks the old version.
    await box.kubectl(
      `patch widgets.v1beta1.${group}.example.com w --subresource=status --type=merge -p {"status":{"seen":true}}`,
    );
    const uids = await box.uids(widget(group, "w", {}, "v1beta1"));
    await box.project.set([definition, widget(group, "w", { size: 2 })], { timeout: 20 }).apply();
    await box.project.set([definition, widget(group, "w", { size: 3, mode: "slow" })], { timeout: 20 }).apply();
    const live = await box.get(widget(group, "w"));
    expect([live.spec, live.metadata.uid]).toEqual([{ size: 3, mode: "slow" }, ...uids]);
    expect(live.metadata.managedFields.map(({ apiVersion }: any) => apiVersion)).toEqual([
      live.apiVersion,
      live.apiVersion,
    ]);
    await box.project.expectEmptyPlan();
  });

  test("leaves out nulls that are no values, and sets a repeated variable once", async () => {
    const box = await cluster.sandbox();
    const properties = { config: { type: "object" }, limit: { type: "integer", nullable: true }, values: FREE_FORM };
    const app = widget(box.namespace, "w", { config: null, limit: null, values: { off: null } });
    const container = {
      resources: { limits: { cpu: null, memory: "1Gi" } },
      env: [...env("A", "B"), { name: "A", value: "last" }],
    };
    await box.project
      .set([widgetDefinition(box.namespace, { spec: { properties } }), app, deployment("web", { container })])
      .apply();
    expect((await box.get(app)).spec).toEqual({ limit: null, values: { off: null } });
    const [{ resources, env: variables }] = (await podOf(box, "web")).containers;
    expect([resources, variables]).toEqual([
      { limits: { memory: "1Gi" } },
      [...env("B"), { name: "A", value: "last" }],
    ]);
    await box.project.expectEmptyPlan();
  });

  test("that lists a port twice is refused at synth, and one port over two protocols arrives", async () => {
    const box = await cluster.sandbox();
    const withPorts = (protocol: string) => {
      const ports = [
        { name: "first", containerPort: 53 },
        { name: "second", containerPort: 53, protocol },
      ];
      return [deployment("dns", { container: { ports } })];
    };
    expect(() => box.project.set(withPorts("TCP"))).toThrow(/ports lists 53\/TCP twice/);
    await box.project.set(withPorts("UDP")).apply();
    expect((await podOf(box, "dns")).containers[0].ports).toMatchObject([{ protocol: "TCP" }, { protocol: "UDP" }]);
    await box.project.expectEmptyPlan();
  });
});

describe.concurrent("a hand edit", () => {
  test("shows field by field and is undone, additions included", async () => {
    const box = await cluster.sandbox();
    const objects = [
      deployment("web", { container: { env: env("A") } }),
      service("web", { ports: [{ name: "http", port: 80 }] }),
    ];
    await box.project.set(objects).apply();
    const before = await Promise.all(objects.map(async (each) => (await box.get(each)).spec));
    await box.kubectl("set env deployment/web DEBUG=1 TRACE=2");
    await box.kubectl("rollout pause deployment/web");
    const container = "/spec/template/spec/containers/0";
    await jsonPatch(
      box,
      "deployment/web",
      { op: "add", path: `${container}/command`, value: ["sleep"] },
      { op: "add", path: `${container}/securityContext`, value: { privileged: true } },
    );
    await jsonPatch(box, "service/web", { op: "replace", path: "/spec/ports/0/port", value: 81 });

    const verbs = ["get", "list"];
    const writer = box.project.connection;
    for (const connection of [await box.user("reader", [{ apiGroups: ["*"], resources: ["*"], verbs }]), writer]) {
      box.project.connection = connection;
      const { text } = await box.project.set(objects).plan();
      for (const shown of [
        '- name = "DEBUG"',
        '- name = "TRACE"',
        "- paused = true",
        '- "sleep"',
        "- privileged = true",
        "81 -> 80",
      ])
        expect(text).toContain(shown);
    }
    await box.project.apply();
    expect(await Promise.all(objects.map(async (each) => (await box.get(each)).spec))).toEqual(before);
    await box.project.expectEmptyPlan();
  });

  test("by `kubectl replace` or `rollout undo` is undone", async () => {
    const box = await cluster.sandbox();
    const undone = (...names: string[]) => deployment("undone", { container: { env: env(...names) } });
    await box.project.set([undone("A", "OLD"), deployment("replaced")]).apply();
    await box.project.set([undone("A"), deployment("replaced")]).apply();
    await box.kubectl("rollout undo deployment/undone");
    await box.kubectl(
      "replace -f -",
      deployment("replaced", { strategy: { type: "Recreate" }, container: { env: env("X") } }),
    );
    await box.project.apply();
    expect((await podOf(box, "undone")).containers[0].env).toEqual(env("A"));
    expect((await podOf(box, "replaced")).containers[0].env).toBeUndefined();
    expect((await box.get(deployment("replaced"))).spec.strategy.type).toBe("RollingUpdate");
    await box.project.expectEmptyPlan();
  });

  test("stays if it is a restart, is ignored, has its own field manager, or is a Secret's only copy", async () => {
    const box = await cluster.sandbox();
    const ignoreFields = [{ kind: "Deployment", paths: [".metadata.labels.ignored"] }];
    const login = secret("login", { user: "admin" });
    await box.project.set([deployment("web"), login], { ignoreFields }).apply();
    await box.kubectl("rollout restart deployment/web");
    await box.kubectl("label deployment/web ignored=yes");
    await box.kubectl("label deployment/web own=yes --field-manager=on-call");
    await box.edit(login, { stringData: { password: "hunter2" } });
    const { text } = await box.project.expectEmptyPlan();
    expect(text).toMatch(/Secret \S+login: password/);
    expect(text).not.toMatch(/hunter2|aHVudGVyMg/);

    await box.project
      .set([deployment("web", { strategy: { type: "Recreate" } }), secret("login", { user: "root" })], { ignoreFields })
      .apply();
    expect((await box.get(deployment("web"))).metadata.labels).toMatchObject({ ignored: "yes", own: "yes" });
    expect(await rollouts(box, "web")).toBe(2);
    expect(Object.values<string>((await box.get(login)).data).map(decoded)).toEqual(["hunter2", "root"]);
    await box.project.expectEmptyPlan();
  });

  test("that cannot be undone says what to put in the manifest", async () => {
    const box = await cluster.sandbox();
    const storageClassName = box.namespace;
    await box.create(
      {
        apiVersion: "storage.k8s.io/v1",
        kind: "StorageClass",
        metadata: { name: storageClassName },
        provisioner: "example.com/none",
        allowVolumeExpansion: true,
      },
      {
        apiVersion: "v1",
        kind: "PersistentVolume",
        metadata: { name: box.namespace },
        spec: {
          storageClassName,
          accessModes: ["ReadWriteOnce"],
          capacity: { storage: "5Gi" },
          hostPath: { path: "/data" },
        },
      },
    );
    const data = (storage: string) => claim("data", { storageClassName, resources: { requests: { storage } } });
    await box.project.set([data("1Gi")]).apply();
    await eventually(async () => (await box.get(data(""))).status.phase === "Bound");
    await box.edit(data(""), { spec: { resources: { requests: { storage: "5Gi" } } } });
    expect((await box.project.planFails()).text).toMatch(
      /The manifest is valid.*spec.resources.requests.storage: "5Gi" in the manifest/,
    );
    await box.project.plan("-destroy", "-refresh=false");
    await box.project.set([data("5Gi")]).apply();
    expect((await box.get(data(""))).spec.volumeName).toBe(box.namespace);
    await box.project.expectEmptyPlan();
  });

  test("to a free-form map, to a list's order, or after managedFields were cleared is drift", async () => {
    const box = await cluster.sandbox();
    const app = widget(box.namespace, "app", { values: { image: { tag: "1" } } });
    const initContainers = ["first", "second"].map((name) => ({ name, image: "example.com/init:1" }));
    const rules = [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }];
    const role = { apiVersion: RBAC, kind: "Role", metadata: { name: "reader" }, rules };
    await box.project
      .set([widgetDefinition(box.namespace), app, role, deployment("web", { pod: { initContainers } })])
      .apply();
    await box.edit(app, { spec: { values: { image: { tag: "2" } } } });
    const list = "/spec/template/spec/initContainers";
    await jsonPatch(box, "deployment/web", { op: "move", from: `${list}/0`, path: `${list}/1` });
    await box.edit(role, { metadata: { managedFields: [{}] } });
    await jsonPatch(box, "role/reader", {
      op: "add",
      path: "/rules/-",
      value: { ...rules[0], resources: ["secrets"] },
    });

    const { text } = await box.project.apply();
    for (const shown of ['~ tag = "2" -> "1"', '- name = "second"', '- "secrets"']) expect(text).toContain(shown);
    expect([(await box.get(app)).spec, (await box.get(role)).rules]).toEqual([app.spec, rules]);
    expect((await podOf(box, "web")).initContainers).toMatchObject(initContainers);
    await box.project.expectEmptyPlan();
  });
});

describe.concurrent("what cannot change in place", () => {
  test("a finished Job runs again when its body changes, and a failed one when it is applied again", async () => {
    const box = await cluster.sandbox();
    const task = (image: string) => job("task", { image });
    await box.project.set([task("task:1")]).apply();
    const uids = await box.uids(task(""));
    const failure = await box.project.set([task("task:failing")]).applyFails();
    expect(failure.text).toMatch(/replace.*Job \S+task.*BackoffLimitExceeded/);
    uids.push(...(await box.uids(task(""))));
    await box.project.applyFails();
    uids.push(...(await box.uids(task(""))));
    await box.project.set([task("task:2")]).apply();
    uids.push(...(await box.uids(task(""))));
    await box.project.set([withMetadata(task("task:2"), { labels: { team: "a" } })]).apply();
    expect(new Set([...uids, ...(await box.uids(task("")))]).size).toBe(4);
    await box.project.expectEmptyPlan();
  });

  test("a token Secret for another account and a Service that stops being headless need replaceImmutable", async () => {
    const box = await cluster.sandbox();
    const token = (account: string) => ({
      apiVersion: "v1",
      kind: "Secret",
      type: "kubernetes.io/service-account-token",
      metadata: { name: "token", annotations: { "kubernetes.io/service-account.name": account } },
    });
    const accounts = [serviceAccount("a"), serviceAccount("b")];
    await box.project.set([...accounts, token("a"), service("web", { clusterIP: "None" })]).apply();
    await eventually(async () => (await box.get(token(""))).data?.token);
    const edited = [...accounts, token("b"), service("web")];
    const { text } = await box.project.set(edited).planFails();
    for (const field of [/service-account\S+name cannot change/, /spec.clusterIP cannot change/])
      expect(text).toMatch(field);
    await box.project.set(edited, { replaceImmutable: true }).apply();
    const issued = await eventually(async () => (await box.get(token(""))).data?.token);
    expect(decoded(decoded(issued).split(".")[1])).toContain(`${box.namespace}:b"`);
    expect((await box.get(service("web"))).spec.clusterIP).toMatch(/^127\./);
    await box.project.expectEmptyPlan();
  });

  test("a renamed Service takes its fixed node port along", async () => {
    const box = await cluster.sandbox();
    const named = (name: string) => service(name, { type: "NodePort", ports: [{ port: 80, nodePort: 30007 }] });
    await box.project.set([named("old")]).apply();
    await box.project.set([named("new")]).apply();
    expect(await box.exist(named("old"), named("new"))).toEqual([false, true]);
  });

  test("the address of a replaced Service reaches its users in the same apply", async () => {
    const box = await cluster.sandbox();
    const apply = (clusterIP: string) =>
      box.project
        .synth((stack, cluster) => {
          const app = new Manifests(stack, "app", {
            cluster,
            objects: [service("web", { clusterIP })],
            replaceImmutable: true,
          });
          const record = new DataResource(stack, "dns");
          record.addOverride("input", app.status({ kind: "Service" }, ".spec.clusterIP"));
          new TerraformOutput(stack, "record", { value: record.getStringAttribute("output") });
        })
        .apply();
    await apply("127.64.0.21");
    await apply("127.64.0.22");
    expect(box.project.state.outputs.record.value).toBe("127.64.0.22");
    await box.project.expectEmptyPlan();
  });
});

describe.concurrent("around an update", () => {
  test("the count stays when an autoscaler moves to another set, or arrives there as replicas is dropped", async () => {
    const box = await cluster.sandbox();
    const autoscaler = (name: string) => ({
      apiVersion: "autoscaling/v2",
      kind: "HorizontalPodAutoscaler",
      metadata: { name: `for-${name}` },
      spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name }, minReplicas: 1, maxReplicas: 20 },
    });
    const moved = deployment("moved", { replicas: 2 });
    await box.project
      .set([moved, autoscaler("moved"), deployment("arrived", { replicas: 5 })], { wait: false })
      .apply();
    await box.kubectl("scale deployment moved --replicas=12");
    await box.project
      .synth((stack, cluster) => {
        const app = new Manifests(stack, "app", { cluster, objects: [moved, deployment("arrived")], wait: false });
        new Manifests(stack, "scaling", {
          cluster,
          objects: [autoscaler("moved"), autoscaler("arrived")],
          dependsOn: [app],
        });
      })
      .apply();
    const counts = ["moved", "arrived"].map(async (name) => (await box.get(deployment(name))).spec.replicas);
    expect(await Promise.all(counts)).toEqual([12, 5]);
    await box.project.expectEmptyPlan();
  });

  test("a missed progress deadline from before does not end the wait", async () => {
    const box = await cluster.proxied();
    const web = deployment("web", { progressDeadlineSeconds: 2, pod: { serviceAccountName: "late" } });
    expect((await box.project.set([web]).applyFails()).text).toContain("ProgressDeadlineExceeded");
    box.proxy.requests = [];
    const applying = box.project.apply();
    await Promise.race([
      applying,
      eventually(() => box.proxy.requests.some(({ url }) => /deployments.*watch/.test(url))),
    ]);
    await box.create(serviceAccount("late"));
    await applying;
    expect((await box.get(web)).status.availableReplicas).toBe(1);
  });

  test("a new resource whose kind prints a Ready column gets time for a first status", async () => {
    const box = await cluster.sandbox();
    const definition = widgetDefinition(box.namespace);
    const jsonPath = '.status.conditions[?(@.type=="Ready")].status';
    definition.spec.versions[0].additionalPrinterColumns = [{ name: "Ready", type: "string", jsonPath }];
    const [late, silent, suspended] = [
      ["late", {}],
      ["silent", {}],
      ["suspended", { suspend: true }],
    ].map(([name, spec]: any) => widget(box.namespace, name, spec));
    const applying = box.project.set([definition, late, suspended]).applyFails();
    await eventually(() => box.get(late));
    await box.edit(
      late,
      { status: { conditions: [{ type: "Stalled", status: "True", message: "no such chart" }] } },
      "status",
    );
    expect((await applying).text).toContain("no such chart");

    const { text } = await box.project.set([definition, silent, suspended]).apply();
    expect(text).toMatch(/have no status yet.*Widget \S+silent/);
    expect(text).not.toMatch(/have no status yet.*Widget \S+suspended/);
  });

  test("a suspended resource is ready whatever its status, and of two Ready conditions the later counts", async () => {
    const box = await cluster.sandbox();
    const declare = (size: number) => [
      widgetDefinition(box.namespace),
      widget(box.namespace, "suspended", { size, suspend: true }),
      widget(box.namespace, "repeated", { size }),
    ];
    const [, suspended, repeated] = declare(1);
    const report = (object: object, ...statuses: string[]) =>
      box.edit(object, { status: { conditions: statuses.map((status) => ({ type: "Ready", status })) } }, "status");
    await box.project.set(declare(1)).apply();
    await report(suspended, "False");
    await report(repeated, "False", "True");
    await box.project.set(declare(2), { timeout: 20 }).apply();

    await report(repeated, "True", "False");
    const { text } = await box.project.set(declare(3), { timeout: 2 }).applyFails();
    expect(text).toMatch(/Widget \S+repeated It is not ready/);
    expect(text).not.toMatch(/Widget \S+suspended It is not ready/);
  });

  test("the server's warnings are shown with their object, once", async () => {
    const box = await cluster.sandbox();
    await box.kubectl(`label namespace ${box.namespace} pod-security.kubernetes.io/warn=baseline`);
    const web = (image: string) => deployment("web", { container: { image, securityContext: { privileged: true } } });
    const count = ({ text }: { text: string }) => text.match(/Deployment \S+web: would violate PodSecurity/g)?.length;
    expect(count(await box.project.set([web("web:1"), configMap("a")]).apply())).toBe(1);
    expect(count(await box.project.set([web("web:2"), configMap("a")]).plan())).toBe(1);
    expect(count(await box.project.apply())).toBe(1);
  });
});
