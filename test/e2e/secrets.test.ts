import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import path from "node:path";
import { ref, TerraformVariable } from "cdktf";
import { unzipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { Manifests } from "../../src";
import { useControlPlane } from "../support/cluster";
import { configMap, decoded, deployment, secret, withMetadata } from "../support/objects";
import type { Project } from "../support/project";
import { hooked, startWebhook, untilRefused, webhookConfiguration } from "../support/webhook";

const cluster = useControlPlane();
const login = secret("login", {});

function expectNoTrace(text: string, ...values: string[]) {
  for (const value of values) {
    const base64 = Buffer.from(value).toString("base64");
    const digests = [value, base64].map((each) => createHash("sha256").update(each).digest("hex").slice(0, 16));
    for (const form of [value, base64, ...digests]) expect(text).not.toContain(form);
  }
}

/** The state with its private data decoded. */
function storedBy(project: Project) {
  const privates = project.state.resources.flatMap(({ instances }: any) =>
    instances.map((instance: any) => decoded(instance.private ?? "")),
  );
  return [project.stateText, project.configuration, ...privates].join("\n");
}

function savedPlan(project: Project) {
  const files = unzipSync(readFileSync(path.join(project.directory, "saved")));
  return Buffer.concat(Object.values(files)).toString();
}

describe.concurrent("Secrets", () => {
  test("values leave no trace, and their changes still show and apply", async () => {
    const box = await cluster.sandbox();
    const { project } = box;
    const log = path.join(project.root, "terraform.log");
    Object.assign(project.env, { TF_LOG_PROVIDER: "trace", TF_LOG_PATH: log });
    const synth = (literal: string, referenced: string) => {
      project.env.TF_VAR_password = referenced;
      return project.synth((stack, cluster) => {
        const password = new TerraformVariable(stack, "password", {}).stringValue;
        new Manifests(stack, "app", { cluster, objects: [secret("login", { literal, url: `db://${password}@host` })] });
      });
    };
    const outputs = [await synth("literal-one", "referenced-one").apply()];
    const first = [project.configuration, JSON.stringify((await box.get(login)).metadata.annotations)];
    await project.expectEmptyPlan();

    outputs.push(
      await synth("literal-two", "referenced-one").apply(),
      await synth("literal-two", "referenced-two").apply(),
    );
    await box.edit(login, { data: { literal: Buffer.from("edited-outside").toString("base64") } });
    outputs.push(await project.apply());
    expect(outputs.slice(1).map(({ text }) => /the value of (\w+) changes/.exec(text)?.[1])).toEqual([
      "literal",
      "url",
      "literal",
    ]);
    const live = await box.get(login);
    expect(Object.values<string>(live.data).map(decoded)).toEqual(["literal-two", "db://referenced-two@host"]);

    const everything = [
      ...outputs.map(({ text }) => text),
      storedBy(project),
      readFileSync(log, "utf8"),
      JSON.stringify(live.metadata),
    ].join("\n");
    expectNoTrace(everything, "literal-one", "literal-two", "referenced-one", "referenced-two", "edited-outside");
    // Nothing that is stored depends on the values, so no digest of any kind is there to test a guess against.
    expect([project.configuration, JSON.stringify(live.metadata.annotations)]).toEqual(first);
    expect(statSync(path.join(project.directory, "cdktf-manifests/secrets/app.json")).mode & 0o777).toBe(0o600);
  });

  test("what a webhook or the server quotes back is hidden", async () => {
    const box = await cluster.sandbox();
    const hook = cluster.closeLater(await startWebhook(box));
    hook.decide = ({ data }) => ({
      deny: `too weak: ${JSON.stringify(data)} is ${Object.values<string>(data).map(decoded)}`,
    });
    await box.create(webhookConfiguration("Validating", box.namespace, hook.clientConfig));
    await untilRefused(box);
    box.project.env.TF_VAR_token = "sensitive token!";
    box.project.synth((stack, cluster) => {
      const token = new TerraformVariable(stack, "token", { sensitive: true }).stringValue;
      new Manifests(stack, "app", {
        cluster,
        objects: [
          hooked(secret("login", { password: 'hunter"two' })),
          withMetadata(configMap("labelled"), { labels: { token } }),
        ],
      });
    });
    const { text } = await box.project.applyFails();
    expect(text).toMatch(/too weak.*Invalid value|Invalid value.*too weak/);
    expectNoTrace(text, 'hunter"two', "sensitive token!");
  });

  test("a sensitive variable in another object stays masked, through change and drift", async () => {
    const box = await cluster.sandbox();
    box.project.synth((stack, cluster) => {
      const key = new TerraformVariable(stack, "key", { sensitive: true }).stringValue;
      new Manifests(stack, "app", {
        cluster,
        objects: [deployment("web", { container: { args: ["--key", key] } }), configMap("a", { key })],
      });
    });
    const outputs = [await box.project.apply("-var=key=first-key"), await box.project.apply("-var=key=second-key")];
    await box.edit(configMap("a"), { data: { key: "rotated-key" } });
    await box.kubectl([
      "patch",
      "deployment",
      "web",
      "--type=json",
      "-p",
      '[{"op":"add","path":"/spec/template/spec/containers/0/args/0","value":"-v"}]',
    ]);
    outputs.push(await box.project.apply("-var=key=second-key"), await box.project.destroy("-var=key=second-key"));
    expect(outputs[2].text).toContain("(changed outside Terraform)");
    expectNoTrace(outputs.map(({ text }) => text).join(), "first-key", "second-key", "rotated-key");
  });

  test("a saved plan applies what was planned, with Secret values as they are now, or refuses", async () => {
    const box = await cluster.sandbox();
    const { project } = box;
    await project
      .set([configMap("a", { key: "planned" }), secret("login", { password: "planned-password" })])
      .plan("-out=saved");
    expectNoTrace(savedPlan(project), "planned-password");
    await project
      .set([configMap("a", { key: "edited" }), configMap("b"), secret("login", { password: "current" })])
      .apply("saved");
    expect([
      (await box.get(configMap("a"))).data.key,
      decoded((await box.get(login)).data.password),
      await box.get(configMap("b")),
    ]).toEqual(["planned", "current", undefined]);

    const large = (fill: string) => configMap("a", { key: fill.repeat(50_000) });
    await project.set([large("x")]).plan("-out=saved");
    expect((await project.set([large("y")]).applyFails("saved")).text).toContain("Plan again");
    await project.set([secret("login", { planned: "1" })]).plan("-out=saved");
    expect((await project.set([secret("login", { other: "1" })]).applyFails("saved")).text).toContain("Plan again");
    expect((await box.get(configMap("a"))).data.key).toBe("planned");
  });

  test("an ephemeral password reaches the Secret and no state or plan, and rotates when its version does", async () => {
    const box = await cluster.sandbox();
    const project = box.project.withProviders("randomProvider");
    const synth = (version: string, objects: object[] = []) =>
      project.synth((stack, cluster) => {
        stack.addOverride("ephemeral.random_password.db", { length: 24, special: false });
        const generated = withMetadata(
          secret("login", { password: ref("ephemeral.random_password.db.result", stack) }),
          { annotations: { "cdktf-manifests/secret-version": version } },
        );
        new Manifests(stack, "app", { cluster, objects: [generated, ...objects] });
      });
    const password = async () => decoded((await box.get(login)).data.password);
    await synth("1").apply();
    const first = await password();
    expect(first).toMatch(/^\w{24}$/);
    await project.expectEmptyPlan();
    await synth("1", [configMap("unrelated")]).apply();
    expect(await password()).toBe(first);

    await synth("2").plan("-out=saved");
    await project.apply("saved");
    expect(await password()).not.toBe(first);
    expectNoTrace(storedBy(project) + savedPlan(project), first, await password());
  });
});
