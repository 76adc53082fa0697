import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { App, TerraformStack } from "cdktf";
import { afterEach, describe, expect, test, vi } from "vitest";
import { Cluster, Manifests } from "../../src";
import { inHcl } from "../support/hcl";
import { configMap } from "../support/objects";
import { folder } from "../support/programs";

const connection = { host: "example.com", exec: { command: "login" } };

function appWith(build: (stack: TerraformStack, cluster: Cluster) => unknown, outdir = folder()) {
  const app = new App({ outdir });
  const stack = new TerraformStack(app, "prod");
  build(stack, new Cluster(stack, "cluster", connection));
  return app;
}

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

describe("another provider's lock entry, with its checksums, is kept", () => {
  const entry = `provider "registry.terraform.io/hashicorp/kubernetes" {\n  version = "2.30.0"\n  hashes = [\n    "h1:abc",\n  ]\n}\n`;
  const override = (version: string) => (stack: TerraformStack) =>
    stack.addOverride("terraform.required_providers.kubernetes.version", version);
  const overrideFile = (_stack: TerraformStack, directory: string) =>
    writeFileSync(`${directory}/pin_override.tf`, 'terraform { required_providers { kubernetes = "2.30.0" } }');

  test.for<[string, (stack: TerraformStack, directory: string) => void, boolean?]>([
    ["when an override pins its version", override("2.30.0")],
    ["when an override gives a range", override("~> 2.0")],
    ["when an override pins its version in HCL", override("2.30.0"), true],
    ["when an override file has the last word", overrideFile],
  ])("%s", ([, change, isHcl]) => {
    const outdir = folder({ "stacks/prod/.terraform.lock.hcl": entry });
    const directory = path.join(outdir, "stacks/prod");
    const synth = () =>
      appWith((stack, cluster) => [cluster.kubernetesProvider, change(stack, directory)], outdir).synth();
    if (isHcl) inHcl(synth);
    else synth();
    const locked = readFileSync(`${directory}/.terraform.lock.hcl`, "utf8");
    expect(locked).toContain(entry);
    expect(locked.match(/^provider "[^/]+/gm)).toEqual([
      'provider "registry.terraform.io',
      'provider "bundled.invalid',
    ]);
  });
});

describe("warnings", () => {
  const printedBy = (app: () => App) => {
    const warn = vi.spyOn(console, "warn").mockImplementation(() => undefined);
    const made = app();
    made.synth();
    made.synth();
    return warn.mock.calls.flat();
  };
  const withTypo = () =>
    appWith((stack, cluster) => new Manifests(stack, "app", { cluster, objects: [{ ...configMap("a"), dta: {} }] }));

  test("a plain program prints each once", () => {
    expect(printedBy(withTypo)).toEqual([expect.stringMatching(/^warning: \[prod\/app\] .*dta is not a known field/s)]);
  });

  test("under the cdktf CLI, printing is left to it", () => {
    vi.stubEnv("CDKTF_CONTINUE_SYNTH_ON_ERROR_ANNOTATIONS", "true");
    expect(printedBy(withTypo)).toEqual([]);
  });

  test("on Windows, synth points to WSL", () => {
    vi.spyOn(process, "platform", "get").mockReturnValue("win32");
    expect(printedBy(() => appWith(() => undefined))).toEqual([expect.stringContaining("Run Terraform in WSL")]);
  });
});
