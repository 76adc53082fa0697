import { rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { globSync } from "tinyglobby";
import { describe, expect, test } from "vitest";
import { issueCertificate } from "../../src/connection/issue-certificate";
import { cli, connectionFlags } from "../support/cli";
import { type Sandbox, useControlPlane } from "../support/cluster";
import { chart, pathWith, withPath } from "../support/helm";
import { configMap } from "../support/objects";
import { folder, program } from "../support/programs";
import { listen } from "../support/proxy";

const cluster = useControlPlane({ controllers: false });
const file = (content: string) => path.join(folder({ file: content }), "file");

async function doctor(box: Sandbox, args: string[]) {
  const { code, stdout } = await cli(["doctor", "--json", ...args], {
    env: { ...box.project.env, TERRAFORM_BINARY_NAME: box.project.binary },
  });
  const { steps } = JSON.parse(stdout);
  expect(steps.map(({ ok }: any) => ok)).toEqual([...Array(steps.length - 1).fill(true), code === 0]);
  return steps;
}

describe.concurrent("doctor", () => {
  test("walks every step of a sound connection", async () => {
    const box = await cluster.sandbox();
    const steps = await doctor(box, ["--stack", box.project.set([configMap("a")]).directory]);
    expect(steps.map(({ step }: any) => step)).toEqual([
      "options",
      "name lookup",
      "TCP",
      "TLS",
      "credential",
      "identity",
      "rights",
      "Terraform",
      "Helm",
    ]);
    expect(steps[5].detail).toContain("admin, in the groups system:masters");
  });

  test.for<[string, string, (box: Sandbox) => any]>([
    ["options", "looks like a file path", () => ({ "ca-file": file("./ca.crt") })],
    // No resolver can be asked for a label this long, so nothing leaves the machine.
    ["name lookup", "does not resolve", () => ({ host: `${"a".repeat(64)}.invalid` })],
    ["TCP", "ECONNREFUSED", () => ({ host: "127.0.0.1:1" })],
    ["TCP", "through the proxy", () => ({ "proxy-url": "http://127.0.0.1:1" })],
    [
      "TLS",
      "Check that the port serves https",
      async () => ({ host: `127.0.0.1:${await listen(cluster.closeLater(createServer()))}` }),
    ],
    ["TLS", "not signed by the CA", () => ({ "ca-file": file(issueCertificate({ commonName: "other" }).certificate) })],
    ["TLS", "for another host name", () => ({ "tls-server-name": "other.example.com" })],
    ["credential", "was not found", () => ({ "token-file": undefined, exec: "absent-plugin" })],
    ["credential", "No token could be signed", () => ({ "token-file": undefined, eks: "prod", region: "eu-west-1" })],
    ["identity", "did not accept the credential", () => ({ "token-file": file("expired") })],
    [
      "rights",
      "also needs to get leases, create leases",
      async (box) => {
        const user = await box.user("partial", [{ apiGroups: [""], resources: ["configmaps"], verbs: ["*"] }]);
        return {
          "token-file": undefined,
          "client-certificate-file": file(user.clientCertificate),
          "client-key-file": file(user.clientKey),
        };
      },
    ],
    ["Terraform", "1.11 or later", (box) => void (box.project.binary = program("tooOldTerraform", "terraform"))],
    [
      "Terraform",
      "filesystem_mirror",
      (box) => writeFileSync(path.join(box.project.env.HOME, ".terraformrc"), "provider_installation {\n}"),
    ],
    [
      "Terraform",
      "is missing from",
      ({ project }) => {
        for (const launcher of globSync("terraform.d/**", {
          cwd: project.set([configMap("a")]).directory,
          absolute: true,
        }))
          rmSync(launcher);
        return { stack: project.directory };
      },
    ],
    [
      "Helm",
      "This needs helm, which is not on PATH",
      ({ project }) => {
        withPath(pathWith(), () => project.set([], { helm: [{ chart: chart([]), releaseName: "web" }] }));
        return { stack: project.directory };
      },
    ],
  ])("stops at %s: %s", async ([step, detail, breakage]) => {
    const box = await cluster.sandbox();
    expect((await doctor(box, connectionFlags(box, await breakage(box)))).at(-1)).toEqual({
      step,
      ok: false,
      detail: expect.stringContaining(detail),
    });
  });
});
