import { createHash } from "node:crypto";
import { cpSync, readFileSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import path from "node:path";
import { type TerraformVariable, Token } from "cdktf";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { validate } from "../../src/client";
import { issueCertificate } from "../../src/connection/issue-certificate";
import { loadSet } from "../../src/sources/load";
import { declared } from "../support/declared";
import { pathWith, withPath } from "../support/helm";
import { configMap, secret } from "../support/objects";
import { bareEnv, folder, program, ROOT, run, succeeds } from "../support/programs";
import { listen } from "../support/proxy";

beforeEach(() => void vi.stubEnv("PATH", path.dirname(program("helm"))));
afterEach(() => vi.unstubAllEnvs());

const UNKNOWN = "(known after apply)";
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

test("a preview has the references that a chart copies, and masks what it computes from them", () => {
  const template = `${settings("arn: {{ .Values.arn | quote }}\n  url: http://a:{{ .Values.port }}\n  short: {{ .Values.arn | upper }}")}---
{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: {{ .Values.port | int }} }]}}`;
  const [map, service] = render(template, (variable) => ({
    arn: `role/${variable.stringValue}`,
    port: variable.numberValue,
  }));
  expect([map.data, service.spec.ports]).toEqual([
    { arn: "role/${var.v}", url: "http://a:${var.v}", short: UNKNOWN },
    [{ port: "${var.v}" }],
  ]);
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

test("random values and the time are masked, so that two synths agree", () => {
  const random = ["randAlphaNum 16", "(genCA `a` 1).Cert", "uuidv4", "now | date `2006`", "tpl .Values.stamp ."];
  const data = random.map((action, index) => `k${index}: {{ ${action} | quote }}`).join("\n  ");
  const [map] = render(settings(`${data}\n  steady: {{ "now" }}`), () => ({ stamp: "{{ now | date `Jan` }}" }));
  expect(Object.values(map.data)).toEqual([...random.map(() => UNKNOWN), "now"]);
});

test("a preview has no checksum by which a Secret could be guessed", () => {
  const sum = settings("a: b", "annotations: {sum: {{ .Values.password | sha256sum }} }");
  const annotationsOf = (template: string) => render(template, () => ({ password: "a" }))[0].metadata.annotations;
  expect(annotationsOf(sum).sum).toMatch(/^[\da-f]{64}$/);
  expect(annotationsOf(`${sum}---\n${JSON.stringify(secret("a", { key: "{{ .Values.password }}" }))}`).sum).toBe(
    UNKNOWN,
  );
});

test("neither a reference nor the lack of a cluster fails a synth", () => {
  const checked = `{{ if not (hasPrefix "arn:" .Values.greeting) }}{{ fail "no ARN" }}{{ end }}${settings("a: b")}`;
  expect(render(checked, (variable) => ({ greeting: variable.stringValue }))).toEqual([]);
  const ranged = settings("{{ range .Values.hosts }}{{ . }}: up{{ end }}");
  expect(render(ranged, (variable) => ({ hosts: Token.asList(variable.value) }))).toHaveLength(1);
  const needy = `{{ if not (.Capabilities.APIVersions.Has "example.com/v1") }}{{ fail "no CRD" }}{{ end }}`;
  const files = { "templates/a.yaml": needy + settings("a: b"), "crds/b.yaml": JSON.stringify(configMap("crd")) };
  const source = { chart: chart(files), releaseName: "web" };
  expect(validate({ helm: [source] })).toMatchObject({
    errors: [],
    warnings: [{ message: expect.stringMatching(/There is no preview.*no CRD/s) }],
    objects: 1,
  });
  expect(validate({ helm: [{ ...source, apiVersions: ["example.com/v1"] }] })).toMatchObject({
    warnings: [],
    objects: 2,
  });
});

test("values files merge in order under values, and kubeVersion and skipCrds reach Helm", () => {
  const root = folder({ "a.yaml": "m: {a: 1, b: 1, c: 1, d: 1, d: 0644}", "b.yaml": "m: {b: 2, c: 2}" });
  const files = {
    "templates/a.yaml": settings("m: {{ toJson .Values.m | quote }}\n  v: first\n  v: {{ .Capabilities.KubeVersion }}"),
    "crds/b.yaml": JSON.stringify(configMap("from-crds")),
  };
  const source = { chart: chart(files), releaseName: "web", skipCrds: true, kubeVersion: "1.29.3" };
  const valuesFiles = ["a.yaml", "b.yaml"].map((name) => path.join(root, name));
  expect(declared(() => ({ helm: [{ ...source, valuesFiles, values: { m: { c: 3 } } }] }))).toMatchObject([
    { data: { m: '{"a":1,"b":2,"c":3,"d":420}', v: "v1.29.3" } },
  ]);
});

test("a chart's digest follows its files, also through links, and not their times or the Helm that packs them", () => {
  const shared = folder({ "b.yaml": JSON.stringify(configMap("linked")) });
  const source = { chart: chart({ "templates/a.yaml": settings("a: b") }), releaseName: "web" };
  symlinkSync(shared, path.join(source.chart, "crds"));
  const digest = () => loadSet({ helm: [source] }, { namespace: "shop" }).charts[0].packed.digest;
  const first = digest();
  utimesSync(path.join(shared, "b.yaml"), 1, 1);
  expect(withPath(pathWith("helm3"), digest)).toBe(first);
  writeFileSync(path.join(shared, "b.yaml"), JSON.stringify(configMap("other")));
  expect(digest()).not.toBe(first);
});

test("bad input, and a Helm that is missing or too old, each get their message", () => {
  const refusal = (source: object) => () => declared(() => ({ helm: [{ chart: "a", releaseName: "web", ...source }] }));
  expect(() => render("{{ fail `no region` }}")).toThrow(/helm web.*no region/s);
  expect(() => render("{{ fail .Values.key }}", () => ({ key: "hunter2" }))).toThrow(/: ⟦values.key⟧$/);
  expect(refusal({ chart: "--version" })).toThrow("could not be read");
  expect(refusal({ chart: "./absent" })).toThrow("There is no chart at ./absent");
  expect(refusal({ releaseName: "Web" })).toThrow("helm[0].releaseName is not valid");
  expect(refusal({ chart: chart({}), valuesFiles: ["absent.yaml"] })).toThrow("There is no such values file");
  vi.stubEnv("PATH", pathWith("tooOldHelm"));
  expect(() => render("")).toThrow("The helm on PATH is v3.14, which is too old");
  vi.stubEnv("PATH", "");
  expect(() => render("")).toThrow("This needs helm, which is not on PATH");
});

test.for(["helm", "helm3"] as const)("a kustomization may use helmCharts (%s)", (version) => {
  vi.stubEnv("PATH", `${path.dirname(program("kustomize"))}:${pathWith(version)}`);
  const root = folder({ "kustomization.yaml": "helmCharts: [{name: web, releaseName: inflated}]" });
  cpSync(chart({ "templates/a.yaml": settings("a: b") }), path.join(root, "charts/web"), { recursive: true });
  expect(declared(() => ({ kustomize: [root] }))).toMatchObject([{ metadata: { name: "inflated" } }]);
});

test.for(["repository", "OCI registry", "OCI repository"])("a chart in a %s is fetched once", async (kind) => {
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
  const repository = `${kind === "repository" ? "https" : "oci"}://${host}`;
  const place = kind === "OCI registry" ? { chart: `${repository}/web` } : { chart: "web", repository };
  const helm = [{ ...place, version: "1.0.0", releaseName: "web" }];
  // In another process, since Helm blocks the one that runs it.
  const script = `console.log(JSON.stringify(require("cdktf-manifests/client").validate(${JSON.stringify({ helm })})))`;
  const { stdout } = await run(process.execPath, ["-e", script], { cwd: ROOT, env });
  server.close();
  expect(JSON.parse(stdout)).toMatchObject({ errors: [], objects: 1 });
  expect(downloads).toBe(1);
});
