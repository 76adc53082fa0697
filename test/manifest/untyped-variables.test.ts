import { expect, test } from "vitest";
import { parseSource } from "../../src/manifest/documents";
import { readManifests } from "../../src/manifest/read";
import { UntypedValue } from "../../src/manifest/variables";

test.for<[string, string, string, unknown]>([
  ["apps/v1 Deployment", "replicas: ${X}", "3", 3],
  ["apps/v1 Deployment", 'replicas: "${X}"', "0", 0],
  ["apps/v1 Deployment", "paused: ${X}", "true", true],
  ["v1 Pod", "serviceAccountName: ${X}", "3", "3"],
  ["v1 Pod", "hostname: web-${X}", "3", "web-3"],
  ["example.com/v1 Widget", "size: ${X}", "3", 3],
  ["example.com/v1 Widget", 'version: "${X}"', "15", "15"],
  ["example.com/v1 Widget", "version: # why\n    '${X}'", "true", "true"],
  ["example.com/v1 Widget", "version: ${X}", "1.10", "1.10"],
  ["example.com/v1 Widget", "account: ${X}", "007", "007"],
  ["example.com/v1 Widget", "country: ${X}", "no", "no"],
  ["example.com/v1 Widget", "note: ${X}", "", ""],
  ["example.com/v1 Widget", "note: ${X}", "Infinity", "Infinity"],
])("in a %s, %j with --var X=%s gives %j", ([type, field, value, expected]) => {
  const [apiVersion, kind] = type.split(" ");
  const text = `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: { name: a }\nspec:\n  ${field}`;
  const { manifests } = readManifests({
    namespace: "default",
    sources: [() => parseSource({ name: "a.yaml", text })],
    variables: { X: new UntypedValue(value) },
  });
  expect(Object.values(manifests[0].object.spec!)).toEqual([expected]);
});
