import { describe, expect, test } from "vitest";
import { TerraformResource, TerraformVariable } from "cdktf";
import { Manifests } from "../../src";
import { cli, connectionFlags, startCli } from "../support/cli";
import { useControlPlane } from "../support/cluster";
import { configMap, deployment, secret, widget, widgetDefinition } from "../support/objects";
import { bareEnv, eventually, fails, folder, succeeds } from "../support/programs";

const cluster = useControlPlane();
const yaml = (...objects: object[]) => objects.map((object) => JSON.stringify(object)).join("\n---\n");
const stuck = deployment("web", { container: { image: "web:missing" } });

async function connected() {
  const box = await cluster.sandbox();
  const flags = connectionFlags(box);
  return { box, flags, run: (command: string, input?: string) => cli([...command.split(" "), ...flags], { input }) };
}

describe.concurrent("the command line", () => {
  test("validate reports with file and line, as text or JSON", async () => {
    const cwd = folder({
      "k8s/good.yaml": yaml(configMap("a")),
      "k8s/bad.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\ndata:\n  country: no",
    });
    expect(await cli(["validate", "k8s/good.yaml"], { cwd })).toMatchObject({
      code: 0,
      stdout: "1 object, 0 errors, 0 warnings\n",
    });
    expect(await cli(["validate", "k8s"], { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("error: k8s/bad.yaml:5  ConfigMap default/b"),
    });
    expect(JSON.parse((await cli(["validate", "--json", "k8s"], { cwd })).stdout)).toMatchObject({
      objects: 2,
      errors: [{ where: "k8s/bad.yaml:5" }],
    });
  });

  test.for([
    [{}, false],
    [{ FORCE_COLOR: "1" }, true],
    [{ FORCE_COLOR: "0" }, false],
  ] as const)("output to a pipe with %j is coloured: %s", async ([variables, isColoured]) => {
    const { stdout } = await cli(["validate", "-"], {
      input: yaml(configMap("a")),
      env: { ...bareEnv(folder()), ...variables },
    });
    expect(stdout.includes("\u001b[")).toBe(isColoured);
  });

  test("diff has kubectl's exit codes, and masks Secrets", async () => {
    const { run } = await connected();
    const before = yaml(configMap("a"), secret("login", { password: "hunter2" }));
    expect(await run("diff app -", before)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("+  password: (sensitive)"),
    });
    await succeeds(run("apply app -", before));
    expect(await run("diff app -", before)).toMatchObject({ code: 0, stdout: "" });

    const after = yaml(configMap("a", { key: "new" }), secret("login", { password: "hunter3" }));
    const [text, json] = [await run("diff app -", after), await run("diff app - --json", after)];
    expect(text.stdout).toMatch(/- {2}key: value\n\+ {2}key: new.*\+ {2}password: \(sensitive, changed\)/s);
    expect(JSON.parse(json.stdout).changes).toHaveLength(2);
    expect(text.stdout + json.stdout).not.toMatch(/hunter|aHVudGVy/);
    expect([(await run("diff app absent.yaml")).code, (await run("diff")).code]).toEqual([2, 2]);
  });

  test("apply and delete print plain lines, and delete nothing unasked", async () => {
    const { box, run } = await connected();
    const applied = await succeeds(run("apply app - --var NAME=b", yaml(deployment("web"), configMap("${NAME}"))));
    expect(applied.stdout).toMatch(
      /^created {2}ConfigMap \S+\/b\ncreated {2}Deployment \S+\n(waiting .*\n)+ready {4}Deployment \S+\nDone: 2 changes.\n$/,
    );
    expect((await fails(run("apply app -", yaml(deployment("web"))))).stderr).toMatch(
      /would delete ConfigMap \S+\/b.*--yes/,
    );
    await fails(run("delete app"));
    expect(await box.exist(configMap("b"))).toEqual([true]);

    const { stdout } = await succeeds(run("delete app --yes --json"));
    expect(
      stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).type),
    ).toEqual(["deleted", "deleted", "done"]);
    expect((await succeeds(run("delete app"))).stdout).toBe("Nothing to change.\n");
  });

  test("Ctrl-C ends an apply and releases its lease", async () => {
    const { flags, run } = await connected();
    const { child, seen, done } = startCli(["apply", "app", "-", ...flags], { input: yaml(stuck) });
    await eventually(() => seen.stdout.includes("waiting"));
    child.kill("SIGINT");
    expect((await fails(done)).stderr).toContain("Interrupted");
    expect((await run("status")).stdout).toContain("its last run did not finish");
  });

  test("status shows what a terraform apply waits for, from the stack's own connection; its set is written only with --force", async () => {
    const box = await cluster.sandbox();
    const { project } = box;
    project.env.TF_VAR_file = box.plane.exec.args![0];
    const synth = (objects: object[]) =>
      project.synth(
        (stack, cluster) => new Manifests(stack, "app", { cluster, objects }),
        (stack) => {
          const eks = new TerraformResource(stack, "eks", { terraformResourceType: "terraform_data" });
          eks.addOverride("input", { endpoint: box.plane.host });
          return {
            host: eks.getStringAttribute("output.endpoint"),
            exec: { command: "cat", args: [new TerraformVariable(stack, "file", {}).stringValue] },
          };
        },
      );
    const run = (...args: string[]) =>
      cli([...args, "--stack", project.directory], { env: { ...project.env, TERRAFORM_BINARY_NAME: project.binary } });
    synth([configMap("a")]);
    expect((await fails(run("status"))).stderr).toContain("host comes from terraform_data.eks.output.endpoint");
    await project.apply();
    const { child, done } = synth([configMap("a"), stuck]).start("apply");
    const { stdout } = await eventually(() =>
      run("status").then((outcome) => outcome.stdout.includes("ImagePullBackOff") && outcome),
    );
    expect(stdout).toMatch(
      /test.app: 1 of 2 ready; being written by .*; managed by Terraform\n.*waiting +Deployment \S+web: 0 of 1 Pods are available/s,
    );
    process.kill(-child.pid!, "SIGINT");
    await done;

    expect((await fails(run("delete", "test.app", "--yes"))).stderr).toContain("Terraform manages the set");
    await succeeds(run("delete", "test.app", "--yes", "--force"));
    expect(await box.exist(configMap("a"))).toEqual([false]);
  });

  test("text from manifests and servers cannot drive the terminal", async () => {
    const { box, run } = await connected();
    const escape = "\u001b]0;owned\u0007\u009b2J\u202e";
    const objects = yaml(widgetDefinition(box.namespace), widget(box.namespace, "w", { [escape]: escape }), {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "Role",
      metadata: { name: escape },
    }).replace(/[\u0080-\uffff]/g, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);
    const outcomes = [
      await run("diff app -", objects),
      await run("diff app - --json", objects),
      await succeeds(run("apply app -", objects)),
    ];
    await box.edit(
      widget(box.namespace, "w"),
      { status: { conditions: [{ type: "Ready", status: "False", message: escape }] } },
      "status",
    );
    outcomes.push(
      await run("status"),
      await run("status --json"),
      await cli(["validate", escape]),
      await cli([escape]),
      await cli(["validate", `--${escape}`]),
    );
    for (const { stdout, stderr } of outcomes) {
      expect(stdout + stderr).toContain("owned");
      for (const control of "\u001b\u0007\u009b\u202e") expect(stdout + stderr).not.toContain(control);
    }
  });

  test.for([
    "",
    "nonsense",
    "validate",
    "validate /dev/null",
    "validate - --var X",
    "validate --kustomize /absent",
    "apply app",
    "apply app - --host=",
    "apply app - --host=http://a --token-file=/absent",
    "apply app - --host=127.0.0.1:1 --timeout=soon",
    "status --stack /absent",
    "status --host=127.0.0.1:1 --ca-file=/",
    "status --host=127.0.0.1:1",
    "delete ../x --host=127.0.0.1:1",
    "doctor",
    "install-provider /dev/null/x",
  ])("`%s` ends in a message, and no stack trace", async (command) => {
    const { stdout, stderr } = await fails(
      cli(command.split(" ").filter(Boolean), {
        input: Buffer.from([0xff, 0, 1, 0x80]),
        env: { ...bareEnv(folder()), CDKTF_MANIFESTS_TOKEN: "a" },
      }),
    );
    expect(stdout + stderr).toMatch(/error|FAIL|Usage/);
    expect(stderr).not.toMatch(/TypeError|node:internal|undefined/);
  });
});
