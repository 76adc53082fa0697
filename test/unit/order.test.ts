import { expect, test } from "vitest";
import { stagesOf } from "../../src/manifest/order";
import { configMap, withMetadata } from "../support/objects";

const link = (index: number, next: number) => ({
  object: withMetadata(configMap(`c${index}`), {
    annotations: { "config.kubernetes.io/depends-on": `/ConfigMap/c${next}` },
  }),
  locate: () => "",
});

test("a chain of 20,000 dependencies is put in order", () => {
  const stages = stagesOf(
    Array.from({ length: 20_000 }, (_, index) => link(index, index + 1)),
    "apply",
  );
  expect([stages.length, stages[0][0].object.metadata.name]).toEqual([20_000, "c19999"]);
});

test("a cycle is named without what only leads to it", () => {
  expect(() => stagesOf([link(0, 1), link(1, 2), link(2, 1)], "apply")).toThrow(
    "cycle: ConfigMap c1 -> ConfigMap c2 -> ConfigMap c1.",
  );
});
