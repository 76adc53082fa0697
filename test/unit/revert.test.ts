import { expect, test } from "vitest";
import { reverted } from "../../src/engine/update/revert";
import { progressLine } from "../../src/engine/wait/progress-line";

test.for<[string, any, any, any, any]>([
  ["a changed value", { a: 1 }, { a: 2 }, { a: 2 }, { a: 1 }],
  ["an added and a removed key", { a: 1 }, { b: 1 }, { b: 1 }, { a: 1 }],
  ["what others changed since", { a: 1, n: 1 }, { a: 2, n: 1 }, { a: 2, n: 5, x: 1 }, { a: 1, n: 5, x: 1 }],
  ["what others removed since", { a: 1, n: 1 }, { a: 2, n: 1 }, { a: 2 }, { a: 1 }],
  ["a map that the write added and others added to", {}, { m: { a: 1 } }, { m: { a: 1, x: 1 } }, { m: { x: 1 } }],
  ["a map that the write added and others changed", {}, { m: { a: 1 } }, { m: { a: 2 } }, {}],
  ["a list, as a whole", { l: [1] }, { l: [1, 2] }, { l: [1, 2, 3] }, { l: [1] }],
  ["a key that objects inherit", {}, { constructor: 1 }, { constructor: 1, x: 1 }, { x: 1 }],
])("taking a write back handles %s", ([, before, written, current, expected]) => {
  expect(reverted(before, written, current)).toEqual(expected);
});

test("a progress line is one short line, with the objects that have a reason first", () => {
  const web = (name: string) => ({ apiVersion: "apps/v1", kind: "Deployment", namespace: "shop", name });
  const holdups = [
    { object: web("a"), detail: "It is\nslow." },
    { object: web("b"), detail: "x".repeat(500) },
    { object: web("c") },
    { object: web("d"), detail: "0 of 1", reason: "ImagePullBackOff" },
  ];
  expect(progressLine("prod.shop", holdups, { ready: 1, total: 5 })).toBe(
    `prod.shop: 1 of 5 ready; Deployment shop/d: ImagePullBackOff; Deployment shop/a: It is slow; Deployment shop/b: ${"x".repeat(160)}…; and 1 more`,
  );
});
