import path from "node:path";
import { App, LocalBackend } from "cdktf";
import { expect, test, vi } from "vitest";
import { EksStack } from "../../stacks/eks";
import { startAuthenticator } from "../support/authenticator";
import { startAws } from "../support/aws";
import { Sandbox, useControlPlane } from "../support/cluster";
import { deployment, inNamespace, service, serviceAccount } from "../support/objects";
import { eventually, program } from "../support/programs";
import { Workspace } from "../support/project";

let aws: Awaited<ReturnType<typeof startAws>>;
const cluster = useControlPlane(async () => {
  aws = cluster.closeLater(await startAws(() => cluster.plane));
  const { apiServerFlags } = cluster.closeLater(await startAuthenticator(aws.administratorOf));
  return { apiServerFlags };
});

test("the EKS example makes its cluster, installs a chart under a role and reads an address back", async () => {
  const box = new Sandbox(cluster.plane, "shop");
  const dns = inNamespace("kube-system", deployment("coredns", { container: { name: "coredns" } }));
  await new Sandbox(cluster.plane, "kube-system").create(dns);

  const workspace = new Workspace().withProviders("awsProvider");
  workspace.directory = path.join(workspace.root, "stacks/eks");
  Object.assign(workspace.env, {
    PATH: `${path.dirname(program("helm"))}:${workspace.env.PATH}`,
    AWS_ENDPOINT_URL: aws.url,
    AWS_ACCESS_KEY_ID: "made-up",
    AWS_SECRET_ACCESS_KEY: "made-up",
    TF_VAR_subnet_ids: '["subnet-1", "subnet-2"]',
  });
  vi.stubEnv("PATH", workspace.env.PATH);
  const app = new App({ outdir: workspace.root });
  new LocalBackend(new EksStack(app, "eks"), { path: workspace.statePath });
  app.synth();

  const uploads = service("uploads");
  const loadBalancer = { ingress: [{ hostname: "uploads.elb.example.com" }] };
  const [{ text }] = await Promise.all([
    workspace.apply(),
    eventually(() => box.get(uploads), 300).then(() => box.edit(uploads, { status: { loadBalancer } }, "status")),
  ]);
  expect(text).toContain('uploads_address = "uploads.elb.example.com"');
  const { arn, assume_role_policy } = workspace.state.resources.find(
    ({ type, name }: any) => type === "aws_iam_role" && name === "uploads-role",
  ).instances[0].attributes;
  expect((await box.get(serviceAccount("uploads"))).metadata.annotations["eks.amazonaws.com/role-arn"]).toBe(arn);
  expect(assume_role_policy).toMatch(
    /"oidc\.eks\.eu-west-1\.amazonaws\.com\/id\/\w+:sub":"system:serviceaccount:shop:uploads"/,
  );
  expect((await box.get(dns)).spec.template.spec.containers[0].resources.limits.memory).toBe("256Mi");
  await workspace.expectEmptyPlan();

  await workspace.destroy();
  expect(await box.exist(uploads, deployment("uploads"), deployment("web"), dns)).toEqual([false, false, false, true]);
  expect(workspace.state.resources).toEqual([]);
}, 600_000);
