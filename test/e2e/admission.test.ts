import { describe, expect, test } from "vitest";
import { Manifests } from "../../src";
import { type Sandbox, useControlPlane } from "../support/cluster";
import {
  configMap,
  deployment,
  mixed,
  namespace,
  service,
  serviceAccount,
  widget,
  widgetDefinition,
} from "../support/objects";
import { eventually } from "../support/programs";
import { hooked, startWebhook, untilRefused, type Verdict, webhookConfiguration } from "../support/webhook";

const cluster = useControlPlane();
const checked = hooked(configMap("checked"));
const RBAC = "rbac.authorization.k8s.io/v1";

async function register(box: Sandbox, clientConfig: object) {
  await box.create(webhookConfiguration("Validating", box.namespace, clientConfig));
  await untilRefused(box);
}

async function webhookThat(box: Sandbox, verdict: Verdict) {
  const hook = cluster.closeLater(await startWebhook(box));
  hook.decide = () => verdict;
  await register(box, hook.clientConfig);
  return hook;
}

describe.concurrent("the dry run", () => {
  const broken = [deployment("typo", { replica: 2 }), deployment("invalid", { strategy: { type: "Sideways" } })];

  test.for([false, true])(
    "all broken objects among 100 are reported before any write (new namespace: %s)",
    async (isNew) => {
      const box = await cluster.proxied();
      const { text } = await box.project
        .set([...mixed(98), ...broken], isNew ? { namespace: `${box.namespace}-new`, createNamespace: true } : {})
        .applyFails();
      expect(text).toMatch(/objects\[98\] Deployment \S+typo .*spec.replica: field not declared in schema/);
      expect(text).toMatch(/objects\[99\] Deployment \S+invalid .*spec.strategy/);
      expect(box.proxy.writes).toEqual([]);
    },
  );

  test("what only waits for its Role or its ServiceAccount is not refused", async () => {
    const box = await cluster.sandbox();
    const rules = [
      { apiGroups: ["", "coordination.k8s.io"], resources: ["*"], verbs: ["*"] },
      { apiGroups: ["rbac.authorization.k8s.io"], resources: ["*"], verbs: ["get", "list", "create", "patch"] },
    ];
    box.project.connection = await box.user("deployer", rules);
    const role = {
      apiVersion: RBAC,
      kind: "Role",
      metadata: { name: "reader" },
      rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }],
    };
    const binding = {
      apiVersion: RBAC,
      kind: "RoleBinding",
      metadata: { name: "reading" },
      roleRef: { kind: "Role", name: "reader" },
      subjects: [{ kind: "ServiceAccount", name: "app" }],
    };
    const pod = {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "alone" },
      spec: { serviceAccountName: "app", containers: [{ name: "main", image: "web:1" }] },
    };
    await box.project.set([pod, binding, role, serviceAccount("app")]).apply();
    expect(await box.exist(pod, binding)).toEqual([true, true]);
  });

  test("a resource may use a field that its CRD gains in the same run", async () => {
    const box = await cluster.sandbox();
    const definition = (...fields: string[]) =>
      widgetDefinition(box.namespace, {
        spec: { properties: Object.fromEntries(fields.map((field) => [field, { type: "integer" }])) },
      });
    await box.project.set([definition("size"), widget(box.namespace, "w")]).apply();
    await box.project.set([definition("size", "weight"), widget(box.namespace, "w", { weight: 2 })]).apply();
    expect((await box.get(widget(box.namespace, "w"))).spec).toEqual({ weight: 2 });
  });

  test("a set may need the Namespace and the CRD of a set that it depends on, and is told if it does not say so", async () => {
    const box = await cluster.sandbox();
    const home = `${box.namespace}-home`;
    const synth = (isOrdered: boolean) =>
      box.project.synth((stack, cluster) => {
        const base = new Manifests(stack, "base", {
          cluster,
          objects: [namespace(home), widgetDefinition(box.namespace)],
        });
        new Manifests(stack, "app", {
          cluster,
          namespace: home,
          objects: [configMap("a"), widget(box.namespace, "w")],
          dependsOn: isOrdered ? [base] : [],
        });
      });
    expect((await synth(false).planFails()).text).toMatch(/does not serve Widget.*dependsOn/);
    await synth(true).apply();
    await box.project.expectEmptyPlan();
  });
});

describe.concurrent("webhooks", () => {
  test("one that fails is retried until the timeout, and then blamed by name, with no markup", async () => {
    const box = await cluster.sandbox();
    const hook = await webhookThat(box, "crash");
    const { text } = await box.project.set([checked, configMap("other")], { timeout: 3 }).applyFails();
    expect(text).toContain(
      `ConfigMap ${box.namespace}/checked The webhook "${box.namespace}.example.com" of ValidatingWebhookConfiguration ${box.namespace}-policy`,
    );
    expect(text).toContain("The fault is the webhook's");
    expect(text).not.toMatch(/<\/?\w+>|u003c/);
    expect(hook.calls).toBeGreaterThan(5);
    expect(await box.exist(configMap("other"))).toEqual([false]);

    const calls = hook.calls;
    hook.decide = () => hook.calls < calls + 6 && "crash";
    await box.project.set([checked]).apply();
  });

  test("one with no endpoints is named too", async () => {
    const box = await cluster.sandbox();
    await box.create(service("hook", { ports: [{ port: 443 }] }));
    await register(box, { service: { namespace: box.namespace, name: "hook" } });
    expect((await box.project.set([checked], { timeout: 2 }).applyFails()).text).toMatch(
      /The fault is the webhook's.*no endpoints available/,
    );
  });

  test("a denial fails at once with its reason", async () => {
    const box = await cluster.sandbox();
    const hook = await webhookThat(box, { deny: "a team label is required" });
    const calls = hook.calls;
    expect((await box.project.set([checked]).applyFails()).text).toContain(
      "denied the request: a team label is required",
    );
    expect(hook.calls - calls).toBe(1);
  });

  test("the set's own broken webhook does not block the run that mends it", async () => {
    const box = await cluster.sandbox();
    const hook = cluster.closeLater(await startWebhook(box));
    const configuration = (clientConfig: object) => webhookConfiguration("Validating", box.namespace, clientConfig);
    await box.project.set([configuration({ url: "https://127.0.0.1:1/" })]).apply();
    await untilRefused(box);
    await box.project.set([configuration(hook.clientConfig), checked], { timeout: 30 }).apply();
    expect(hook.calls).toBeGreaterThan(0);
  });

  test("one that covers Pods is not registered before its own Pods exist", async () => {
    const box = await cluster.sandbox();
    const backend = deployment("hook", { pod: { serviceAccountName: "late" } });
    const configuration: any = webhookConfiguration("Validating", box.namespace, {
      service: { namespace: box.namespace, name: "hook" },
    });
    Object.assign(configuration.webhooks[0], { objectSelector: {} }).rules[0].resources = ["pods"];
    const applying = box.project.set([backend, service("hook"), configuration], { timeout: 60 }).apply();
    // Until its ServiceAccount is there, the Deployment cannot make Pods.
    await eventually(async () => JSON.stringify((await box.get(backend))?.status ?? {}).includes("ReplicaFailure"));
    const wasRegistered = await box.exist(configuration);
    await box.create(serviceAccount("late"));
    await applying;
    expect([wasRegistered, await box.exist(configuration)]).toEqual([[false], [true]]);
  });

  test("a conversion webhook that fails is retried and blamed", async () => {
    const box = await cluster.sandbox();
    const hook = cluster.closeLater(await startWebhook(box));
    const conversion = {
      strategy: "Webhook",
      webhook: { clientConfig: hook.clientConfig, conversionReviewVersions: ["v1"] },
    };
    await box.define(widgetDefinition(box.namespace, { versions: ["v1", "v2"], conversion }));
    hook.decide = () => "crash";
    const resource = widget(box.namespace, "w", { size: 1 }, "v2");
    const { text } = await box.project.set([resource], { timeout: 3 }).applyFails();
    expect(text).toMatch(/Widget \S+ The conversion webhook.*The fault is the webhook's/);
    expect(text).not.toMatch(/<\/?\w+>/);
    hook.decide = () => undefined;
    await box.project.set([resource]).apply();
  });
});
