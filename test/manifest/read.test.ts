import { symlinkSync } from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { formatProblem } from "../../src/common/problem";
import { loadSet } from "../../src/sources/load";
import { readByKubectl } from "../support/kubectl-oracle";
import {
  configMap,
  deployment,
  inNamespace,
  namespace,
  widget,
  widgetDefinition,
  withMetadata,
} from "../support/objects";
import { folder } from "../support/programs";

const load = (options: any) => loadSet(options, { namespace: "default" });
const report = (options: any) => load(options).errors.map(formatProblem).join("\n");
const fileWith = (content: string | Buffer, name = "in.yaml") => path.join(folder({ [name]: content }), name);
const map = (name: string, rest = "") =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n  namespace: default\n${rest}`;
const custom = (spec: string) =>
  `apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a, namespace: default}\nspec:\n${spec}\n`;

function objects(options: any): any[] {
  const { manifests, errors } = load(options);
  expect(errors).toEqual([]);
  return manifests.map(({ object }) => object);
}

describe("what kubectl reads", () => {
  const two = `${map("a", "data:\n  text: |\n    é\n    ---\n    end\n")}---\n${map("b")}`;
  const json = (name: string) => JSON.stringify(inNamespace("default", configMap(name)), null, "\t");
  const utf16 = Buffer.from(`\ufeff${two}`, "utf16le");

  test.for<[string, string | Buffer]>([
    ["empty and comment-only documents", `---\n# nothing\n---\n\n--- # note\n${two}\n---\n`],
    ["CRLF", two.replaceAll("\n", "\r\n")],
    ["a BOM", `\ufeff${two}`],
    ["UTF-16LE", utf16],
    ["UTF-16BE", Buffer.from(utf16).swap16()],
    ["JSON", json("a")],
    ["a stream of JSON objects", `${json("a")}\n${json("b")}\n`],
    ["a block string at the very end", map("a", "data:\n  text: |\n    no newline")],
    ["a closing bracket under its key", custom('  args: [\n    "a",\n  ]\n  text: "one\ntwo"')],
    [
      "scalars",
      custom(
        "  all: [0644, 0o755, 0x1F, 1_000, 089, 1e3, yes, No, y, 12:30, 2031-04-09, =, 123e4567, 9007199254740993]",
      ),
    ],
    [
      "more scalars",
      custom(
        "  all: [+1, -0x1F, 0b11, 1_0.5, .5, 1., -0, 0_8, _1, ~, Null, oN, !!binary aGk=, !!float 1, !odd 1, !!str 1, <<]",
      ),
    ],
    ["keys", custom('  {8080: a, yes: b, 0x10: c, 1.50: d, "<<": e, __proto__: f, constructor: g}')],
    [
      "anchors and merges",
      custom("  base: &b {a: 1, c: 1}\n  one: {a: 2, <<: *b, c: 3}\n  two: {<<: [{a: 5}, *b]}\n  same: *b"),
    ],
    [
      "lists",
      `apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a, namespace: default}\n---\napiVersion: v1\nkind: List\nitems: [${json("b").replace(/\s/g, " ")}]`,
    ],
    ["a custom kind that ends in List", custom("  hosts: [a]").replace("Thing", "AllowList")],
  ])("Y1 to Y3: %s", async ([, content]) => {
    const file = fileWith(content);
    expect(JSON.parse(JSON.stringify(objects({ files: [file] }), digits))).toEqual(
      JSON.parse(JSON.stringify(await readByKubectl(file), digits)),
    );
  });

  test("the values themselves", () => {
    const [{ spec }] = objects({
      yaml: custom(
        "  [0644, 0o755, 0x1F, 1_000, 089, 1e3, yes, No, y, 12:30, 2031-04-09, =, 123e4567, 9007199254740993]",
      ),
    });
    expect(spec).toEqual([
      420,
      493,
      31,
      1000,
      89,
      1000,
      true,
      false,
      true,
      "12:30",
      "2031-04-09",
      "=",
      "123e4567",
      9007199254740993n,
    ]);
  });

  test("nested lists are flattened, and items know their lines", () => {
    const yaml =
      "apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: List\n  items:\n  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n\n  # why\n  - {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}";
    expect(load({ yaml }).manifests.map(({ object, locate }) => [object.metadata.name, locate()])).toEqual([
      ["a", "yaml:7"],
      ["b", "yaml:10"],
    ]);
  });
});

function digits(_key: string, value: unknown) {
  return typeof value === "bigint" ? `${value}n` : value;
}

describe("refusals", () => {
  test.for([
    [map('""'), /yaml:4\s+metadata.name is empty/],
    [map("123"), /metadata.name must be a string. Quote it/],
    [map("a/b"), /may not be "." or "..", nor contain/],
    [map(".."), /may not be/],
    [map("a%2Fb"), /may not be/],
    ["apiVersion: v1\nkind: Pod\nmetadata: {generateName: a-}", /generateName makes a new object each time/],
    ["apiVersion: v1\nkind: Pod", /metadata.name is missing/],
    ["apiVersion: v1\nmetadata: {name: a}", /kind is missing/],
    ["kind: Pod\nmetadata: {name: a}", /apiVersion is missing/],
    ["apiVersion: ../v1\nkind: Pod\nmetadata: {name: a}", /apiVersion must be a literal/],
    [`${map("a")}---\njust text`, /yaml:7\s+The document is a string, not a Kubernetes object/],
    [map("{{ .Release.Name }}"), /yaml:4\s+metadata.name .*template.*helm option/],
    [`{{- if .Values.enabled }}\n${map("a")}{{- end }}`, /template.*helm option/],
    [map("a", "data:\n\tkey: value"), /yaml:7.*\n.*spaces, not tabs/],
    [map("a", "data:\n  key: .inf"), /yaml:7\s+data.key is not a finite number/],
    [map("a", "data:\n  key: 1\n  other: 2\n  key: 3"), /yaml:9\s+The key "key" is there twice: here and at yaml:7/],
    [
      map("a") + map("b"),
      /yaml:6\s+The key "apiVersion" is there twice: here and at yaml:1. If another object starts here/,
    ],
    [
      `${map("a", "data: {k: one}")}\n---\n${map("a", "data: {k: two}")}`,
      /yaml:8 {2}ConfigMap default\/a\s+This object is also declared at yaml:1/,
    ],
    [`\`\`\`yaml\n${map("a")}\`\`\``, /Markdown fence/],
    [map("a").replace(": ", ":\u00a0"), /no-break spaces/],
    [`// exported\n${JSON.stringify(configMap("a"), null, 2)}`, /Comments start with #/],
    ["# only a comment", /There are no objects/],
  ] as [string, RegExp][])("%j", ([yaml, message]) => {
    expect(report({ yaml })).toMatch(message);
  });

  test("a syntax error does not quote the file, which may hold a Secret", () => {
    for (const value of ['"hunter2', "*hunter2", "hunter2: x: y", "!hunter2! x"]) {
      expect(report({ yaml: `kind: Secret\nstringData:\n  password: ${value}\n` })).toMatch(
        /^(?!.*hunter2).*not valid YAML/s,
      );
    }
  });

  test("text that is not UTF-8 is refused with its line", () => {
    expect(report({ files: [fileWith(Buffer.from(map("a", "data:\n  city: Zürich"), "latin1"))] })).toMatch(
      /in.yaml:7\s+This is not UTF-8/,
    );
  });

  test("identical copies collapse", () => {
    expect(objects({ yaml: [map("a"), map("a").replace("  namespace: default\n", "")] })).toHaveLength(1);
  });

  test("problems in several sources are reported together", () => {
    expect(load({ files: ["absent"], yaml: ["a: [", map('""')], objects: [{}] }).errors).toHaveLength(4);
  });

  test("depends-on is refused if it is malformed or makes a cycle", () => {
    const needs = (name: string, other: string) =>
      withMetadata(configMap(name), { annotations: { "config.kubernetes.io/depends-on": other } });
    expect(report({ objects: [needs("a", "b")] })).toContain("Write GROUP/namespaces");
    expect(
      report({
        objects: [needs("a", "/namespaces/default/ConfigMap/b"), needs("b", "/namespaces/default/ConfigMap/a")],
      }),
    ).toContain("ConfigMap default/a -> ConfigMap default/b -> ConfigMap default/a");
  });
});

describe("files", () => {
  const names = (...files: string[]) => objects({ files }).map(({ metadata }) => metadata.name);

  test("folders are recursive, and skip what is not a manifest", () => {
    const root = folder({
      "b.yml": map("b"),
      "a [1]+.YAML": map("a"),
      "deep/c.json": JSON.stringify(configMap("c")),
      "README.md": "# no",
      "._a.yaml": "\0",
      ".git/x.yaml": "x",
    });
    expect(names(root)).toEqual(["a", "b", "c"]);
    expect(names(`${root}/*`)).toEqual(["a", "b"]);
    expect(names(`${root}/**/*.json`, `${root}/a [1]+.YAML`)).toEqual(["c", "a"]);
  });

  test("what matches nothing, a kustomization and a dangling link are refused", () => {
    const root = folder({
      "empty/README.md": "",
      "base/kustomization.yaml": "resources: []",
      "base/a.yaml": map("a"),
      "linked/a.yaml": map("a"),
    });
    symlinkSync("absent", `${root}/linked/b.yaml`);
    expect(report({ files: [`${root}/absent.yaml`] })).toContain("No file matches this");
    expect(report({ files: [`${root}/*.yaml`] })).toContain("No file matches this");
    expect(report({ files: [`${root}/empty`] })).toContain("holds no .yaml");
    expect(report({ files: [`${root}/base`] })).toContain("Give the folder to the kustomize option");
    expect(report({ files: [`${root}/linked`] })).toContain("b.yaml");
  });
});

describe("options", () => {
  test("namespaces follow the scope of the kind", () => {
    const all = [
      configMap("a"),
      inNamespace("own", configMap("b")),
      inNamespace("x", namespace("c")),
      widgetDefinition("g", { scope: "Cluster" }),
      inNamespace("x", widget("g", "d")),
      inNamespace("", configMap("e")),
    ];
    expect(objects({ objects: all, namespace: "shop" }).map(({ metadata }) => metadata.namespace)).toEqual([
      "shop",
      "own",
      undefined,
      undefined,
      undefined,
      "shop",
    ]);
  });

  test("variables replace their own names only, inside parsed strings", () => {
    const yaml = custom("  a: ${A}\n  b: x-${A}-${OTHER}-${A:-y}\n  ${KEY}: ${N}");
    const [{ spec }] = objects({ yaml, variables: { A: '"\n---\n${N} $&', KEY: "key", N: 3 } });
    expect(spec).toEqual({ a: '"\n---\n${N} $&', b: 'x-"\n---\n${N} $&-${OTHER}-${A:-y}', key: 3 });
  });

  test("a variable that nothing uses is refused, with the nearest name", () => {
    expect(report({ yaml: custom("  a: ${ROLE_ARN}"), variables: { ROLE_ANR: "x" } })).toContain(
      'variables.ROLE_ANR is not used: no manifest holds ${ROLE_ANR}. Did you mean "ROLE_ARN"?',
    );
  });

  test("a forgotten variable is a warning, but not in data, commands or CRDs", () => {
    const definition = widgetDefinition("g", { spec: { default: "${HOME}" } });
    const quiet = [
      configMap("a", { script: "${HOME}" }),
      deployment("b", { container: { command: ["${HOME}"], args: ["${HOME}"] } }),
      definition,
    ];
    const { warnings } = load({ objects: [...quiet, widget("g", "c", { role: "node-${CLUSTER_NAME}" })] });
    expect(warnings.map(({ message }) => message)).toEqual([
      expect.stringContaining("spec.role still holds ${CLUSTER_NAME}"),
    ]);
  });

  test("transform edits in place, returns another object or drops one, and leaves its input alone", () => {
    const input = ["edit", "swap", "drop"].map((name) => configMap(name));
    const transform = (object: any) =>
      ({ swap: configMap("swapped"), drop: null })[object.metadata.name as string] ??
      (object.metadata.name === "drop" ? null : void (object.data.key = "edited"));
    expect(objects({ objects: input, transform }).map(({ metadata, data }) => [metadata.name, data.key])).toEqual([
      ["edit", "edited"],
      ["swapped", "value"],
    ]);
    expect(input[0].data.key).toBe("value");
    expect(report({ objects: input, transform: () => JSON.parse("{") })).toContain("objects[0]\n  transform threw");
  });
});

describe("limits", () => {
  test("an alias bomb is refused", () => {
    const levels = Array.from(
      { length: 30 },
      (_, level) => `  l${level + 1}: &l${level + 1} [${Array(9).fill(`*l${level}`)}]`,
    );
    expect(report({ yaml: custom(["  l0: &l0 x", ...levels].join("\n")) })).toContain(
      "Its aliases expand to more than",
    );
    expect(report({ yaml: custom(`  a: &a ${"x".repeat(100_000)}\n  b: [${Array(5000).fill("*a")}]`) })).toContain(
      "Its aliases expand to more than",
    );
  });

  test("cycles and deep nesting are refused", () => {
    const cyclic = configMap("a");
    cyclic.data = cyclic;
    expect(report({ objects: [cyclic] })).toContain("data contains itself");
    expect(report({ yaml: custom("  a: &a [*a]") })).toContain("contains itself");
    expect(report({ yaml: custom(`  ${"[".repeat(100_000)}`) })).toContain("The limit is 100 levels");
  });

  test("size is limited", () => {
    expect(report({ files: [fileWith(Buffer.alloc(65 * 1024 * 1024))] })).toContain("larger than 64 MiB");
    expect(report({ objects: [configMap("a", { key: "x".repeat(17 * 1024 * 1024) })] })).toContain(
      "larger than 16 MiB",
    );
  });

  test("150 uses of a small anchor load", () => {
    expect(objects({ yaml: custom(`  a: &a {b: 1}\n  c: [${Array(150).fill("*a")}]`) })[0].spec.c).toEqual(
      Array(150).fill({ b: 1 }),
    );
  });
});
