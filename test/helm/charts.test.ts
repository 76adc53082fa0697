import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import path from "node:path";
import { DataResource, TerraformVariable } from "cdktf";
import { globSync } from "tinyglobby";
import { describe, expect, test } from "vitest";
import { Manifests } from "../../src";
import { cli, connectionFlags } from "../support/cli";
import { useControlPlane } from "../support/cluster";
import { annotated, chart, chartBox, hook, when } from "../support/helm";
import { killProviders } from "../support/kill";
import {
  configMap,
  decoded,
  deployment,
  job,
  namespace as namespaceObject,
  secret,
  widget,
  widgetDefinition,
} from "../support/objects";
import { eventually, fails, folder, succeeds } from "../support/programs";
import { byHelm, byUs, differences, observe, randomFields } from "./comparison";

const cluster = useControlPlane();
const sandbox = async () => chartBox(await cluster.proxied());

const settings = configMap("settings", { tag: "{{ .Values.tag }}" });
const web = deployment("web", { container: { image: "example.com/web:{{ .Values.tag }}" } });
const migrate = job("migrate", { image: "example.com/task:{{ .Values.task | default `1` }}" });
const steadyPassword = secret("login", {
  password:
    "{{ dig `data` `password` (randAlphaNum 16 | b64enc) (lookup `v1` `Secret` .Release.Namespace `login`) | b64dec }}",
});
const randomPassword = secret("random", { password: "{{ randAlphaNum 16 }}" });

describe.concurrent("a chart", () => {
  test.for(["helm", "helm3"] as const)("gives what real Helm gives, from install to destroy (%s)", async (version) => {
    const facts = configMap("facts", {
      version: "{{ .Capabilities.KubeVersion.Version }}",
      kind: "{{ .Capabilities.APIVersions.Has `policy/v1/PodDisruptionBudget` }}",
      history: "{{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Revision }}",
      found: "{{ dig `metadata` `uid` `none` (lookup `v1` `Namespace` `` `kube-system`) }}",
      time: "{{ now | date `15:04:05.000` }}",
    });
    const templates = [
      ...[facts, web, steadyPassword, randomPassword],
      "{apiVersion: v1, kind: ConfigMap, metadata: {name: twice}, data: {key: first, key: last}}",
      annotated(configMap("kept"), { "helm.sh/resource-policy": "keep" }),
      when(".Release.IsInstall", configMap("only-at-first")),
      hook("pre-install,pre-upgrade", job("a-second"), { weight: 2 }),
      hook("pre-install", job("b-first"), { weight: -1, policy: "hook-succeeded" }),
      hook("pre-install", configMap("for-hooks"), { weight: -2 }),
      hook("post-upgrade", job("after-{{ .Release.Revision }}")),
      hook("pre-delete", job("farewell"), { policy: "hook-succeeded" }),
      hook("post-delete", job("sweep")),
      hook("test", job("test")),
    ];
    const subject = { chart: chart(templates), releaseName: "web", values: { tag: "1" }, upgrade: { tag: "2" } };
    const [helm, ours] = await Promise.all(
      [byHelm, byUs].map(async (by) => {
        const place = { plane: cluster.plane, namespace: (await cluster.sandbox()).namespace, isShared: true };
        return observe(subject, place, by(subject, place, version), await randomFields(subject, place, version));
      }),
    );
    expect(differences(helm, ours)).toEqual([]);
    expect(Object.values(ours).map(({ jobs }) => jobs.join())).toEqual([
      "b-first,a-second",
      "a-second,after-2",
      "farewell,sweep",
    ]);
  });

  test("finds the CRDs of its own folder and of an earlier set, upgrades its own, and leaves them", async () => {
    const box = await sandbox();
    const gated = when(".Capabilities.APIVersions.Has `earlier.example.com/v1/Widget`", widget("earlier", "gated"));
    const synth = (versions: string[], props = {}) => {
      const files = { "crds/own.yaml": JSON.stringify(widgetDefinition("own", { versions })) };
      const helm = [{ chart: chart([gated, widget("own", "mine")], files), releaseName: "web" }];
      return box.synth((stack, cluster) => {
        const earlier = new Manifests(stack, "earlier", { cluster, objects: [widgetDefinition("earlier")] });
        new Manifests(stack, "app", { cluster, helm, dependsOn: [earlier], ...props });
      });
    };
    await synth(["v1"]).apply();
    expect(await box.exist(widget("earlier", "gated"), widget("own", "mine"))).toEqual([true, true]);
    await box.project.destroy();
    const [uid] = await box.uids(widgetDefinition("own"));
    await synth(["v1", "v2"], { forceDestroy: true }).apply();
    expect(await box.get(widgetDefinition("own"))).toMatchObject({ metadata: { uid }, spec: { versions: [{}, {}] } });
    await box.project.destroy();
    expect(await box.exist(widgetDefinition("own"))).toEqual([false]);
  });

  test("finds what an earlier chart of the set really gives, where its preview says otherwise", async () => {
    const box = await sandbox();
    const copy = secret("copy", {
      password: "{{ dig `data` `password` `` (lookup `v1` `Secret` .Release.Namespace `random`) | b64dec }}",
    });
    const gated = when(".Capabilities.APIVersions.Has `unforeseen.example.com/v1/Widget`", configMap("gated"));
    const unforeseen = when("lookup `v1` `Namespace` `` `default`", widgetDefinition("unforeseen"));
    const helm = [
      { chart: chart([randomPassword, unforeseen]), releaseName: "first" },
      { chart: chart([copy]), releaseName: "second" },
      { chart: chart([gated]), releaseName: "third" },
    ];
    await box.sets({ app: { helm } }).apply();
    const { password } = (await box.get(randomPassword)).data;
    expect(decoded(password)).toHaveLength(16);
    expect((await box.get(copy)).data.password).toBe(password);
    expect(await box.exist(configMap("gated"))).toEqual([true]);
  });

  test("is planned with no request for objects of a kind that is yet to come, and with one discovery for all", async () => {
    const box = await sandbox();
    const files = { "crds/own.yaml": JSON.stringify(widgetDefinition("coming")) };
    const helm = [
      { chart: chart([widget("coming", "a"), widget("coming", "b")], files), releaseName: "first" },
      { chart: chart([configMap("plain")]), releaseName: "second" },
    ];
    expect((await box.sets({ app: { helm } }).plan()).text).toMatch(/Widget\S* \S+\/b/);
    const urls = box.proxy.requests.map(({ url }) => url);
    expect(urls.filter((url) => url.includes("/widgets/"))).toEqual([]);
    expect(urls.filter((url) => url === "/apis")).toHaveLength(1);
  });

  test("waits for a value that is not known at plan, also for a Secret or a subchart's CRD that its preview lacks", async () => {
    const box = await sandbox();
    const location = chart(
      [
        "{{ if not (hasPrefix `v` .Values.tag) }}{{ fail `bad tag` }}{{ end }}",
        secret("login", { tag: "{{ .Values.tag }}" }),
      ],
      {
        "Chart.yaml":
          "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: sub, version: 1.0.0, condition: hasSub}]}",
        "values.yaml": "{hasSub: false, tag: none}",
        "charts/sub/Chart.yaml": "{apiVersion: v2, name: sub, version: 1.0.0}",
        "charts/sub/crds/sub.yaml": JSON.stringify(widgetDefinition("sub")),
      },
    );
    for (const [tag, hasSub] of [
      ["v1", false],
      ["v2", true],
    ] as const) {
      await box
        .synth((stack, cluster) => {
          const earlier = new DataResource(stack, "earlier", { input: { tag, hasSub } as any });
          const values = {
            tag: earlier.getStringAttribute("output.tag"),
            hasSub: earlier.getBooleanAttribute("output.hasSub"),
          };
          new Manifests(stack, "app", { cluster, helm: [{ chart: location, releaseName: "web", values }] });
        })
        .apply();
      const found = [
        decoded((await box.get(secret("login", {}))).data.tag),
        ...(await box.exist(widgetDefinition("sub"))),
      ];
      expect(found).toEqual([tag, hasSub]);
    }
    await box.project.expectEmptyPlan();
  });

  test("drops what an unknown value turns off in the same apply, and lists nothing else as deleted", async () => {
    const box = await sandbox();
    const [onlyOn, onlyOff] = [configMap("only-on"), configMap("only-off")];
    const location = chart([settings, when("eq (print .Values.tag) `on`", onlyOn), when("not .Values.flag", onlyOff)]);
    const apply = (input: any) =>
      box
        .synth((stack, cluster) => {
          const earlier = new DataResource(stack, "earlier", { input });
          const values = {
            tag: earlier.getStringAttribute("output.tag"),
            flag: earlier.getBooleanAttribute("output.flag"),
          };
          new Manifests(stack, "app", { cluster, helm: [{ chart: location, releaseName: "web", values }] });
        })
        .apply();
    await apply({ tag: "on", flag: false });
    expect(await box.exist(onlyOn, onlyOff)).toEqual([true, true]);
    const { text } = await apply({ tag: "off", flag: true });
    expect(await box.exist(onlyOn, onlyOff, settings)).toEqual([false, false, true]);
    expect(text).not.toMatch(/delete ConfigMap \S+\/settings/);
  });

  test("gets the real values of references, and its passwords reach no plan, state or error", async () => {
    const box = await sandbox();
    const templates = [
      "{{ if hasPrefix `bad` .Values.db.password }}{{ fail (print `weak: ` .Values.db.password) }}{{ end }}",
      "{{ if not (hasPrefix `arn:` .Values.role) }}{{ fail `not a role` }}{{ end }}",
      configMap("derived", { role: "{{ urlquery .Values.role }}", hosts: "{{ join `+` .Values.hosts }}" }),
      when("and .Values.extra (eq (int .Values.count) 2)", configMap("extra")),
      annotated(web, { "checksum/secret": "{{ .Values.literal | sha256sum }}" }),
      secret("login", { url: "db://{{ urlquery .Values.db.password }}", literal: "{{ .Values.literal }}" }),
    ];
    const { project } = box;
    box.synth((stack, cluster) => {
      const variable = (name: string, value: unknown) => new TerraformVariable(stack, name, { default: value });
      const values = {
        tag: "1",
        role: variable("role", "arn:a/b").stringValue,
        hosts: variable("hosts", ["a", "b"]).listValue,
        extra: new TerraformVariable(stack, "extra", { type: "bool", default: true }).booleanValue,
        count: variable("number", 2).numberValue,
        db: { password: new TerraformVariable(stack, "password", { sensitive: true }).stringValue },
        literal: "literal-password",
      };
      new Manifests(stack, "app", { cluster, helm: [{ chart: chart(templates), releaseName: "web", values }] });
    });
    const first = await project.apply("-var=password=first@password");
    expect((await box.get(configMap("derived"))).data).toEqual({ role: "arn%3Aa%2Fb", hosts: "a+b" });
    expect(await box.exist(configMap("extra"))).toEqual([true]);
    const second = await project.apply("-var=password=second@password", "-var=extra=false");
    expect(decoded((await box.get(secret("login", {}))).data.url)).toBe("db://second%40password");
    expect(await box.exist(configMap("extra"))).toEqual([false]);
    const refused = await project.planFails("-var=password=bad@password");
    expect(refused.text).toContain("weak: ⟦values.db.password⟧");

    const checksum = (await box.get(web)).metadata.annotations["checksum/secret"];
    const readable = globSync("**", { cwd: project.directory, ignore: ["cdktf-manifests/{secrets,provider}"] });
    const texts = readable.map((file) => readFileSync(path.join(project.directory, file), "utf8"));
    expect([first.text, second.text, refused.text, project.stateText, ...texts].join()).not.toMatch(
      new RegExp(`(@|%40|literal-)password|${btoa("literal-password")}|${checksum}`),
    );
  });

  test("shows an edit and drift field by field, and undoes drift with no Helm, no hook and the same certificate", async () => {
    const box = await sandbox();
    const templates = [
      "{{ $ca := genCA `ca` 1 }}{{ $cert := genSignedCert `web` nil nil 1 $ca }}\n" +
        JSON.stringify(configMap("trust", { ca: "{{ $ca.Cert | b64enc }}" })),
      secret("tls", { certificate: "{{ $cert.Cert | b64enc }}" }),
      when(".Capabilities.APIVersions.Has `apps/v1/Deployment`", configMap("gated", { size: "s{{ .Values.tag }}" })),
      web,
      hook("pre-install,pre-upgrade", migrate),
    ];
    await box.release(chart(templates), { tag: "1" }).apply();
    const { text } = await box.release(chart(templates), { tag: "2" }).apply();
    expect(text).toContain('"example.com/web:1" -> "example.com/web:2"');
    expect(text).toContain("ConfigMap " + box.namespace + "/gated: data.size: s1 -> s2");
    expect(text).toMatch(/run Job test-\d+\/migrate: pre-upgrade hook/);

    const hookRun = await box.uids(migrate);
    box.project.env.PATH = box.project.env.PATH.replace(/^[^:]*:/, "");
    await box.project.expectEmptyPlan();
    await box.kubectl("delete secret tls");
    await box.kubectl("set image deployment/web main=example.com/web:hotfix");
    await box.edit(configMap("gated"), { data: { size: "edited" } });
    expect((await box.project.apply()).text).toMatch(/"example.com\/web:hotfix" -> "example.com\/web:2"/);
    expect((await box.get(configMap("gated"))).data.size).toBe("s2");
    const certificate = new X509Certificate(decoded(decoded((await box.get(secret("tls", {}))).data.certificate)));
    expect(
      certificate.verify(new X509Certificate(decoded((await box.get(configMap("trust"))).data.ca)).publicKey),
    ).toBe(true);
    expect([await box.uids(migrate), await box.history()]).toEqual([hookRun, ["1 superseded", "2 deployed"]]);
    expect((await box.release(chart(templates), { tag: "3" }).planFails()).text).toContain("This needs helm");
  });

  test("stops at a failed hook, and neither that nor a killed run leaves a release that is stuck", async () => {
    const box = await sandbox();
    const location = chart([settings, hook("pre-install,pre-upgrade", migrate), hook("post-install", job("seed"))]);
    expect((await box.release(location, { tag: "1", task: "failing" }).applyFails()).text).toMatch(
      /Job test-\d+\/migrate.*pre-install hook.*exit/i,
    );
    expect(await box.exist(settings)).toEqual([false]);
    await box.release(location, { tag: "1" }).apply();
    expect([await box.exist(settings, job("seed")), await box.history()]).toEqual([[true, true], ["1 deployed"]]);

    const hookRun = await box.uids(migrate);
    const killed = box.release(location, { tag: "2", task: "missing" }).start("apply");
    await eventually(async () => ![undefined, ...hookRun].includes((await box.uids(migrate))[0]));
    killProviders(killed.child.pid!);
    await killed.done;
    expect([(await box.get(settings)).data.tag, await box.history()]).toEqual(["1", ["1 deployed", "2 failed"]]);
    await box.kubectl("delete lease --all");
    await box.release(location, { tag: "2" }).apply();
    expect([(await box.get(settings)).data.tag, (await box.history()).at(-1)]).toEqual(["2", "3 deployed"]);
  });

  test.for(["helm", "helm3"] as const)(
    "is taken from Helm, kept from drifting, and given back (%s)",
    async (version) => {
      const box = chartBox(await cluster.sandbox(), version);
      const templates = [
        randomPassword,
        web,
        when(".Values.extra", configMap("extra")),
        hook("pre-install", migrate),
        hook("test", job("probe")),
      ];
      const location = chart(templates);
      await box.helm(["install", "web", location], { tag: "1" });
      const state = async () => [await box.uids(web, migrate), (await box.get(randomPassword)).data];
      const before = await state();
      expect((await box.release(location, { tag: "1" }).planFails()).text).toMatch(/Release test-\d+\/web.*set adopt/);
      await box.release(location, { tag: "1" }, { adopt: true }).apply();
      expect(await state()).toEqual(before);

      await box.helm(["upgrade", "web", location], { tag: "2", extra: true });
      await box.release(location, { tag: "1" }).apply();
      expect([await state(), await box.exist(configMap("extra"))]).toEqual([before, [false]]);
      expect(await box.history()).toEqual(["1 superseded", "2 superseded", "3 deployed"]);
      expect((await box.helm(["list"])).stdout).toMatch(/web\s.*deployed\s+web-1.0.0/);
      expect((await box.helm(["test", "web"])).stdout).toMatch(/TEST SUITE:\s+probe/);
      expect(JSON.parse((await box.helm(["get", "values", "web", "--output=json"])).stdout)).toEqual({ tag: "1" });

      await box.release(location, { tag: "1" }, { retain: true }).apply();
      await box.project.destroy();
      await box.helm(["upgrade", "web", location], { tag: "3" });
      expect((await box.get(web)).spec.template.spec.containers[0].image).toBe("example.com/web:3");
      await box.helm(["uninstall", "web"]);
      expect(await box.exist(web)).toEqual([false]);
    },
  );

  test("moves in from helm_release as a full member, and loses the values that were dropped", async () => {
    const box = await sandbox();
    const optional = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {{ toJson .Values }}";
    const location = chart([optional, steadyPassword, hook("pre-install", migrate)]);
    const { host, clusterCaCertificate, token } = box.plane;
    const withProvider = (stack: any) => {
      stack.addOverride("terraform.required_providers.helm", { source: "hashicorp/helm" });
      stack.addOverride("provider.helm", [
        { kubernetes: { host, token, cluster_ca_certificate: clusterCaCertificate } },
      ]);
    };
    box.project.withProviders("helmProvider");
    const old = { name: "web", namespace: box.namespace, chart: location, values: ["{a: x, b: x}"] };
    await box.synth((stack) => (withProvider(stack), stack.addOverride("resource.helm_release.web", old))).apply();
    const state = async () => [await box.uids(settings, migrate), (await box.get(steadyPassword)).data];
    const before = await state();
    const helm = [{ chart: location, releaseName: "web", values: { a: "x" } }];
    await box
      .synth((stack, cluster) => {
        withProvider(stack);
        new Manifests(stack, "app", { cluster, helm, migrateFrom: ["helm_release.web"] });
      })
      .apply();
    expect([await state(), (await box.get(settings)).data]).toEqual([before, { a: "x" }]);
    await box.project.destroy();
    expect([await box.exist(settings), await box.history()]).toEqual([[false], []]);
  });

  test("goes with a renamed set untouched, and is uninstalled when it leaves a set", async () => {
    const box = await sandbox();
    const gated = when(".Capabilities.APIVersions.Has `apps/v1/Deployment`", configMap("gated"));
    const location = chart([randomPassword, gated, hook("pre-install,pre-upgrade,pre-delete", migrate)]);
    const helm = [{ chart: location, releaseName: "web" }];
    const state = async () => [await box.uids(configMap("gated"), migrate), (await box.get(randomPassword)).data];
    await box.sets({ first: { helm } }).apply();
    const before = await state();
    await box.sets({ second: { helm, objects: [configMap("other")] } }).apply();
    expect([await state(), await box.history()]).toEqual([before, ["1 deployed"]]);
    const hookRun = await box.uids(migrate);
    expect((await box.sets({ second: { objects: [configMap("other")] } }).apply()).text).toContain("pre-delete");
    expect([await box.exist(configMap("gated"), randomPassword), await box.history()]).toEqual([[false, false], []]);
    expect(await box.uids(migrate)).not.toEqual(hookRun);
  });

  test("keeps transform, variables and status, and refuses an object that transform has not seen", async () => {
    const box = await sandbox();
    const gated = when(".Capabilities.APIVersions.Has `apps/v1/Deployment`", configMap("gated", { in: "${REGION}" }));
    const location = chart([web, gated, randomPassword, hook("pre-install", migrate)]);
    const transform = (object: any) => {
      for (const each of object.spec?.template.spec.containers ?? []) each.image = `mirror.${each.image}`;
      return object.kind === "Secret" ? null : object;
    };
    const synth = (apiVersions: string[]) =>
      box.synth((stack, cluster) => {
        const tag = new TerraformVariable(stack, "tag", { default: "7" }).stringValue;
        const helm = [{ chart: location, releaseName: "web", values: { tag }, apiVersions }];
        const set = new Manifests(stack, "app", { cluster, helm, transform, variables: { REGION: "north" } });
        set.status({ kind: "Deployment" }, ".spec.template.spec.containers[0].image");
      });
    expect((await synth([]).planFails()).text).toContain("transform has not seen this object");
    await synth(["apps/v1/Deployment"]).apply();
    expect(box.project.attributesOf("manifests_status").value).toBe("mirror.example.com/web:7");
    expect((await box.get(migrate)).spec.template.spec.containers[0].image).toBe("mirror.example.com/task:1");
    expect([(await box.get(configMap("gated"))).data, await box.exist(randomPassword)]).toEqual([
      { in: "north" },
      [false],
    ]);
    expect((await box.helm(["get", "manifest", "web"])).stdout).toContain("image: mirror.example.com/web:7");
    await box.project.expectEmptyPlan();
  });

  test("is planned by a reader with a client certificate, whatever Helm's environment says", async () => {
    const box = await sandbox();
    const location = chart([settings, steadyPassword]);
    await box.release(location, { tag: "1" }).apply();
    const admin = box.project.connection;
    const home = folder({ ".kube/config": "not a kubeconfig" });
    Object.assign(box.project.env, { HOME: home, KUBECONFIG: `${home}/.kube/config`, HELM_KUBECONTEXT: "absent" });
    const rules = [{ apiGroups: [""], resources: ["configmaps", "secrets"], verbs: ["get", "list"] }];
    box.project.connection = { ...(await box.user("reader", rules)), tlsServerName: "localhost" };
    expect((await box.release(location, { tag: "2" }).plan()).text).toContain('"1" -> "2"');

    box.project.connection = admin;
    await box.release(location, { tag: "2" }).plan("-out=saved");
    expect((await box.release(location, { tag: "3" }).applyFails("saved")).text).toContain("Plan again");
    await box.release(location, { tag: "2" }).plan("-out=saved");
    await succeeds(box.project.terraform("apply", "saved"));
    expect((await box.get(settings)).data.tag).toBe("2");
  });

  test("is planned with no cluster, makes its namespace before its hooks, and takes it along after them", async () => {
    const box = await sandbox();
    const namespace = `${box.namespace}-own`;
    const seed = deployment("web", { container: { image: "{{ .Values.tag }}" } });
    const location = chart([seed, hook("pre-install", migrate), hook("post-delete", job("sweep"))]);
    const { text } = await box
      .synth(
        (stack, cluster) => {
          const helm = [{ chart: location, releaseName: "web", values: { tag: "first-image" } }];
          const objects = [secret("for-hooks", { key: "a" })];
          new Manifests(stack, "app", { cluster, helm, objects, namespace, createNamespace: true });
        },
        (stack) => ({
          host: new DataResource(stack, "eks", { input: { host: box.proxy.host as any } }).getStringAttribute(
            "output.host",
          ),
        }),
      )
      .apply();
    expect(text).toMatch(/pre-install = \[ \+ "Job \S+\/migrate".*image = "first-image"/);
    const made = box.proxy.writes.map(({ url }) => /(for-hooks|migrate|deployments)/.exec(url)?.[0]).filter(Boolean);
    expect(made).toEqual(["for-hooks", "migrate", "deployments"]);
    await box.project.destroy();
    expect(box.proxy.writes.some(({ url }) => url.includes("jobs/sweep"))).toBe(true);
    expect(await box.exist(namespaceObject(namespace))).toEqual([false]);
  });

  test("takes the same path from the command line, where a hook spares what is another's", async () => {
    const box = await sandbox();
    const location = chart([settings, randomPassword, hook("pre-upgrade", configMap("notes"))]);
    const command = (name: string, tag?: string) => {
      const source = tag ? [`--chart=${location}`, `--values=${folder({ v: `tag: "${tag}"` })}/v`] : [];
      return cli([name, "web", ...source, ...(tag ? [] : ["--yes"]), ...connectionFlags(box)], {
        env: box.project.env,
      });
    };
    await succeeds(command("apply", "1"));
    await succeeds(command("diff", "1"));
    const { text } = await command("diff", "2");
    expect(text).toMatch(/update Release \S+\/web: upgrade run ConfigMap \S+\/notes: pre-upgrade hook/);
    expect(text).not.toContain((await box.get(randomPassword)).data.password);
    await box.create(configMap("notes"));
    expect((await fails(command("apply", "2"))).text).toMatch(/would replace ConfigMap \S+\/notes, which is no hook/);
    await succeeds(command("delete"));
    expect([await box.exist(settings, configMap("notes")), await box.history()]).toEqual([[false, true], []]);
  });

  test("leaves nothing of a failed install, and comes back after helm rollback or uninstall", async () => {
    const box = await sandbox();
    const location = chart([settings, hook("post-install", migrate)]);
    await box.release(location, { tag: "1", task: "failing" }).applyFails();
    await box.project.destroy();
    expect([await box.exist(settings), await box.history()]).toEqual([[false], []]);

    await box.release(location, { tag: "1" }).apply();
    await box.release(location, { tag: "2" }).apply();
    await box.helm(["rollback", "web", "1"]);
    expect((await box.project.apply()).text).toMatch(/tag = "1" -> "2".*restore Release/);
    expect([(await box.get(settings)).data.tag, (await box.history()).at(-1)]).toEqual(["2", "4 deployed"]);

    await box.helm(["uninstall", "web"]);
    expect((await box.project.apply()).text).toMatch(/install Release.*post-install hook/);
    expect([await box.exist(settings), await box.history()]).toEqual([[true], ["1 deployed"]]);
  });

  test("is refused to another stack, until takeOver moves it there with its passwords", async () => {
    const [box, other] = [await sandbox(), await sandbox()];
    const gated = when(".Capabilities.APIVersions.Has `apps/v1/Deployment`", configMap("gated"));
    const helm = [
      { chart: chart([randomPassword, gated, hook("pre-install,pre-delete", migrate)]), releaseName: "web" },
    ];
    const state = async () => [await box.uids(configMap("gated"), migrate), (await box.get(randomPassword)).data];
    await box.sets({ app: { helm, name: "old" } }).apply();
    const before = await state();
    const moved = (props: object) =>
      other.synth((stack, cluster) => {
        const set = new Manifests(stack, "app", { cluster, helm, namespace: box.namespace, ...props });
        set.status({ kind: "ConfigMap", name: "gated" }, ".data.key");
      });
    expect((await moved({}).planFails()).text).toMatch(/Release \S+\/web.*belongs to the set \S+\/old/);
    await moved({ takeOver: ["old"] }).apply();
    await box.sets({}).apply();
    expect([await state(), await box.history()]).toEqual([before, ["1 deployed"]]);
    expect(other.project.attributesOf("manifests_status").value).toBe("value");
    await moved({ name: "renamed" }).apply();
    expect([await state(), await box.history()]).toEqual([before, ["1 deployed"]]);
  });

  test("finds the set's other objects, may define its own kinds, and waits for a hook's Pod to end", async () => {
    const box = await sandbox();
    const found = configMap("found", {
      key: "{{ (lookup `v1` `Secret` .Release.Namespace `given`).data.key | b64dec }}",
    });
    const spec = { restartPolicy: "Never", containers: [{ name: "main", image: "example.com/task:1" }] };
    const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "check" }, spec };
    const location = chart([found, widgetDefinition("inline"), widget("inline", "a"), hook("pre-install", pod)]);
    const files = folder({ "given.yaml": JSON.stringify(secret("given", { key: "from the set" })) });
    await succeeds(
      cli(["apply", "web", files, `--chart=${location}`, ...connectionFlags(box)], { env: box.project.env }),
    );
    expect([(await box.get(found)).data.key, (await box.get(pod)).status.phase]).toEqual(["from the set", "Succeeded"]);
    expect(await box.exist(widget("inline", "a"))).toEqual([true]);
  });
});
