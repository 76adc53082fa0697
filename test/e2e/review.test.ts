import { readFileSync, rmSync, statSync } from "node:fs";
import path from "node:path";
import { TerraformResource, TerraformVariable } from "cdktf";
import { describe, expect, test } from "vitest";
import { Manifests } from "../../src";
import { useControlPlane } from "../support/cluster";
import { configMap, decoded, deployment, secret, widgetDefinition, withMetadata } from "../support/objects";
import { fails, program, succeeds } from "../support/programs";
import { Project } from "../support/project";
import { status } from "../support/proxy";

const cluster = useControlPlane({ controllers: false });
const [a, b, c] = ["a", "b", "c"].map((name) => configMap(name));
const login = (password: string) => secret("login", { password });
const NO_WAIT = { wait: false };

describe.concurrent("a saved plan", () => {
  test.for([
    ["Terraform", () => program("terraform")],
    ["Terraform 1.11", () => program("oldestTerraform", "terraform")],
    ["OpenTofu", () => program("tofu")],
  ] as const)(
    "names what is deleted, replaced, released or taken over, and counts a destruction (%s)",
    async ([, binary]) => {
      const box = await cluster.sandbox();
      const { project, namespace } = box;
      project.binary = binary();
      const options = { ...NO_WAIT, replaceImmutable: true, retain: [{ kind: "ConfigMap", name: "b" }] };
      expect((await project.set([a, b, login("one"), deployment("web")], options).savePlan()).destroys).toBe(0);
      await project.apply("saved");
      await box.create(c);

      project.set([c, login("two"), deployment("web", { app: "new" })], { ...options, adopt: true });
      const { steps, destroys } = await project.savePlan();
      expect(steps).toEqual([
        `change Secret ${namespace}/login: the value of password changes`,
        `delete ConfigMap ${namespace}/a`,
        `release ConfigMap ${namespace}/b: retain is set`,
        `replace Deployment ${namespace}/web`,
        `take over ConfigMap ${namespace}/c: it is adopted`,
      ]);
      const { text } = await succeeds(project.terraform("show", "saved"));
      for (const line of [...steps, "1 to destroy"]) expect(text).toContain(line);
      expect(destroys).toBe(1);
      await project.apply("saved");
      await project.expectEmptyPlan();

      project.set([c, login("three"), deployment("web", { app: "new" })], NO_WAIT);
      expect(await project.savePlan()).toMatchObject({ destroys: 0, steps: [steps[0]] });
    },
  );

  test("still has its delete action after an apply that failed before it pruned", async () => {
    const box = await cluster.proxied();
    await box.project.set([a, b]).apply();
    box.proxy.intercept = ({ isWrite, url }) => isWrite && url.includes("configmaps/c?") && status(400, "injected");
    await box.project.set([a, c]).applyFails();
    expect(await box.project.savePlan()).toMatchObject({ destroys: 1, steps: [`delete ConfigMap ${box.namespace}/b`] });
  });

  test("deletes nothing that joined the set after it was made", async () => {
    const box = await cluster.sandbox();
    await box.project.set([a]).apply();
    const twin = box.newProject();
    twin.useStateOf(box.project).set([a, b]);
    await box.project.set([a, c]).plan("-out=saved");
    await twin.apply();
    expect((await box.project.apply("saved")).text).toMatch(
      /not removed, since the plan did not list that.*ConfigMap \S+b/,
    );
    expect(await box.exist(b, c)).toEqual([true, true]);
    await box.project.apply();
    expect(await box.exist(b)).toEqual([false]);
  });

  test("adopts nothing that appeared after it was made", async () => {
    const box = await cluster.sandbox();
    await box.project.set([a, b], { adopt: true }).plan("-out=saved");
    await box.create(configMap("a", { key: "theirs" }));
    expect((await box.project.applyFails("saved")).text).toMatch(
      /take over ConfigMap \S+a, which its plan did not list.*Plan again/,
    );
    expect([(await box.get(a)).data, await box.exist(b)]).toEqual([{ key: "theirs" }, [false]]);
  });

  test("writes no Secret that it did not list", async () => {
    const box = await cluster.sandbox();
    await box.project.set([login("one")]).apply();
    await box.project.set([login("one"), a]).plan("-out=saved");
    expect((await box.project.set([login("two"), a]).applyFails("saved")).text).toContain(
      "which its plan did not list",
    );
    expect(decoded((await box.get(login(""))).data.password)).toBe("one");
  });

  test("applies from a folder that lacks its record, as long as the steps are the same", async () => {
    const box = await cluster.sandbox();
    await box.project.set([a, b, login("one")]).apply();
    const planWithoutRecord = async () => {
      await box.project.plan("-out=saved");
      rmSync(path.join(box.project.directory, "cdktf-manifests-plans"), { recursive: true });
    };
    box.project.set([a, login("one")]);
    await planWithoutRecord();
    await box.project.apply("saved");
    expect(await box.exist(b)).toEqual([false]);

    box.project.set([c, a, login("one")]);
    await planWithoutRecord();
    expect((await box.project.set([c, a, login("two")]).terraform("apply", "saved")).code).toBe(1);
    expect(decoded((await box.get(login(""))).data.password)).toBe("one");
  });

  test("says what may happen where a value is not known yet, and the apply may then do it", async () => {
    const box = await cluster.sandbox();
    const synth = (input: string) =>
      box.project.synth((stack, cluster) => {
        const late = new TerraformResource(stack, "late", { terraformResourceType: "terraform_data" });
        late.addOverride("input", input);
        const value = late.getStringAttribute("output");
        new Manifests(stack, "app", {
          cluster,
          ...NO_WAIT,
          replaceImmutable: [{ kind: "Deployment" }],
          objects: [login(value), deployment("web", { app: value })],
        });
      });
    await synth("one").apply();
    const { steps } = await synth("two").savePlan();
    expect(steps.map((line) => line.replace(/ \S+\/.*/, ""))).toEqual(["may change Secret", "may replace Deployment"]);
    await box.project.apply("saved");
    expect((await box.get(deployment("web"))).spec.selector.matchLabels.app).toBe("two");
  });

  test("does not give away a sensitive name", async () => {
    const box = await cluster.sandbox();
    box.project.synth((stack, cluster) => {
      const name = new TerraformVariable(stack, "name", { sensitive: true }).stringValue;
      new Manifests(stack, "app", { cluster, objects: [configMap(name)] });
    });
    await box.project.apply("-var=name=first-name");
    const { text } = await box.project.apply("-var=name=second-name");
    expect(text).toContain(`delete ConfigMap ${box.namespace}/⟦var.name⟧`);
    expect(text).not.toMatch(/(first|second)-name/);
    expect(await box.exist(configMap("first-name"))).toEqual([false]);
  });
});

describe.concurrent("protection", () => {
  const database = { ...deployment("db"), kind: "StatefulSet" };

  test("preventDestroy fails a plan that would prune or replace an object", async () => {
    const { project } = await cluster.sandbox();
    const options = { ...NO_WAIT, replaceImmutable: true, lifecycle: { preventDestroy: true } };
    await project.set([a, database], options).apply();
    expect((await project.set([a], options).planFails()).text).toMatch(
      /StatefulSet \S+db This plan would delete it.*preventDestroy/,
    );
    expect(
      (await project.set([a, { ...deployment("db", { app: "new" }), kind: "StatefulSet" }], options).planFails()).text,
    ).toContain("would replace it");
    await project.set([a], NO_WAIT).apply();
  });

  test("protect holds when object and selector go in one edit, through a rename, and in a destroy", async () => {
    const box = await cluster.sandbox();
    const { project } = box;
    const options = { ...NO_WAIT, protect: [{ kind: "StatefulSet" }] };
    await project.set([a, b, database], options).apply();
    await project.sets({ renamed: { objects: [a, database], ...options } }).apply();
    for (const sets of [{ renamed: { objects: [a] } }, { renamed: { objects: [a], name: "other" } }, {}])
      expect((await project.sets(sets).planFails()).text).toContain("protect covers it");
    project.sets({ renamed: { objects: [a, database], ...options } });
    for (const flags of [[], ["-refresh=false"]])
      expect((await project.planFails("-destroy", ...flags)).text).toContain("protect covers it");
    await fails(project.terraform("destroy"));
    expect(await box.exist(a, b, database)).toEqual([true, false, true]);

    await project.sets({ renamed: { objects: [a, database], ...NO_WAIT } }).apply();
    await project.sets({ renamed: { objects: [a] } }).apply();
    expect(await box.exist(database)).toEqual([false]);
  });
});

describe.concurrent("a large object", () => {
  test("shows its changes field by field", async () => {
    const { project } = await cluster.sandbox();
    const env = Array.from({ length: 150 }, (_, index) => ({ name: `SETTING_${index}`, value: "x".repeat(20) }));
    const web = (image: string) => deployment("web", { container: { env, image } });
    await project.set([web("web:1")], NO_WAIT).apply();
    expect((await project.set([web("web:2")], NO_WAIT).plan()).text).toContain('~ image = "web:1" -> "web:2"');
  });

  test("shows the changed lines of a long text, and the changed fields of a schema", async () => {
    const box = await cluster.sandbox();
    const lines = Array.from({ length: 2000 }, (_, index) => `setting ${index}`);
    const properties = Object.fromEntries(lines.slice(0, 300).map((_, index) => [`field${index}`, { type: "string" }]));
    const objects = (middle: string, more = {}) => [
      configMap("large", { file: lines.with(1000, middle).join("\n"), level: middle }),
      widgetDefinition(box.namespace, { spec: { properties: { ...properties, ...more } } }),
    ];
    expect((await box.project.set(objects("before")).apply()).stdout.split("\n").length).toBeLessThan(200);
    await box.project.set(objects("after", { added: { type: "integer" } })).plan("-out=saved");
    const { text } = await succeeds(box.project.terraform("show", "saved"));
    for (const shown of [
      '~ level = "before" -> "after"',
      '"@@ line 1001", + "-before", + "+after"',
      "properties.spec.properties.added",
    ])
      expect(text).toContain(shown);
    expect(text).not.toContain("setting 5");
  });
});

describe.concurrent("what must stay out of the configuration", () => {
  test.for([
    { ...secret("login", {}), stringData: undefined, stringdata: { password: "hunter2" } },
    withMetadata({ ...secret("login", {}), stringData: undefined }, { stringData: { password: "hunter2" } }),
    { ...login("hunter2"), kind: "secret" },
    { ...login("hunter2"), apiVersion: "core/v1" },
  ])("a misspelt Secret is refused at synth without its values (%#)", (object) => {
    const synth = () => new Project({ host: "example.com", token: "a" }).set([object]);
    expect(synth).toThrow(/is not a known field|A Secret is spelt/);
    expect(synth).not.toThrow("hunter2");
  });

  test.for(["token", "clientKey", "exec.env"])(
    "a literal %s is kept in a private file, for both providers",
    async (kind) => {
      const box = await cluster.sandbox();
      const project = box.project.withProviders("kubernetesProvider");
      const { token } = box.plane;
      const script = `printf '{"apiVersion":"client.authentication.k8s.io/v1beta1","kind":"ExecCredential","status":{"token":"%s"}}' "$Token"`;
      project.connection =
        kind === "clientKey"
          ? await box.user("writer", [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }])
          : {
              ...box.connection,
              ...(kind === "token"
                ? { exec: undefined, token }
                : { exec: { command: "sh", args: ["-c", script], env: { Token: token } } }),
            };
      project.synth((stack, cluster) => {
        new Manifests(stack, "app", { cluster, objects: [a] });
        const typed = new TerraformResource(stack, "typed", {
          terraformResourceType: "kubernetes_config_map_v1",
          provider: cluster.kubernetesProvider,
        });
        typed.addOverride("metadata", { name: "b", namespace: box.namespace });
      });
      await project.apply();
      expect(await box.exist(a, b)).toEqual([true, true]);
      const credential = kind === "clientKey" ? project.connection.clientKey.split("\n")[1] : token;
      expect(project.configuration + project.stateText).not.toContain(credential);
      const file = path.join(project.directory, "cdktf-manifests/clusters/cluster.json");
      expect([statSync(file).mode & 0o777, readFileSync(file, "utf8").includes(credential)]).toEqual([0o600, true]);
    },
  );
});
