import { expect, test } from "vitest";
import { findValues, parsePath } from "../../src/manifest/jsonpath";

const object = {
  metadata: { labels: { "app.kubernetes.io/name": "web" } },
  items: [
    { type: "A", ready: true, n: 1 },
    { type: "B", ready: false, n: 2 },
  ],
};

test.for<[string, unknown[]]>([
  ["{.items[0].type}", ["A"]],
  ["$.items[-1].n", [2]],
  ["items[*].n", [1, 2]],
  [".metadata.labels.app\\.kubernetes\\.io/name", ["web"]],
  [".metadata.labels['app.kubernetes.io/name']", ["web"]],
  [".metadata.labels.*", ["web"]],
  ['.items[?(@.type=="B")].n', [2]],
  [".items[?(@.ready != true)].type", ["B"]],
  [".items[5].n", []],
  [".metadata.constructor", []],
])("%s", ([path, values]) => expect(findValues(object, path)).toEqual(values));

test.for(["..name", ".items[0", ".items[?(process.exit())]", "{.a}{.b}"])("%s is refused", (path) => {
  expect(() => parsePath(path)).toThrow("is not a path that can be read");
});
