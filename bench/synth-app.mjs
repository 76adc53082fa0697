// One CDKTF app that takes the same files through either library. CDKTF apps are CommonJS, so it loads as they do.
import { readdirSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

const load = createRequire(import.meta.url);
const [tool, files, outdir] = process.argv.slice(2);
const { App, TerraformStack } = load("cdktf");
const app = new App({ outdir });
const stack = new TerraformStack(app, "bench");

if (tool === "ours") {
  const { Cluster, Manifests } = load("cdktf-manifests");
  new Manifests(stack, "all", {
    cluster: new Cluster(stack, "cluster", { host: "127.0.0.1:1", token: "unused" }),
    files: [files],
  });
} else {
  const cdk8s = load("cdk8s");
  const { CDK8sProvider } = load("cdktf-cdk8s");
  const cdk8sApp = new cdk8s.App();
  const chart = new cdk8s.Chart(cdk8sApp, "all");
  const all = statSync(files).isFile()
    ? [files]
    : readdirSync(files, { recursive: true })
        .filter((name) => name.endsWith(".yaml"))
        .map((name) => path.join(files, name));
  all.forEach((url, index) => new cdk8s.Include(chart, `file${index}`, { url }));
  new CDK8sProvider(stack, "cdk8s", { cdk8sApp, host: "https://127.0.0.1:1" });
}
app.synth();
