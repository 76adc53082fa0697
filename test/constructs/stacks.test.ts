import path from "node:path";
import { App, LocalBackend, Testing } from "cdktf";
import { expect, test, vi } from "vitest";
import { yamlOf } from "../../src/testing";
import { EksStack } from "../../stacks/eks";
import { ShopStack } from "../../stacks/shop";
import { folder, program, succeeds } from "../support/programs";
import { Workspace } from "../support/project";

vi.stubEnv("PATH", path.dirname(program("helm")));

test.for([ShopStack, EksStack].map((Stack) => [Stack.name, Stack] as const))(
  "%s matches its snapshots",
  ([, Stack]) => {
    const stack = new Stack(Testing.app({ outdir: folder() }), "example");
    expect(yamlOf(stack)).toMatchSnapshot();
    expect(Testing.synth(stack)).toMatchSnapshot();
  },
);

test("the EKS example passes terraform validate", async () => {
  const workspace = new Workspace().withProviders("awsProvider");
  const app = new App({ outdir: workspace.root });
  new LocalBackend(new EksStack(app, "eks"), { path: workspace.statePath });
  app.synth();
  workspace.directory = path.join(workspace.root, "stacks/eks");
  expect((await succeeds(workspace.terraform("validate"))).text).toContain("The configuration is valid.");
});
