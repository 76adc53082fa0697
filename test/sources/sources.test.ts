import { createHash } from "node:crypto";
import { createServer } from "node:http";
import path from "node:path";
import { ApiObject, Testing as Cdk8sTesting } from "cdk8s";
import type { TerraformVariable } from "cdktf";
import { afterEach, expect, test, vi } from "vitest";
import { validate } from "../../src/client";
import { declared } from "../support/declared";
import { configMap } from "../support/objects";
import { bareEnv, folder, program, ROOT, run } from "../support/programs";
import { listen } from "../support/proxy";

afterEach(() => vi.unstubAllEnvs());

test.for(["kustomize", "kubectl"] as const)("a kustomization is rendered by %s", (name) => {
  vi.stubEnv("PATH", path.dirname(program(name)));
  const root = folder({
    "kustomization.yaml": "namePrefix: prod-\nresources: [a.yaml]",
    "a.yaml": JSON.stringify(configMap("a", { key: "${NAME}" })),
  });
  expect(declared(() => ({ kustomize: [root], variables: { NAME: "x" } }))).toMatchObject([
    { metadata: { name: "prod-a" }, data: { key: "x" } },
  ]);
});

test("a URL needs its sha256, is fetched once, and does not show its query", async () => {
  const body = JSON.stringify(configMap("a"));
  const sha256 = createHash("sha256").update(body).digest("hex");
  let requests = 0;
  const server = createServer(
    (request, response) => (
      requests++,
      request.url!.startsWith("/a.yaml") ? response.end(body) : response.writeHead(404).end()
    ),
  );
  const base = `http://127.0.0.1:${await listen(server)}`;
  const env = bareEnv(folder());
  // In another process, since the fetch blocks the one that it is in.
  const check = async (source: object) => {
    const script = `console.log(JSON.stringify(require("cdktf-manifests/client").validate({ urls: [${JSON.stringify(source)}] })))`;
    return (await run(process.execPath, ["-e", script], { cwd: ROOT, env })).stdout;
  };
  expect(validate({ urls: [{ url: `${base}/a.yaml` } as any] }).errors[0].message).toContain(
    "urls[0].sha256 is missing",
  );
  expect(await check({ url: `${base}/absent?token=hunter2`, sha256 })).toMatch(/^(?!.*hunter2).*answered 404/);
  expect(await check({ url: `${base}/a.yaml`, sha256: "0".repeat(64) })).toContain(`Its SHA-256 is ${sha256}`);
  requests = 0;
  for (let round = 0; round < 2; round++)
    expect(JSON.parse(await check({ url: `${base}/a.yaml`, sha256 }))).toMatchObject({ errors: [], objects: 1 });
  expect(requests).toBe(1);
  server.close();
});

test("a cdk8s chart's objects work, as JSON or as constructs, with references in them", () => {
  const chartWith = (variable: TerraformVariable) => {
    const chart = Cdk8sTesting.chart();
    new ApiObject(chart, "a", configMap("a", { key: variable.stringValue }));
    return chart;
  };
  const expected = [{ metadata: { name: "a", namespace: "shop" }, data: { key: "${var.v}" } }];
  expect(declared((variable) => ({ objects: chartWith(variable).toJson() }))).toMatchObject(expected);
  expect(declared((variable) => ({ objects: chartWith(variable).apiObjects }))).toMatchObject(expected);
});
