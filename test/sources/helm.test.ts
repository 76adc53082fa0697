import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import path from "node:path";
import { type TerraformVariable, Token } from "cdktf";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { issueCertificate } from "../../src/connection/issue-certificate";
import { declared } from "../support/declared";
import { configMap, deployment } from "../support/objects";
import { bareEnv, folder, program, ROOT, run, succeeds } from "../support/programs";
import { listen } from "../support/proxy";

beforeEach(() => void vi.stubEnv("PATH", path.dirname(program("helm"))));
afterEach(() => vi.unstubAllEnvs());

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

test("references in values resolve, also as numbers, in Secrets and beside a checksum", () => {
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
  "a reference that goes through %s is refused",
  (filter) => {
    expect(() =>
      render(settings(`a: {{ .Values.arn | ${filter} | quote }}\n  b: {{ .Values.arn }}`), (variable) => ({
        arn: variable.stringValue,
      })),
    ).toThrow("The chart computes data.a from a value that is a reference");
  },
);

test("a reference that only steers the chart is refused", () => {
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

test.for([
  [
    "numberValue",
    "{{ if gt (int .Values.v) 1 }}---\n{apiVersion: v1, kind: Secret, metadata: {name: b}}{{ end }}",
    "decides on this object",
  ],
  ["numberValue", '  b: "{{ .Values.v }} {{ if eq (int .Values.v) 1 }}alone{{ end }}"', "decides on data.b"],
  ["booleanValue", "  b: {{ if .Values.v }}open{{ else }}shut{{ end }}", "decides on data.b"],
  [
    "stringValue",
    '  b: {{ if eq .Values.v "prod" }}strict{{ else }}lax{{ end }}',
    'not known yet: eq .Values.v "prod"',
  ],
] as const)("a %s that the chart copies and also decides by is refused (%#)", ([type, more, message]) => {
  expect(() => render(settings("a: {{ .Values.v | quote }}") + more, (variable) => ({ v: variable[type] }))).toThrow(
    message,
  );
});

test("asking whether a value is given at all is no decision", () => {
  const template = `${settings(`{{ if ne .Values.text "" }}a: {{ .Values.text }}{{ end }}
  {{ with .Values.count }}b: "{{ . }}"{{ end }}
  c: "{{ .Values.flag }} {{ .Values.text }}"`)}---
{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {key: {{ .Values.count | toString | b64enc }} }}`;
  const [map] = render(template, (variable) => ({
    text: variable.stringValue,
    count: variable.numberValue,
    flag: variable.booleanValue,
  }));
  expect(map.data).toEqual({ a: "${var.v}", b: "${var.v}", c: "${var.v} ${var.v}" });
});

test.for([
  ["list", Token.asList],
  ["list of numbers", Token.asNumberList],
  ["map", Token.asStringMap],
  ["map of anything", Token.asAnyMap],
] as const)("a reference to a %s comes through whole", ([, encode]) => {
  const template =
    "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: { {{ with .Values.v }}v: {{ toJson . }}{{ end }} }}";
  expect(render(template, (variable) => ({ v: encode.call(Token, variable.value) }))[0].spec).toEqual({
    v: "${var.v}",
  });
});

test("the engine takes over a checksum that covers a reference or a random value, and no other", () => {
  const annotationsFor = (covered: string) => {
    const web = deployment("web");
    web.spec.template.metadata.annotations = { "checksum/config": `{{ ${covered} | sha256sum }}` };
    const template = `${settings("a: {{ .Values.v }}")}---\n${JSON.stringify(web)}`;
    return render(template, (variable) => ({ v: variable.stringValue }))[1].spec.template.metadata.annotations;
  };
  const checksum = { "checksum/config": expect.stringMatching(/^[\da-f]{64}$/) };
  expect(annotationsFor(".Values.greeting")).toEqual(checksum);
  expect(annotationsFor(".Values.v")).toEqual({ ...checksum, "cdktf-manifests/config": "auto" });
  expect(annotationsFor("randAlphaNum 8")).toEqual({ "cdktf-manifests/config": "auto" });
});

test.for(["repository", "OCI registry"])("a chart in a %s is fetched once", async (kind) => {
  const home = folder();
  const env = { ...bareEnv(home), PATH: process.env.PATH, SSL_CERT_FILE: path.join(home, "ca") };
  await succeeds(run("helm", ["package", chart({ "templates/a.yaml": settings("a: b") })], { cwd: home, env }));
  const archive = readFileSync(path.join(home, "web-1.0.0.tgz"));
  const metadata = { apiVersion: "v2", name: "web", version: "1.0.0" };
  const files = new Map<string, Buffer | string>([
    ["/index.yaml", JSON.stringify({ apiVersion: "v1", entries: { web: [{ ...metadata, urls: ["web.tgz"] }] } })],
    ["/web.tgz", archive],
  ]);
  const digestOf = (content: Buffer | string) => `sha256:${createHash("sha256").update(content).digest("hex")}`;
  const blob = (type: string, content: Buffer | string) => {
    files.set(`/v2/web/blobs/${digestOf(content)}`, content);
    return { mediaType: `application/vnd.cncf.helm.${type}`, digest: digestOf(content), size: content.length };
  };
  const config = blob("config.v1+json", JSON.stringify(metadata));
  const manifest = JSON.stringify({ schemaVersion: 2, config, layers: [blob("chart.content.v1.tar+gzip", archive)] });
  for (const reference of ["1.0.0", digestOf(manifest)]) files.set(`/v2/web/manifests/${reference}`, manifest);

  let downloads = 0;
  const { certificate, key } = issueCertificate({ commonName: "charts", hosts: ["127.0.0.1"] });
  writeFileSync(env.SSL_CERT_FILE, certificate);
  const server = createServer({ cert: certificate, key }, ({ url }, response) => {
    const content = files.get(url!);
    if (!content) return response.writeHead(404).end();
    if (content === archive) downloads++;
    const type = content === manifest ? "application/vnd.oci.image.manifest.v1+json" : "application/octet-stream";
    response
      .writeHead(200, {
        "content-type": type,
        "content-length": content.length,
        "docker-content-digest": digestOf(content),
      })
      .end(content);
  });
  const host = `127.0.0.1:${await listen(server)}`;
  const place =
    kind === "repository" ? { chart: "web", repository: `https://${host}` } : { chart: `oci://${host}/web` };
  const helm = [{ ...place, version: "1.0.0", releaseName: "web" }];
  // In another process, since Helm blocks the one that runs it.
  const script = `console.log(JSON.stringify(require("cdktf-manifests/client").validate(${JSON.stringify({ helm })})))`;
  const { stdout } = await run(process.execPath, ["-e", script], { cwd: ROOT, env });
  server.close();
  expect(JSON.parse(stdout)).toMatchObject({ errors: [], objects: 1 });
  expect(downloads).toBe(1);
});
