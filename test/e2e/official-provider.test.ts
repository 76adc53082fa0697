import { rmSync } from "node:fs";
import path from "node:path";
import { ConfigMapV1 } from "@cdktf/provider-kubernetes/lib/config-map-v1";
import { TerraformResource, type TerraformStack, TerraformVariable } from "cdktf";
import { describe, expect, test, vi } from "vitest";
import { type Cluster, Manifests } from "../../src";
import { canonicalQuantity } from "../../src/constructs/kubernetes-manifest/quantity";
import { useControlPlane } from "../support/cluster";
import { decoyEnvironment } from "../support/decoy";
import { inHcl } from "../support/hcl";
import {
  configMap,
  decoded,
  deployment,
  inNamespace,
  job,
  secret,
  service,
  serviceAccount,
  widget,
  widgetDefinition,
} from "../support/objects";
import { folder, program } from "../support/programs";
import { Project } from "../support/project";
import { FaultProxy } from "../support/proxy";
import { AWKWARD_TEXT } from "../support/text";

const cluster = useControlPlane();
const SECOND_ENGINE = { engine: "kubernetes_manifest" };
const formats = [
  ["JSON", (synth: () => Project) => synth()],
  ["HCL", inHcl<Project>],
] as const;

const typedConfigMapIn =
  (namespace: string) =>
  (stack: TerraformStack, { kubernetesProvider }: Cluster) =>
    new ConfigMapV1(stack, "typed", { provider: kubernetesProvider, metadata: { name: "typed", namespace } });

describe.concurrent("cluster.kubernetesProvider", () => {
  test.for(formats)(
    "typed resources use the validated connection, whatever the environment says (%s)",
    async ([, format]) => {
      const box = await cluster.proxied();
      const decoy = cluster.closeLater(await FaultProxy.start(box.plane));
      const project = box.project.withProviders("kubernetesProvider");
      const plugin = path.join(
        folder({ plugin: '#!/bin/sh\n[ "$1" = \'a"b\\${c}\' ] && cat "$CredentialFile"' }),
        "plugin",
      );
      Object.assign(project.env, decoyEnvironment(decoy.host), {
        TF_VAR_host: ` ${box.proxy.host.replace("https://", "")}/`,
        TF_VAR_ca: Buffer.from(box.plane.clusterCaCertificate).toString("base64").replace(/.{76}/g, "$&\n"),
      });
      const synth = () =>
        project.synth(typedConfigMapIn(box.namespace), (stack) => ({
          host: new TerraformVariable(stack, "host", {}).stringValue,
          clusterCaCertificate: new TerraformVariable(stack, "ca", {}).stringValue,
          exec: { command: plugin, args: ['a"b\\${c}'], env: { CredentialFile: box.plane.exec.args![0] } },
        }));
      await format(synth).apply();
      expect(await box.exist(configMap("typed"))).toEqual([true]);
      expect(decoy.connections).toBe(0);
      expect(new Set(box.proxy.requests.map(({ headers }) => headers.authorization))).toEqual(
        new Set([`Bearer ${box.plane.token}`]),
      );
      await project.expectEmptyPlan(`-var=ca=${box.plane.clusterCaCertificate}`);
    },
  );

  test("OpenTofu needs no second init after another synth", async () => {
    const box = await cluster.sandbox();
    const project = box.project.withProviders("kubernetesProvider");
    project.binary = program("tofu");
    const synth = () => project.synth(typedConfigMapIn(box.namespace));
    await synth().apply();
    await synth().expectEmptyPlan();
    expect(await box.exist(configMap("typed"))).toEqual([true]);
  });
});

describe.concurrent('engine: "kubernetes_manifest"', () => {
  test.for(formats)(
    "applies in order with no Node.js, keeps text, masks Secrets and then has an empty plan (%s)",
    async ([, format]) => {
      const box = await cluster.sandbox();
      const project = box.project.withProviders("kubernetesProvider");
      project.env.PATH = path.dirname(path.join(folder({ cat: '#!/bin/sh\nexec /bin/cat "$@"' }), "cat"));
      const home = `${box.namespace}-home`;
      const data = Object.fromEntries(
        AWKWARD_TEXT.filter((text) => text === text.normalize() && !text.includes("\u007f")).map((text, index) => [
          `k${index}`,
          text,
        ]),
      );
      const container = {
        resources: { limits: { cpu: "2000m", memory: "1024Mi" }, requests: { cpu: 0.5 } },
        envFrom: [{ secretRef: { name: "login" } }],
        volumeMounts: [{ name: "v", mountPath: "/v", readOnly: false }],
      };
      const synth = (id: string) => () =>
        project.synth(
          (stack, cluster) => {
            const [word, count] = [
              new TerraformVariable(stack, "word", { default: "resolved" }).stringValue,
              new TerraformVariable(stack, "count_", { default: 2, type: "number" }).numberValue,
            ];
            const web = deployment("web", {
              replicas: count,
              container,
              pod: { serviceAccountName: "web", volumes: [{ name: "v", emptyDir: {} }] },
            });
            const objects = [
              web,
              serviceAccount("web"),
              service("web"),
              job("task"),
              configMap("text", { ...data, dollar: "$" + word }),
              { ...secret("login", { password: "hunter2" }), data: { raw: "/w==" } },
            ];
            const set = new Manifests(stack, id, { cluster, namespace: home, createNamespace: true, objects });
            new TerraformResource(stack, "after", { terraformResourceType: "terraform_data", dependsOn: [set] });
          },
          () => SECOND_ENGINE,
        );
      const { stdout } = await format(synth("app")).apply();
      expect(stdout).not.toMatch(/hunter2|aHVudGVyMg/);
      const order = [...stdout.matchAll(/^\S+?(namespace|secret_test|deployment|after)\S*: Creating/gm)].map(
        ([, name]) => name,
      );
      expect(order).toEqual(["namespace", "secret_test", "deployment", "after"]);
      expect((await box.get(inNamespace(home, configMap("text")))).data).toEqual({ ...data, dollar: "$resolved" });
      expect((await box.get(inNamespace(home, deployment("web")))).status.availableReplicas).toBe(2);
      const { password, raw } = (await box.get(inNamespace(home, secret("login", {})))).data;
      expect([decoded(password), raw]).toEqual(["hunter2", "/w=="]);
      await project.expectEmptyPlan();

      // Addresses come from identity, so renaming the set touches no object.
      expect((await format(synth("renamed")).plan()).stdout).not.toMatch(/# kubernetes_/);
    },
  );

  test("refuses at synth what it cannot do, naming the default engine", () => {
    const refusal =
      (props: object, more: (set: Manifests) => unknown = () => {}) =>
      () =>
        new Project({ host: "example.com", token: "a", ...SECOND_ENGINE }).synth((stack, cluster) =>
          more(new Manifests(stack, "app", { cluster, objects: [configMap("a")], ...props })),
        );
    for (const props of [
      { adopt: true },
      { patches: [configMap("b")] },
      { objects: [widgetDefinition("g"), widget("g", "w")] },
      { objects: [configMap("a", { key: "e\u0301" })] },
    ]) {
      expect(refusal(props)).toThrow('Use the default engine, "bundled".');
    }
    expect(refusal({}, (set) => set.status({ kind: "ConfigMap" }, ".data"))).toThrow("needs the default engine");
    vi.stubEnv("KUBE_HOST", "https://127.0.0.1:1");
    expect(refusal({})).toThrow("KUBE_HOST would override");
    vi.unstubAllEnvs();
  });

  test("quantities are spelt as the server spells them", async () => {
    const box = await cluster.sandbox();
    const spellings =
      "0 0.0 0.5 .5 1. +1 100m 2000m 1500m 1000 1500 1e3 1E6 12e-1 1.5Gi 0.5Gi 1024Mi 1000Mi 0.5Ki 1.1Ki 1000M 0.1n 128974848 1000000000 1536Ki".split(
        " ",
      );
    const hard = Object.fromEntries(
      spellings.map((spelling, index) => [`requests.hugepages-${index + 1}Mi`, spelling]),
    );
    const quota = { apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "spellings" }, spec: { hard } };
    const written = JSON.parse((await box.kubectl("create --dry-run=server -o json -f -", quota)).stdout).spec.hard;
    // The server keeps a spelling that it takes for canonical, so what counts is that ours comes back unchanged.
    const ours = Object.fromEntries(
      Object.entries(hard).map(([name, spelling]) => [name, canonicalQuantity(spelling)]),
    );
    const echoed = JSON.parse(
      (await box.kubectl("create --dry-run=server -o json -f -", { ...quota, spec: { hard: ours } })).stdout,
    ).spec.hard;
    const ordinary = (all: object) =>
      Object.entries(all).filter(([name]) => !["+1", "1E6", "1.", "0.1n"].includes(hard[name]));
    expect(ordinary(echoed)).toEqual(ordinary(written));
    expect(ordinary(echoed).filter(([name, value]) => ours[name] !== value)).toEqual([]);
  });
});

describe.concurrent("migrateFrom", () => {
  const objects = [
    configMap("from-manifest", { key: "value" }),
    deployment("from-kubectl"),
    configMap("from-kubectl-ssa"),
  ];

  test.for(formats)(
    "takes objects from kubernetes_manifest and kubectl_manifest in one apply, with their UIDs (%s)",
    async ([name, format]) => {
      const box = await cluster.sandbox();
      const project = box.project.withProviders("kubernetesProvider", "kubectlProvider");
      const [first, second, third] = objects.map((object) => inNamespace(box.namespace, object));
      const access = {
        host: box.plane.host,
        cluster_ca_certificate: box.plane.clusterCaCertificate,
        token: box.plane.token,
      };
      project.synth((stack) => {
        stack.addOverride("provider.kubernetes", access);
        stack.addOverride("provider.kubectl", { ...access, load_config_file: false });
        stack.addOverride("resource.kubernetes_manifest.old", {
          manifest: { ...first, data: { key: "value", stale: "1" } },
        });
        stack.addOverride("resource.kubectl_manifest", {
          // This provider's wait never ends if the rollout is over before its watch opens.
          old: { yaml_body: JSON.stringify(second), wait_for_rollout: false },
          ssa: { yaml_body: JSON.stringify(third), server_side_apply: true },
        });
      });
      await project.apply();
      const before = await box.uids(...objects);
      expect((await project.set(objects).planFails("-refresh=false")).text).toContain("belongs to no set");

      if (name === "HCL") rmSync(path.join(project.directory, "cdk.tf.json"));
      format(() =>
        project.set(objects, {
          migrateFrom: ["kubernetes_manifest.old", "kubectl_manifest.old", "kubectl_manifest.ssa"],
        }),
      );
      await project.init();
      expect((await project.apply()).text).toContain("2 added, 0 changed, 0 destroyed");
      expect(await box.uids(...objects)).toEqual(before);
      expect((await box.get(first)).data).toEqual({ key: "value" });
      expect(project.state.resources.map(({ type }: any) => type)).toEqual([
        "manifests_cleanup",
        "manifests_deletions",
        "manifests_set",
        "terraform_data",
      ]);
      await project.expectEmptyPlan();
      await project.destroy();
      expect(await box.exist(...objects)).toEqual([false, false, false]);
    },
  );

  test("takes a set from the other engine, with its Secrets", async () => {
    const box = await cluster.sandbox();
    const project = box.project.withProviders("kubernetesProvider");
    const members = [configMap("a"), secret("login", { password: "hunter2" })];
    const synth = (connection: object, migrateFrom?: string[]) =>
      project.synth(
        (stack, cluster) => [
          cluster.kubernetesProvider,
          new Manifests(stack, "app", { cluster, objects: members, migrateFrom }),
        ],
        () => connection,
      );
    await synth(SECOND_ENGINE).apply();
    const before = await box.uids(...members);
    const addresses = project.state.resources
      .map(({ type, name }: any) => `${type}.${name}`)
      .filter((address: string) => address.startsWith("kubernetes_"));
    await synth({}, addresses).init();
    await project.apply();
    expect(await box.uids(...members)).toEqual(before);
    await project.expectEmptyPlan();
  });
});
