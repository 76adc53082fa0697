import { createHash } from "node:crypto";
import { createServer } from "node:http";
import path from "node:path";
import { ApiObject, Testing as Cdk8sTesting } from "cdk8s";
import { App, TerraformStack, TerraformVariable } from "cdktf";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { Cluster, Manifests } from "../../src";
import { validate } from "../../src/client";
import { objectsOf } from "../../src/testing";
import { configMap } from "../support/objects";
import { bareEnv, folder, program, ROOT, run } from "../support/programs";
import { listen } from "../support/proxy";

beforeEach(() => void vi.stubEnv("PATH", [program("helm"), program("kustomize")].map(path.dirname).join(":")));
afterEach(() => vi.unstubAllEnvs());

function declared(props: (variable: TerraformVariable) => object): any[] {
  const stack = new TerraformStack(new App({ outdir: folder() }), "test");
  const cluster = new Cluster(stack, "cluster", { host: "example.com", token: "a" });
  return objectsOf(
    new Manifests(stack, "app", { cluster, namespace: "shop", ...props(new TerraformVariable(stack, "v", {})) }),
  );
}

describe("helm", () => {
  const chart = (templates: Record<string, string>) =>
    folder({
      "Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
      "values.yaml": "greeting: hello",
      ...templates,
    });
  const settings = (data: string, metadata = "") =>
    `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n  ${metadata}\ndata:\n  ${data}\n`;
  const render = (template: string, values: (variable: TerraformVariable) => object = () => ({}), more = {}) =>
    declared((variable) => ({
      helm: [{ chart: chart({ "templates/a.yaml": template }), releaseName: "web", values: values(variable) }],
      ...more,
    }));

  test("renders a chart with its values, its namespace and its CRD folder", () => {
    const files = {
      "templates/a.yaml": settings("text: {{ .Values.greeting }} {{ .Values.name }} in {{ .Release.Namespace }}"),
      "crds/b.yaml": JSON.stringify(configMap("from-crds")),
    };
    const objects = declared(() => ({
      helm: [{ chart: chart(files), releaseName: "web", values: { name: "${x} $(id)" } }],
    }));
    expect(objects.map(({ data }) => data)).toEqual([{ key: "value" }, { text: "hello ${x} $(id) in shop" }]);
  });

  test("E5: references in values resolve, also as numbers, in Secrets and beside a checksum", () => {
    const template = `${settings("arn: {{ .Values.arn | quote }}\n  url: http://a:{{ .Values.port }}", "annotations: {checksum/config: {{ .Values.arn | sha256sum }} }")}---
{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: {{ .Values.port | int }} }]}}
---
{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {key: {{ .Values.password | b64enc }} }}`;
    const [map, secret, service] = render(template, (variable) => ({
      arn: `role/${variable.stringValue}`,
      port: variable.numberValue,
      password: `${variable.value}`,
    }));
    expect([map.data, service.spec.ports, Object.keys(secret.data)]).toEqual([
      { arn: "role/${var.v}", url: "http://a:${var.v}" },
      [{ port: "${var.v}" }],
      ["key"],
    ]);
  });

  test.for(["sha256sum", "b64enc", "upper", "lower", "trunc 10", "len"])(
    "E5: a reference that goes through %s is refused",
    (filter) => {
      expect(() =>
        render(settings(`a: {{ .Values.arn | ${filter} | quote }}\n  b: {{ .Values.arn }}`), (variable) => ({
          arn: variable.stringValue,
        })),
      ).toThrow("The chart computes data.a from a value that is a reference");
    },
  );

  test("E5: a reference that only steers the chart is refused", () => {
    expect(() =>
      render(settings("a: {{ if .Values.on }}x{{ end }}"), (variable) => ({ on: variable.booleanValue })),
    ).toThrow("does not show in the rendered objects");
  });

  test("a random value is refused, unless it is written only once", () => {
    const template = settings("password: p{{ randAlphaNum 16 }}");
    expect(() => render(template)).toThrow("data.password is different each time");
    expect(
      render(template, undefined, { ignoreFields: [{ kind: "ConfigMap", paths: [".data.password"] }] }),
    ).toHaveLength(1);
  });

  test("install hooks are members, and no other hook is applied", () => {
    const hooks = ["pre-install,pre-upgrade", "post-install", "pre-delete", "pre-upgrade", "test"];
    const template = hooks
      .map((hook, index) =>
        settings("a: b", `annotations: {helm.sh/hook: "${hook}"}`).replace("{{ .Release.Name }}", `h${index}`),
      )
      .join("---\n");
    expect(render(template).map(({ metadata }) => metadata.name)).toEqual(["h0", "h1"]);
  });

  test("a broken chart, a name that looks like a flag and a missing helm each get their message", () => {
    expect(() => render("{{ fail `no region` }}")).toThrow(/helm web.*no region/s);
    expect(() => declared(() => ({ helm: [{ chart: "--version", releaseName: "web" }] }))).toThrow("could not be read");
    vi.stubEnv("PATH", "");
    expect(() => render("")).toThrow("This needs helm, which is not on PATH");
  });
});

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
