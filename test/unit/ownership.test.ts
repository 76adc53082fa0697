import { describe, expect, test } from "vitest";
import { instanceName, repeatedNameOf } from "../../src/engine";
import { isIncidental } from "../../src/engine/ownership/kinds";
import { mayCollect, mayRemove, protectionOf } from "../../src/engine/ownership/may-remove";
import { mayWrite } from "../../src/engine/ownership/may-write";
import { isSuperseded, phaseOf } from "../../src/engine/ownership/phase";
import { standingOf } from "../../src/engine/ownership/standing";
import { Approval } from "../../src/engine/plan/effects";
import { keyOf, refOf } from "../../src/manifest/object";
import { claim, configMap, inNamespace, namespace, serviceAccount, withMetadata } from "../support/objects";

const SET = { name: "prod.shop", namespace: "default", options: {} };
const POLICY = { owns: (id?: string) => id === "ours" };
const plain = withMetadata(inNamespace("shop", configMap("a")), { uid: "12345678-0000" });
const marked = (mark: object, object = plain) =>
  withMetadata(object, {
    annotations: {
      "cdktf-manifests/owner": JSON.stringify({
        v: 1,
        set: "default/prod.shop",
        stack: "ours",
        object: keyOf(refOf(object)),
        ...mark,
      }),
    },
  });
const writtenBy = (manager: string, object = plain) =>
  withMetadata(object, { managedFields: [{ manager, operation: "Apply" }] });
const listed = (uids?: string[]) => ({ keys: new Set(["ConfigMap shop/a"]), uids: uids && new Set(uids) });
const UNLISTED = { keys: new Set<string>(), uids: undefined };

describe("whose an object is", () => {
  test.for<[string, any, any, object]>([
    ["our mark", marked({}), UNLISTED, { is: "member" }],
    ["our mark, with its terms", marked({ retain: true, protect: true }), UNLISTED, { retain: true, protect: true }],
    ["our name from another state", marked({ stack: "theirs" }), listed(), { is: "namesake's" }],
    ["our name from the command line", marked({ stack: undefined }), listed(), { is: "namesake's" }],
    ["a set of our state", marked({ set: "default/prod.db" }), listed(), { is: "another set's", isOfOwnState: true }],
    ["a set of another state", marked({ set: "default/x", stack: "theirs" }), listed(), { isOfOwnState: false }],
    ["a newer mark", marked({ v: 2 }), listed(), { is: "newer" }],
    ["a mark copied from its parent", marked({ object: "ConfigMap shop/parent" }), UNLISTED, { is: "unmarked" }],
    ["no mark, and a recorded UID", plain, listed(["12345678"]), { is: "member", hasLostMark: true }],
    ["no mark, and another UID", plain, listed(["87654321"]), { is: "unmarked" }],
    [
      "our fields, and a UID we may not delete",
      writtenBy("cdktf-manifests"),
      listed([]),
      { is: "member", adopted: true },
    ],
    [
      "our fields, in an inventory with no UIDs",
      writtenBy("cdktf-manifests"),
      listed(),
      { is: "member", adopted: undefined },
    ],
    ["our fields, after it was released", writtenBy("cdktf-manifests"), UNLISTED, { is: "unmarked" }],
  ])("%s", ([, live, membership, standing]) => {
    expect(standingOf(live, SET, POLICY, membership)).toMatchObject(standing);
  });
});

describe("whether a set may write an object", () => {
  const other = (isOfOwnState: boolean, terms = {}) => ({
    is: "another set's",
    set: "default/prod.db",
    isOfOwnState,
    ...terms,
  });
  const [held, dropped, spared] = [
    [true, true],
    [false, true],
    [true, false],
  ].map(([declaresIt, listsIt]) => ({ declaresIt, listsIt }));
  const unmarked = { is: "unmarked" };
  const refused = (words: string) => ({ reason: expect.stringContaining(words) });
  const account = inNamespace("shop", serviceAccount("default"));

  test.for<[string, any, object, object]>([
    ["its member", { standing: { is: "member" } }, {}, { by: "membership" }],
    [
      "its adopted member stays adopted",
      { standing: { is: "member", adopted: true } },
      {},
      { by: "membership", isAdopted: true },
    ],
    ["what a namesake left", { standing: { is: "namesake's" } }, {}, { by: "takeOver", from: "default/prod.shop" }],
    ["a newer release's", { standing: { is: "newer" } }, { adopt: true }, refused("Upgrade")],
    [
      "dropped by a set of its state",
      { standing: other(true), holder: dropped },
      {},
      { by: "handover", from: "default/prod.db" },
    ],
    ["still declared by a set of its state", { standing: other(true), holder: held }, {}, refused("takeOver")],
    [
      "another state's, whatever our roster says",
      { standing: other(false), holder: dropped },
      {},
      refused("belongs to the set"),
    ],
    [
      "another state's, with adopt",
      { standing: other(false), holder: held },
      { adopt: true },
      refused("belongs to the set"),
    ],
    [
      "another state's, in a migration",
      { standing: other(false), holder: held, isMigrating: true, live: writtenBy("kubectl") },
      {},
      refused("belongs to the set"),
    ],
    [
      "named in takeOver",
      { standing: other(false, { adopted: true }), holder: held },
      { takeOver: ["prod.db"] },
      { by: "takeOver", from: "default/prod.db" },
    ],
    [
      "named with its namespace",
      { standing: other(false), holder: held },
      { takeOver: ["default/prod.db"] },
      { by: "takeOver", from: "default/prod.db" },
    ],
    [
      "named with another namespace",
      { standing: other(false), holder: held },
      { takeOver: ["x/prod.db"] },
      refused("belongs to the set"),
    ],
    ["left behind by another set", { standing: other(false), holder: spared }, {}, refused("left it behind")],
    [
      "left behind, with adopt",
      { standing: other(false), holder: spared },
      { adopt: true },
      { by: "adoption", isAdopted: true },
    ],
    ["nobody's", { standing: unmarked, live: writtenBy("kubectl") }, {}, refused("written by kubectl")],
    ["nobody's, with takeOver", { standing: unmarked }, { takeOver: ["prod.db"] }, refused("set adopt")],
    [
      "nobody's, with a selector for another",
      { standing: unmarked },
      { adopt: [{ kind: "Secret" }] },
      refused("set adopt"),
    ],
    [
      "another provider's, in a migration",
      { standing: unmarked, isMigrating: true, live: writtenBy("Terraform") },
      {},
      { by: "migration" },
    ],
    [
      "a controller's, in a migration",
      { standing: unmarked, isMigrating: true, live: writtenBy("argocd") },
      {},
      refused("set adopt"),
    ],
    [
      "the default account of its own Namespace",
      { standing: unmarked, live: account, isInOwnNamespace: true },
      {},
      { by: "namespace" },
    ],
    ["the default account of another", { standing: unmarked, live: account }, {}, refused("set adopt")],
    [
      "a stranger's object in its own Namespace",
      { standing: unmarked, isInOwnNamespace: true },
      {},
      refused("set adopt"),
    ],
  ])("%s", ([, facts, options, verdict]) => {
    expect(mayWrite({ set: { ...SET, options }, live: plain, ...facts })).toEqual(verdict);
  });
});

describe("what becomes of a member that is no longer declared", () => {
  const member = (terms = {}) => ({ standing: { is: "member", ...terms } });
  const force = { forceDestroy: true };

  test.for<[string, any, object, string | undefined]>([
    ["an ordinary one", member(), {}, "delete"],
    ["a stranger with its name", { standing: { is: "unmarked" } }, force, undefined],
    ["one that another set has taken", { standing: { is: "another set's" } }, force, undefined],
    ["one that a newer release wrote", { standing: { is: "newer" } }, force, undefined],
    ["a namesake's", { standing: { is: "namesake's" } }, force, "keep"],
    ["one that another set declares", { ...member({ retain: true }), recipient: "prod.db" }, force, "hand over"],
    ["a retained one", member(), { retain: true, ...force }, "release"],
    ["one whose retain left with it", member({ retain: true }), force, "release"],
    ["an adopted one", member({ adopted: true }), {}, "release"],
    ["an adopted one, by force", member({ adopted: true }), force, "delete"],
    ["a half migrated one", { ...member(), isHalfMigrated: true }, {}, "release"],
    ["a claim", { ...member(), ref: refOf(claim("data")) }, {}, "keep"],
    ["a claim, by force", { ...member(), ref: refOf(claim("data")) }, force, "delete"],
    ["kube-system, by force", { ...member(), ref: refOf(namespace("kube-system")) }, force, "release"],
    ["kube-flannel", { ...member(), ref: refOf(namespace("kube-flannel")) }, {}, "delete"],
  ])("%s", ([, facts, options, action]) => {
    expect(mayRemove({ ref: refOf(plain), options, ...facts })?.action).toBe(action);
  });
});

test.for<[object, object | undefined, string]>([
  [{}, undefined, "keep"],
  [{ forceDestroy: true }, undefined, "delete"],
  [{ forceDestroy: [{ kind: "StatefulSet" }] }, undefined, "keep"],
  [{ forceDestroy: true, retain: [{ kind: "PersistentVolumeClaim" }] }, undefined, "keep"],
  [{ forceDestroy: true }, {}, "keep"],
])("an owned claim under %j, with the mark %j: %s", ([options, terms, action]) => {
  expect(mayCollect(refOf(claim("data")), options, "StatefulSet db", terms).action).toBe(action);
});

test.for<[object, object | undefined, boolean, string | undefined]>([
  [{}, {}, false, undefined],
  [{ protect: [{ kind: "Secret" }] }, {}, false, undefined],
  [{ protect: true, forceDestroy: true }, {}, false, "protect covers"],
  [{}, { protect: true }, false, "protect covers"],
  [{}, undefined, true, "preventDestroy"],
])("protection under %j, with the mark %j and preventDestroy %s", ([options, terms, prevents, words]) => {
  expect(protectionOf(refOf(plain), terms, options, prevents)).toEqual(words && expect.stringContaining(words));
});

test.for<[any, string]>([
  [undefined, "absent"],
  ["hidden", "hidden"],
  [{ state: "applying", stack: "theirs" }, "installing"],
  [{ state: "applied", stack: "ours", instance: "i" }, "applied"],
  [{ state: "applying", stack: "ours", instance: "i" }, "updating"],
  [{ state: "applied", stack: "ours", members: [{}] }, "orphaned"],
  [{ state: "applied", stack: "theirs", members: [] }, "orphaned"],
  [{ state: "applied", stack: "theirs", members: [{}] }, "foreign"],
  [{ state: "applying", stack: "theirs", instance: "i" }, "foreign"],
  [{ state: "applied", instance: "client" }, "foreign"],
])("the phase of %j is %s", ([inventory, phase]) => {
  expect(phaseOf(inventory, POLICY)).toBe(phase);
});

test.for<[string | undefined, string | undefined, boolean]>([
  ["new", "old", true],
  ["old", "old", false],
  [undefined, "old", false],
  ["new", undefined, false],
])("a set applied by %s supersedes the instance %s: %s", ([applied, instance, isSo]) => {
  expect(isSuperseded({ instance: applied } as any, { instance })).toBe(isSo);
});

test.for<[string, any, boolean]>([
  ["the default account", serviceAccount("default"), true],
  ["a leader's Lease", { apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: { name: "leader" } }, true],
  ["a mesh's root certificate", configMap("istio-ca-root-cert"), true],
  [
    "a trust bundle's copy",
    withMetadata(configMap("any"), { labels: { "trust.cert-manager.io/bundle": "any" } }),
    true,
  ],
  ["someone's own CA", configMap("my-root-cert"), false],
  ["a default account that a set declares", marked({}, serviceAccount("default")), false],
])("%s holds nothing in a Namespace: %s", ([, object, isSo]) => {
  expect(isIncidental(object)).toBe(isSo);
});

describe("an approval", () => {
  const ref = refOf(plain);
  const removal = (action: string, live = plain) => ({ action, ref, live });
  const write = (action: string, more = {}, diff = {}) => ({
    action,
    ref,
    source: {},
    diff: { drift: [], secretKeys: [], ...diff },
    ...more,
  });

  test.for<[string, any, string[], boolean]>([
    ["a creation", write("create"), [], true],
    ["an update", write("update", { grant: { by: "membership" } }), [], true],
    ["a deletion", removal("delete"), [], false],
    ["a deletion that was to be a release", removal("delete"), ["release", "keep", "hand over"], false],
    ["a release that was to be a deletion", removal("release"), ["delete"], true],
    ["a replacement", write("replace"), ["delete"], false],
    ["a listed replacement", write("replace"), ["replace"], true],
    ["an adoption", write("update", { grant: { by: "adoption" } }), [], false],
    ["a handover", write("update", { grant: { by: "handover", from: "x" } }), ["take over"], true],
    ["a Secret's new value", write("update", {}, { secretKeys: ["a"] }), ["take over"], false],
    ["a patched Secret's new value", write("patch", {}, { secretKeys: ["a"] }), [], false],
  ])("%s, with %j listed: %s", ([, step, actions, isCovered]) => {
    expect(new Approval(actions.map((action: any) => ({ action, object: ref }))).covers(step)).toBe(isCovered);
  });

  test("is for one object only", () => {
    expect(new Approval([{ action: "delete", object: { ...ref, name: "b" } }]).covers(removal("delete") as any)).toBe(
      false,
    );
  });
});

test("the instances of a set have distinct valid names that lead back to it", () => {
  const keys = ["red", "Red", "r.ed", "r-ed", "r--ed", "", "-", "0", "é", "x".repeat(100), "x".repeat(101)];
  const names = keys.map((key) => instanceName("prod.shop", key));
  expect(names[0]).toBe("prod.shop--red");
  expect(new Set(names).size).toBe(keys.length);
  for (const name of names)
    expect([repeatedNameOf(name), /^[a-z.]+--[a-z\d]([-a-z\d]{0,32}[a-z\d])?$/.test(name)]).toEqual([
      "prod.shop",
      true,
    ]);
});
