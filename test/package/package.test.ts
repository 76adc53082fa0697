import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { useControlPlane } from "../support/cluster";
import { npm, pack } from "../support/npm";
import { configMap, deployment, inNamespace } from "../support/objects";
import { defaultTerraform, folder, ROOT, run, succeeds } from "../support/programs";
import { Workspace } from "../support/project";

const cluster = useControlPlane();
const { devDependencies } = JSON.parse(readFileSync(`${ROOT}/package.json`, "utf8"));
const example = /```ts\n(.*?)```/s.exec(readFileSync(`${ROOT}/README.md`, "utf8"))![1];
const pinned = (...names: string[]) => names.map((name) => `${name}@${devDependencies[name]}`);
const PEERS = pinned("cdktf", "constructs", "typescript", "@types/node");
const OPTIONAL_PEERS = ["@cdktf/provider-kubernetes", "@kubernetes/client-node"];

let repository: string;
let tools: string;

beforeAll(async () => {
  // A copy, since packing builds, and other tests are using this checkout's build.
  repository = folder();
  const { stdout } = await succeeds(
    run("git", ["ls-files", "--cached", "--others", "--exclude-standard", "--deduplicate"], { cwd: ROOT }),
  );
  for (const file of stdout.trim().split("\n")) cpSync(path.join(ROOT, file), path.join(repository, file));
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "-m", "test"]])
    await succeeds(run("git", args, { cwd: repository }));
  tools = folder({ "package.json": "{}" });
  await npm(tools, "install", "--ignore-scripts", "cdktf-cli@0.21.0");
});

/** A project as `cdktf init --template=typescript` lays it out, with the README's example as its app. */
async function consumer(name: string, packages: string[]) {
  const workspace = new Workspace().withProviders("kubernetesProvider");
  const { root } = workspace;
  cpSync(`${__dirname}/fixtures`, root, { recursive: true });
  // The two projects share a cluster, so each has its own stack name and namespace.
  writeFileSync(
    `${root}/main.ts`,
    example.replace('app, "prod"', `app, "${name}"`).replace('namespace: "shop"', `namespace: "${name}"`),
  );
  await npm(root, "install", ...PEERS, ...packages);

  const { plane } = cluster;
  const bin = folder({ aws: `#!/bin/sh\nexec cat ${plane.exec.args![0]}` });
  Object.assign(workspace.env, {
    PATH: [bin, path.dirname(defaultTerraform()), workspace.env.PATH].join(":"),
    TF_VAR_host: plane.host,
    TF_VAR_ca: plane.clusterCaCertificate,
    CI: "true",
  });
  const exec = (command: string, ...args: string[]) => succeeds(run(command, args, { cwd: root, env: workspace.env }));
  const local = (program: string, ...args: string[]) => exec(`${root}/node_modules/.bin/${program}`, ...args);
  const cdktf = (...args: string[]) => exec(`${tools}/node_modules/.bin/cdktf`, ...args);
  const live = (object: any) => plane.get({ ...object, ...inNamespace(name, object).metadata });
  await local("tsc");
  return { root, workspace, exec, local, cdktf, live };
}

describe.concurrent("a new project outside the checkout", { timeout: 600_000 }, () => {
  test("installs the packed package, tests in Jest, and diffs, deploys and destroys beside another provider", async () => {
    const { root, exec, local, cdktf, live } = await consumer("packed", [
      await pack(),
      ...pinned(...OPTIONAL_PEERS),
      "jest@29",
      "ts-jest@29",
      "cdktn@0.24.0",
    ]);

    expect((await local("jest", "--ci")).stderr).toMatch(/Snapshots: +1 passed/);
    expect((await local("cdktf-manifests", "validate", "k8s")).stdout).toContain("2 objects, 0 errors");
    const typed = `const { TerraformResource } = require("cdktf");
      new TerraformResource(stack, "typed", {
        terraformResourceType: "kubernetes_config_map_v1", provider: cluster.kubernetesProvider, dependsOn: [stack.node.findChild("shop")],
      }).addOverride("metadata", { name: "typed", namespace: "packed" });`;
    writeFileSync(
      `${root}/main.ts`,
      readFileSync(`${root}/main.ts`, "utf8").replace("app.synth()", `${typed}\napp.synth()`),
    );
    await local("tsc");
    expect((await cdktf("diff", "--no-color")).text).toContain("Plan: 1 to import, 4 to add");
    await cdktf("deploy", "--auto-approve");
    expect([(await live(deployment("web")))?.status, await live(configMap("typed"))]).toMatchObject([
      { availableReplicas: 1 },
      {},
    ]);
    expect((await cdktf("diff", "--no-color")).text).toContain("No changes.");
    await cdktf("destroy", "--auto-approve");
    expect(await live(deployment("web"))).toBeUndefined();

    // The same app on CDK Terrain.
    rmSync(`${root}/cdktf.out`, { recursive: true });
    writeFileSync(
      `${root}/main.js`,
      readFileSync(`${root}/main.js`, "utf8").replaceAll('require("cdktf")', 'require("cdktn")'),
    );
    await exec("node", "main.js");
    for (const args of ["init", "apply -auto-approve"])
      await exec("sh", "-c", `cd cdktf.out/stacks/packed && terraform ${args}`);
    expect(await live(configMap("typed"))).toBeDefined();
  });

  test("installs from a git URL without the optional peers, tests in node:test through import, and deploys", async () => {
    const { root, exec, local, cdktf, live } = await consumer("cloned", [`git+file://${repository}`]);
    expect(OPTIONAL_PEERS.filter((name) => existsSync(`${root}/node_modules/${name}`))).toEqual([]);
    const declarations = ["index", "client", "testing"].map(
      (name) => `node_modules/cdktf-manifests/dist/lib/${name}.d.ts`,
    );
    await local("tsc", "--noEmit", "--strict", "--module", "node16", ...declarations);
    const needy = `const { App, TerraformStack } = require("cdktf"), { Cluster } = require("cdktf-manifests");
      const connection = { host: "127.0.0.1:1", token: "unused" };
      const cluster = (options) => new Cluster(new TerraformStack(new App(), "a"), "b", { ...connection, ...options });
      for (const use of [
        () => cluster().kubernetesProvider,
        () => cluster({ engine: "kubernetes_manifest" }),
        () => require("cdktf-manifests/client").connect(connection).kubeConfig(),
      ]) try { use() } catch (error) { console.log(error.message) }`;
    expect((await exec("node", "--eval", needy)).stdout.match(/(?<=npm install ).*/g)).toEqual([
      "@cdktf/provider-kubernetes",
      "@cdktf/provider-kubernetes",
      "@kubernetes/client-node",
    ]);
    expect((await exec("node", "--test", "snapshot.node.mjs")).stdout).toMatch(/pass 1/);
    await cdktf("deploy", "--auto-approve");
    expect((await live(deployment("web")))?.status).toMatchObject({ availableReplicas: 1 });

    rmSync(`${root}/cdktf.out`, { recursive: true });
    await cdktf("synth", "--hcl");
    await exec(
      "sh",
      "-c",
      "cd cdktf.out/stacks/cloned && test -f cdk.tf && terraform init && terraform plan -detailed-exitcode",
    );
  });
});
