import { once } from "node:events";
import { request } from "node:https";
import { describe, expect, test } from "vitest";
import { mergeValues } from "../../src/helm/chart";
import { applyEdits } from "../../src/helm/edits";
import type { Revision } from "../../src/helm/history";
import { hooksFor, isDeletedOn } from "../../src/helm/hooks";
import { nextAction } from "../../src/helm/next-action";
import { reasonIn } from "../../src/helm/program";
import { startRelay } from "../../src/helm/relay";
import { recordEdit } from "../../src/sources/helm/record-edit";
import { hook } from "../support/helm";
import { configMap, deployment, job, widgetDefinition, withMetadata } from "../support/objects";

test("hooks run by weight, then by name, then in Helm's order of kinds", () => {
  const objects = [
    hook("pre-install", configMap("b")),
    hook("pre-install", job("b")),
    hook("post-install", job("elsewhere")),
    hook("pre-upgrade, Pre-Install", job("a"), { weight: 10 }),
    hook("pre-install", job("c"), { weight: 9 }),
    hook("pre-install", job("z"), { weight: -1 }),
    hook("pre-install", job("a-half"), { weight: 20.5 }),
  ];
  const manifests = objects.map((object) => ({ object, locate: () => "" }));
  expect(hooksFor("pre-install", manifests).map(({ object }) => `${object.kind} ${object.metadata.name}`)).toEqual([
    "Job z",
    "Job a-half",
    "ConfigMap b",
    "Job b",
    "Job c",
    "Job a",
  ]);
});

test.for([
  [job("a"), undefined, [true, false, false]],
  [job("a"), "hook-succeeded", [false, true, false]],
  [job("a"), "before-hook-creation, hook-failed", [true, false, true]],
  [widgetDefinition("a"), "before-hook-creation,hook-succeeded", [false, false, false]],
] as const)("a hook is deleted as its policy says, and a CRD never (%#)", ([object, policy, expected]) => {
  const moments = ["before-hook-creation", "hook-succeeded", "hook-failed"] as const;
  expect(moments.map((moment) => isDeletedOn(moment, hook("pre-install", object, { policy })))).toEqual(expected);
});

test.for([
  ["", true, "install"],
  ["our failed", true, "install"],
  ["helm's pending-install", false, "install"],
  ["our superseded, our uninstalled", true, "install"],
  ["our deployed", true, "none"],
  ["our deployed", false, "upgrade"],
  ["our deployed, our failed", true, "upgrade"],
  ["our superseded, helm's deployed", true, "restore"],
  ["our deployed, helm's pending-upgrade", true, "restore"],
  ["our superseded, helm's deployed", false, "upgrade"],
  ["helm's deployed", false, "upgrade"],
] as const)("after the revisions [%s], with the same inputs: %s, comes %s", ([history, isUnchanged, expected]) => {
  const revisions = [...history.matchAll(/([\w']+) ([\w-]+)/g)].map(([, writer, status], index): Revision => ({
    version: index + 1,
    status,
    isOurs: writer === "our",
  }));
  expect(nextAction(revisions, isUnchanged)).toBe(expected);
});

test("values merge by key, lists are replaced, and a null stays", () => {
  expect(
    mergeValues([
      { a: { x: 1, y: [1, 2] }, b: { z: 1 } },
      { a: { y: [3] }, b: null },
    ]),
  ).toEqual({
    a: { x: 1, y: [3] },
    b: null,
  });
});

test.for([
  ["Error: INSTALLATION FAILED: bad hunter2hunter2", "bad ⟦values.db.password⟧"],
  [`Error: bad ${btoa("hunter2hunter2")}`, "bad ⟦values.db.password⟧"],
  ["level=WARN msg=noise\nError: cannot unmarshal !!str `hunter2...` into map", "cannot unmarshal !!str … into map"],
])("Helm's errors name a value and never show it (%#)", ([stderr, expected]) => {
  expect(reasonIn(stderr, { db: { password: "hunter2hunter2" } })).toBe(expected);
});

test("the relay answers only reads, and only to the holder of its token", async () => {
  const relay = await startRelay(async (path) => ({ path }));
  const statusOf = async (method: string, token?: string) => {
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    const [response] = await once(
      request(`${relay.host}/api`, { method, headers, ca: relay.certificate }).end(),
      "response",
    );
    return response.resume().statusCode;
  };
  const attempts = [
    statusOf("GET"),
    statusOf("GET", "guess"),
    statusOf("DELETE", relay.token),
    statusOf("GET", relay.token),
  ];
  expect(await Promise.all(attempts).finally(relay.close)).toEqual([401, 401, 405, 200]);
});

describe("a transform's effect on the preview", () => {
  const rendered = (value: any) => ({ value, template: "web/templates/a.yaml", locate: () => "a.yaml" });
  const carry = (transform: (object: any) => any, real: object, preview = deployment("web")) =>
    applyEdits([rendered(real)], [recordEdit(rendered(preview), transform, undefined).edit]).map(({ value }) => value);
  const containersOf = (object: any) => object.spec.template.spec.containers;
  const mirror = (object: any) => containersOf(object).forEach((each: any) => (each.image = `mirror/${each.image}`));
  const other = deployment("web", { replicas: 3, container: { args: ["--new-api"] } });

  test.for<[string, (object: any) => any]>([
    ["an edit in place", mirror],
    ["a spread", (object) => ({ ...object, spec: { ...object.spec, paused: true } })],
    ["a structured clone", (object) => ((object = structuredClone(object)), mirror(object), object)],
    ["an added list item", (object) => void containersOf(object).push({ name: "sidecar" })],
    ["a removed field", (object) => void delete object.spec.selector],
    ["a field that is set whatever it was", (object) => void (object.spec.replicas = 1)],
    ["a field that the preview lacks and that is removed", (object) => void delete object.spec.replicas],
  ])("is what the function would do to the real object: %s", ([, transform]) => {
    const copy = structuredClone(other);
    expect(carry(transform, other)).toEqual([transform(copy) ?? copy]);
  });

  test("drops and adds objects", () => {
    expect(carry(() => null, other)).toEqual([]);
    const list = (object: any) => ({ apiVersion: "v1", kind: "List", items: [configMap("more"), object] });
    expect(carry(list, other)).toEqual([other, configMap("more")]);
  });

  test("follows an object whose name differs, unless the function looked at the name", () => {
    const renamed = withMetadata(other, { name: "web-2" });
    expect(carry(mirror, renamed)).toMatchObject([{ metadata: { name: "web-2" } }]);
    expect(() => carry(({ metadata }) => metadata.name !== "web" && null, renamed)).toThrow("metadata.name");
  });

  test.for<[string, (object: any) => any, object]>([
    ["spec.template.spec.containers.length", mirror, deployment("web", { pod: { containers: [{ image: "a" }, {}] } })],
    ["spec.template.spec.containers[0].image", mirror, deployment("web", { container: { image: "other" } })],
    ["spec.replicas", (object) => (object.spec.replicas > 1 ? null : object), other],
    ["has not seen this object", mirror, configMap("web")],
  ])("is refused where the function might have done otherwise: %s", ([message, transform, real]) => {
    expect(() => carry(transform, real)).toThrow(message);
  });
});
