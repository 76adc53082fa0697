import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import { fixedAtCreation, withLiveAllocations } from "../../src/engine/update/allocations";
import { driftOf } from "../../src/engine/update/drift";
import { fieldTreeOf } from "../../src/engine/update/fields";
import { editorsOf } from "../../src/engine/update/managers";
import { merge, withOthersFields } from "../../src/engine/update/merge";
import { withoutNulls } from "../../src/kube/nulls";

const US = "cdktf-manifests";
const yaml = (text: string): any => load(text);
const object = (spec: string, kind = "Service"): any => ({
  apiVersion: "v1",
  kind,
  metadata: { name: "a" },
  spec: yaml(spec),
});

/** @param holders By manager, the fields of the spec that it holds. */
function live(spec: string, holders: Record<string, object>) {
  const managedFields = Object.entries(holders).map(([manager, fields]) => ({
    manager,
    operation: manager === US ? "Apply" : "Update",
    fieldsV1: { "f:spec": fields },
  }));
  return { ...object(spec), metadata: { name: "a", managedFields } };
}

const holds = (...names: string[]) => Object.fromEntries(names.map((name) => [`f:${name}`, {}]));
const items = (...names: string[]) => ({
  "f:list": Object.fromEntries(names.map((name) => [`k:{"name":"${name}"}`, { ".": {}, "f:name": {} }])),
});

describe("what an update makes of a field that is not declared", () => {
  test.for([
    ["that we applied goes", { [US]: holds("a", "b") }, {}, "{a: 1}"],
    [
      "that we applied goes, though another manager holds it too",
      { [US]: holds("a", "b"), x: holds("b") },
      {},
      "{a: 1}",
    ],
    ["of a person goes", { [US]: holds("a"), "kubectl-edit": holds("b") }, {}, "{a: 1}"],
    ["of a controller stays", { [US]: holds("a"), operator: holds("b") }, {}, "{a: 1, b: 2}"],
    ["of admission stays", { [US]: holds("a") }, { before: "{a: 1}" }, "{a: 1, b: 2}"],
    ["that was a default of the old declaration goes", { [US]: holds("a") }, { before: "{a: 1, b: 2}" }, "{a: 1}"],
    [
      "from a backup stays if creating gives it",
      { kubectl: holds("a", "b") },
      { created: "{a: 1, b: 2}" },
      "{a: 1, b: 2}",
    ],
    ["beside a hand edit goes if creating does not give it", { kubectl: holds("a") }, { created: "{a: 1}" }, "{a: 1}"],
  ] as const)("a field %s", ([, holders, answers, expected]) => {
    const current = live("{a: 1, b: 2}", holders);
    const tree = fieldTreeOf(current, { isEditor: editorsOf(current, current, false), kept: [] });
    const declared = { spec: { a: 1 } };
    const versions = Object.fromEntries(Object.entries(answers).map(([name, spec]) => [name, { spec: yaml(spec) }]));
    const merged: any = merge(tree, { declared, replaced: withOthersFields(tree, declared), ...versions });
    expect(merged.spec).toEqual(yaml(expected));
  });
});

test.for([
  ["kubectl-set", false, true],
  ["helm", false, true],
  ["before-first-apply", false, true],
  ["kube-controller-manager", true, false],
  ["my-own-manager", false, false],
  ["Terraform", false, false],
  ["Terraform", true, true],
  ["whatever-created-it", true, true],
] as const)("the fields of %s (in a takeover: %s) are undone: %s", ([manager, isTakeover, isUndone]) => {
  const current = live("{a: 1}", { [manager]: holds("a") });
  expect(editorsOf(current, object("{a: 1}"), isTakeover)(current.metadata.managedFields[0])).toBe(isUndone);
});

test.for([
  ["another spelling of a value that we hold", "{a: 2000m}", "{a: '2'}", { [US]: holds("a") }, []],
  [
    "a changed only key of a map",
    "{a: {b: 1}}",
    "{a: {b: 2}}",
    { [US]: holds("a"), x: { "f:a": holds("b") } },
    ["spec.a.b"],
  ],
  ["a removed only key of a map", "{a: {b: 1}}", "{a: {}}", { [US]: holds("a") }, ["spec.a.b"]],
  [
    "items in another order",
    "{list: [{name: a}, {name: b}]}",
    "{list: [{name: b}, {name: a}]}",
    { [US]: items("a", "b") },
    ["spec.list"],
  ],
  [
    "an injected item",
    "{list: [{name: a}, {name: b}]}",
    "{list: [{name: a}, {name: x}, {name: b}]}",
    { [US]: items("a", "b") },
    [],
  ],
] as const)("drift after %s", ([, declared, current, holders, paths]) => {
  expect(driftOf(object(declared), live(current, holders), US).map(({ path }) => path.join("."))).toEqual(paths);
});

test.for([
  ["a renamed port", "[{name: new, port: 80}]", [30080]],
  ["a renumbered port", "[{name: http, port: 81}]", [30080]],
  ["a new port", "[{name: other, port: 81}, {name: http, port: 80}]", [undefined, 30080]],
  [
    "a node port that the manifest moves",
    "[{name: http, port: 80}, {name: b, port: 81, nodePort: 30080}]",
    [undefined, 30080],
  ],
] as const)("no stand-in of a dry run is written for %s", ([, ports, nodePorts]) => {
  const current = object(
    "{clusterIP: 127.0.0.2, clusterIPs: [127.0.0.2], ports: [{name: http, port: 80, nodePort: 30080}]}",
  );
  const standIns = object("{clusterIP: 127.0.0.9, clusterIPs: [127.0.0.9]}");
  standIns.spec.ports = yaml(ports).map((port: object) => ({ nodePort: 31999, ...port }));
  const { spec } = withLiveAllocations(standIns, object(`{ports: ${ports}}`), current);
  expect([spec.clusterIP, spec.ports.map(({ nodePort }: any) => nodePort)]).toEqual(["127.0.0.2", nodePorts]);
});

test.for([
  ["{}", ["spec", "clusterIP"]],
  ["{clusterIP: None}", undefined],
  ["{type: ExternalName}", undefined],
] as const)("a headless Service that becomes %s must be created again for %s", ([spec, field]) => {
  expect(fixedAtCreation(object(spec), object("{clusterIP: None}"))).toEqual(field);
});

test("nulls are left out of built-in kinds and of metadata, and a custom resource's are the server's to judge", () => {
  const given = { ...object("{limits: {cpu: null}}"), metadata: { name: "a", labels: { a: null } } };
  expect(withoutNulls(given)).toEqual({ ...object("{limits: {}}"), metadata: { name: "a", labels: {} } });
  expect(withoutNulls({ ...given, apiVersion: "example.com/v1" }).spec).toEqual({ limits: { cpu: null } });
});
