import { dump } from "js-yaml";
import { expect, test } from "vitest";
import { parseSource } from "../../src/manifest/documents";
import { readManifests } from "../../src/manifest/read";
import { deployment } from "../support/objects";

function read(container: object, pod: object = {}) {
  const text = dump(deployment("web", { container, pod }));
  const { manifests, errors, warnings } = readManifests({
    sources: [() => parseSource({ name: "web.yaml", text })],
    namespace: "default",
  });
  return { manifest: manifests[0], pod: (manifests[0].object as any).spec.template.spec, errors, warnings };
}

const env = (...settings: string[]) => settings.map((each) => ({ name: each[0], value: each.slice(2) }));

test.for([
  [env("A=1", "B=2", "A=3"), env("B=2", "A=3")],
  [env("A=1", "A=2", "A=3"), env("A=3")],
  [env("A=1", "B=$(A) $$(A)", "A=$(A):2", "C=$(A)"), env("B=1 $$(A)", "A=1:2", "C=$(A)")],
])("of a variable that is set twice the last counts, and its uses keep their meaning: %j", ([given, sent]) => {
  const { pod, errors, warnings } = read({ env: given });
  expect([pod.containers[0].env, errors]).toEqual([sent, []]);
  expect(warnings[0].message).toMatch(/env lists A twice, here and at web.yaml:\d+. The last one counts/);
});

test("a variable that follows a dropped one is still found at its line", () => {
  const { manifest } = read({ env: env("A=1", "A=2", "B=3") });
  expect(manifest.locate(["spec", "template", "spec", "containers", 0, "env", 1, "value"])).toBe("web.yaml:23");
});

const port = (name: string, protocol?: string) => ({ name, containerPort: 80, protocol });
const fromSecret = { name: "A", valueFrom: { secretKeyRef: { name: "a", key: "a" } } };

test.for([
  [
    { ports: [port("http"), port("metrics", "TCP")] },
    {},
    /ports lists 80\/TCP twice, here and at web.yaml:18. Keep one/,
  ],
  [{ env: [fromSecret, ...env("A=$(A):2")] }, {}, /\$\(A\) uses the first, so rename/],
  [{}, { hostAliases: ["a", "b"].map((name) => ({ ip: "127.0.0.1", hostnames: [name] })) }, /in one item/],
] as const)("items that cannot become one are refused with both lines: %j %j", ([container, pod, message]) => {
  expect(read(container, pod).errors).toMatchObject([
    { where: expect.stringMatching(/web.yaml:\d+/), message: expect.stringMatching(message) },
  ]);
});

test("one port number over two protocols is two ports", () => {
  expect(read({ ports: [port("tcp"), port("udp", "UDP")] })).toMatchObject({ errors: [], warnings: [] });
});
