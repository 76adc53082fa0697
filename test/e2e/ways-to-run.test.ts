import { appendFileSync, chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { TerraformVariable } from "cdktf";
import { unzipSync } from "fflate";
import { globSync } from "tinyglobby";
import { describe, expect, test } from "vitest";
import { Manifests } from "../../src";
import { cli } from "../support/cli";
import { useControlPlane } from "../support/cluster";
import { inHcl } from "../support/hcl";
import { configMap, decoded, secret } from "../support/objects";
import { folder, program, run, succeeds } from "../support/programs";
import { AWKWARD_TEXT } from "../support/text";

const cluster = useControlPlane({ controllers: false });
const login = secret("login", { password: "hunter2" });

describe.concurrent("every way to run it", () => {
  test.for([
    ["OpenTofu", () => program("tofu")],
    ["Terraform 1.11", () => program("oldestTerraform", "terraform")],
  ] as const)("%s creates, renames, replaces and destroys", async ([, binary]) => {
    const box = await cluster.sandbox();
    const { project } = box;
    project.binary = binary();
    await project.set([configMap("a"), login]).apply();
    const before = await box.uids(configMap("a"), login);
    await project.sets({ renamed: { objects: [configMap("a"), login] } }).apply();
    await project.apply("-replace=manifests_set.renamed");
    await project.expectEmptyPlan();
    expect(await box.uids(configMap("a"), login)).toEqual(before);
    await project.destroy();
    expect(await box.exist(configMap("a"), login)).toEqual([false, false]);
  });

  test("Terraform 1.10 is told that it is too old", async () => {
    const { project } = await cluster.sandbox();
    project.binary = program("tooOldTerraform", "terraform");
    expect((await project.set([login]).planFails()).text).toContain("needs Terraform or OpenTofu 1.11 or later");
  });

  test("the provider runs on a newer Node.js", async () => {
    const box = await cluster.sandbox();
    box.project.env.CDKTF_MANIFESTS_NODE = program("newerNode", "node");
    await box.project.set([login]).apply();
    await box.project.expectEmptyPlan();
    expect(await box.exist(login)).toEqual([true]);
  });

  test("with no Node.js, Terraform shows what to install", async () => {
    const { project } = await cluster.sandbox();
    project.env.CDKTF_MANIFESTS_NODE = "/absent/node";
    expect((await project.set([login]).planFails()).text).toContain("needs Node.js 20 or later");
  });

  test("HCL output carries the same text, references and dependencies", async () => {
    const box = await cluster.sandbox();
    const data = Object.fromEntries(AWKWARD_TEXT.map((text, index) => [`k${index}`, text]));
    const role = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", metadata: { name: 'odd ${name} "\\' } };
    const synth = () =>
      box.project.synth(
        (stack, cluster) => {
          const word = new TerraformVariable(stack, "Word", { default: "resolved" }).stringValue;
          const first = new Manifests(stack, "first", {
            cluster,
            objects: [configMap("text", data), role, secret("login", { word })],
          });
          new Manifests(stack, "second", {
            cluster,
            dependsOn: [first],
            objects: [configMap(word, { uid: first.status({ kind: "Role" }, ".metadata.uid") })],
          });
        },
        (stack) => ({ host: new TerraformVariable(stack, "Host", { default: box.plane.host }).stringValue }),
      );
    await inHcl(synth).apply();
    expect(readFileSync(path.join(box.project.directory, "cdk.tf"), "utf8")).toContain(
      'resource "manifests_set" "first"',
    );
    expect((await box.get(configMap("text"))).data).toEqual(data);
    expect([(await box.get(configMap("resolved"))).data.uid, decoded((await box.get(login)).data.word)]).toEqual([
      ...(await box.uids(role)),
      "resolved",
    ]);
    rmSync(path.join(box.project.directory, "cdk.tf"));
    await synth().expectEmptyPlan();
  });

  test("a saved plan is applied from a copy of the stack's folder", async () => {
    const box = await cluster.sandbox();
    const { project } = box;
    await project.set([configMap("large", { key: "x".repeat(50_000) }), login]).plan("-out=saved");
    const original = project.directory;
    project.directory = project.copyOfDirectory();
    rmSync(original, { recursive: true });
    await project.init();
    await project.apply("saved");
    expect(await box.exist(configMap("large"), login)).toEqual([true, true]);
  });

  test("a library upgrade needs no init, and leaves the lock file as it is", async () => {
    const { project } = await cluster.sandbox();
    const [bundle, lockFile] = ["cdktf-manifests/provider/provider.cjs", ".terraform.lock.hcl"].map((file) =>
      path.join(project.directory, file),
    );
    project.set([login]);
    appendFileSync(bundle, "\n// an earlier release\n");
    const locked = readFileSync(lockFile, "utf8");
    expect((await succeeds(project.start("init").done)).text).not.toContain("Warning");
    await project.apply();
    await project.set([login]).expectEmptyPlan();
    expect([readFileSync(lockFile, "utf8"), readFileSync(bundle, "utf8").includes("an earlier release")]).toEqual([
      locked,
      false,
    ]);
  });

  test.for([
    ["Terraform", () => program("terraform")],
    ["OpenTofu", () => program("tofu")],
  ] as const)("with %s, a shared plugin cache outlives the stack that filled it", async ([, binary]) => {
    const box = await cluster.sandbox();
    const cache = folder();
    const [first, second, third] = [box.newProject(), box.project, box.newProject()].map((project) => {
      project.binary = binary();
      project.env.TF_PLUGIN_CACHE_DIR = cache;
      return project.set([login]);
    });
    for (const project of [first, second]) await project.init();
    rmSync(first.root, { recursive: true });
    await third.plan();
    await second.apply();
    expect(await box.exist(login)).toEqual([true]);
  });

  test("a folder that release 0.1 initialised needs no init, and stops lending itself to a plugin cache", async () => {
    const box = await cluster.sandbox();
    const { project } = box;
    const mirror = path.join(project.set([login]).directory, "terraform.d/plugins/bundled.invalid/cdktf/manifests");
    for (const zip of readdirSync(mirror)) {
      const unpacked = path.join(mirror, "1.0.0", /1\.0\.0_(.*)\.zip/.exec(zip)![1]);
      mkdirSync(unpacked, { recursive: true });
      for (const [name, text] of Object.entries(unzipSync(readFileSync(path.join(mirror, zip)))))
        writeFileSync(path.join(unpacked, name), text, { mode: 0o755 });
      rmSync(path.join(mirror, zip));
    }
    await project.init();
    await project.set([login]).apply();
    expect(await box.exist(login)).toEqual([true]);

    rmSync(path.join(project.directory, ".terraform/providers"), { recursive: true });
    const cache = (project.env.TF_PLUGIN_CACHE_DIR = folder());
    await project.set([login]).init();
    expect(globSync("**/terraform-provider-*", { cwd: cache, followSymbolicLinks: false })).toHaveLength(1);
  });

  test("a copy that lost its file modes works after init", async () => {
    const box = await cluster.sandbox();
    const { project } = box;
    await project.set([login]).plan("-out=saved");
    project.directory = project.copyOfDirectory();
    for (const file of globSync("**", { cwd: project.directory, absolute: true, dot: true })) chmodSync(file, 0o644);
    await project.init();
    await project.apply("saved");
    expect(await box.exist(login)).toEqual([true]);
  });

  test("-chdir works after `cdktf-manifests install-provider`", async () => {
    const box = await cluster.sandbox();
    const { binary, directory, env } = box.project.set([login]);
    await succeeds(cli(["install-provider"], { env }));
    for (const args of [["init"], ["apply", "-auto-approve"]])
      await succeeds(run(binary, [`-chdir=${directory}`, ...args], { cwd: folder(), env }));
    expect(await box.exist(login)).toEqual([true]);
  });

  test("provider_installation works with the line that doctor gives", async () => {
    const box = await cluster.sandbox();
    const { project } = box;
    const configure = (line: string) =>
      writeFileSync(
        path.join(project.env.HOME, ".terraformrc"),
        `provider_installation {\n  filesystem_mirror { path = "${folder()}" }\n  ${line}\n}`,
      );
    const doctor = () =>
      cli(["doctor", "--stack", project.directory], { env: { ...project.env, TERRAFORM_BINARY_NAME: project.binary } });
    configure("");
    expect((await project.set([login]).start("init").done).code).toBe(1);
    configure(/Add this line to the block: (.*)/.exec((await doctor()).stdout)![1]);
    await succeeds(doctor());
    await project.apply();
    expect(await box.exist(login)).toEqual([true]);
  });

  test("an exception inside the provider becomes a diagnostic", async () => {
    const { project } = await cluster.sandbox();
    project.synth((stack, cluster) =>
      new Manifests(stack, "app", { cluster, objects: [login] }).addOverride("options", "not JSON"),
    );
    const { code, text } = await project.terraform("plan");
    expect([code, text]).toEqual([1, expect.stringMatching(/Error: The set test.app cannot be applied.*JSON/)]);
    expect(text).not.toContain("Plugin did not respond");
  });
});
