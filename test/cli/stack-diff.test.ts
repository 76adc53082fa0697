import { Fn, TerraformIterator, TerraformVariable } from "cdktf";
import { describe, expect, test } from "vitest";
import { Manifests } from "../../src";
import { cli } from "../support/cli";
import { useControlPlane } from "../support/cluster";
import { inHcl } from "../support/hcl";
import { chart, chartBox } from "../support/helm";
import { configMap, secret } from "../support/objects";
import type { Project } from "../support/project";

const cluster = useControlPlane({ controllers: false });

function diff({ directory, env, binary }: Project, args: string[] = [], more = {}) {
  return cli(["diff", "--stack", directory, ...args], { env: { ...env, TERRAFORM_BINARY_NAME: binary, ...more } });
}

async function summary(project: Project, more = {}) {
  const { stdout, stderr } = await diff(project, ["--json"], more);
  const { changes } = JSON.parse(stdout);
  return changes?.map(({ set, action, object }: any) => `${set} ${action} ${object.name}`).sort() ?? stdout + stderr;
}

describe.concurrent("diff --stack", () => {
  test("shows edits, drift, moves and removed sets as the next apply would make them, also with no Terraform", async () => {
    const box = await cluster.sandbox();
    const { project } = box;
    const large = (key: string) => configMap("large", { key, filler: "x".repeat(10_000) });
    const login = (password: string) => secret("login", { password });
    const a = [large("old"), login("hunter-old"), configMap("drifts")];
    project.sets({ a: { objects: [...a, configMap("moves")] }, gone: { objects: [configMap("goes")] } });
    expect(await summary(project)).toHaveLength(5);
    await project.apply();
    expect(await diff(project)).toMatchObject({ code: 0, stdout: "", stderr: "" });

    await box.edit(configMap("drifts"), { data: { key: "edited" } });
    project.sets({ a: { objects: [large("new"), login("hunter-new"), a[2]] }, b: { objects: [configMap("moves")] } });
    const expected = [
      "test.a keep moves",
      "test.a update drifts",
      "test.a update large",
      "test.a update login",
      "test.b update moves",
      "test.gone delete goes",
    ];
    expect(await summary(project)).toEqual(expected);
    expect(await summary(project, { TERRAFORM_BINARY_NAME: "absent" })).toEqual(expected);

    const { code, stdout } = await diff(project, ["--markdown"]);
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(/- {2}key: old\n\+ {2}key: new.*### `test.gone`: 1 to delete/s),
    ]);
    expect(stdout).not.toMatch(/hunter|aHVudGVy/);
    expect((await diff(project, ["test.b"])).stdout).toMatch(/^# test\.b\nupdate ConfigMap \S+: taken over[^#]*$/);
    expect(await diff(project, ["test.c"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("no set named test.c"),
    });
    expect(await diff(project, ["--adopt"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--adopt is for files"),
    });
  });

  test("resolves references, and shows neither the old nor the new value of one that may be sensitive", async () => {
    const { project } = await cluster.sandbox();
    project.synth((stack, cluster) => {
      const variable = (name: string, more = {}) => new TerraformVariable(stack, name, more).stringValue;
      const [tag, token] = [variable("tag"), variable("token", { sensitive: true })];
      new Manifests(stack, "app", {
        cluster,
        objects: [configMap("a", { tag, url: `https://${token}@db`, loud: Fn.upper(tag) })],
      });
    });
    const old = { TF_VAR_tag: "v1", TF_VAR_token: "hunter-old" };
    Object.assign(project.env, old);
    expect((await diff(project)).stderr).toMatch(/test.app uses expression-\w+, which only a plan can tell/);
    await project.apply();
    expect(await diff(project)).toMatchObject({ code: 0, stderr: "" });

    for (const more of [{}, { TERRAFORM_BINARY_NAME: "absent" }]) {
      const { stdout } = await diff(project, [], { TF_VAR_tag: "v2", TF_VAR_token: "hunter-new", ...more });
      expect(stdout).toMatch(
        /- {2}tag: v1\n- {2}url: \(earlier value\)\n.*\+ {2}tag: v2\n\+ {2}url: https:..⟦var.token⟧@db/s,
      );
      expect(stdout).not.toContain("hunter");
    }
  });

  test("renders charts, and only names the objects of one whose values may be sensitive", async () => {
    const box = chartBox(await cluster.sandbox());
    const location = chart([configMap("a", { key: "{{ .Values.key | upper }}" })]);
    await box.release(location, { key: "old" }).apply();
    expect(await diff(box.project)).toMatchObject({ code: 0, stderr: "" });
    expect((await diff(box.release(location, { key: "new" }))).stdout).toMatch(/- {2}key: OLD\n\+ {2}key: NEW/);

    box.synth((stack, cluster) => {
      const key = new TerraformVariable(stack, "key", { sensitive: true }).stringValue;
      new Manifests(stack, "app", { cluster, helm: [{ chart: location, releaseName: "web", values: { key } }] });
    });
    const { stdout } = await diff(box.project, [], { TF_VAR_key: "hunter2" });
    expect(stdout).toContain(`update ConfigMap ${box.namespace}/a`);
    expect(stdout).not.toMatch(/hunter/i);
  });

  test("reads a stack in HCL, and the instances of a repeated set", async () => {
    const box = await cluster.sandbox();
    const project = inHcl(() =>
      box.project.synth((stack, cluster) => {
        const forEach = TerraformIterator.fromList(["red", "blue"]);
        new Manifests(stack, "app", { cluster, forEach, objects: [configMap(forEach.value)] });
      }),
    );
    await project.apply();
    await box.kubectl("delete configmap red");
    expect(await summary(project)).toEqual([expect.stringMatching(/^test\.app\S*red create /)]);
  });
});
