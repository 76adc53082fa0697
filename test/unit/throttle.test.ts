import { expect, test } from "vitest";
import { Throttle } from "../../src/kube/throttle";
import { sleep } from "../support/programs";

const busy = (throttle: Throttle) =>
  throttle
    .run(
      () => sleep(1).then(() => Promise.reject(new Error("429"))),
      () => true,
    )
    .catch(() => undefined);

test("the bound follows the shortest delay, up to a ceiling", async () => {
  const throttle = new Throttle(200);
  await throttle.run(
    () => sleep(100),
    () => false,
  );
  expect(throttle.limit).toBe(200);
  await throttle.run(
    async () => undefined,
    () => false,
  );
  expect(throttle.limit).toBeLessThan(200);
});

test("a burst of refusals halves the bound once, and answers let it grow again", async () => {
  const throttle = new Throttle(200);
  await Promise.all(Array.from({ length: 10 }, () => busy(throttle)));
  expect(throttle.limit).toBeLessThanOrEqual(50);
  expect(throttle.limit).toBeGreaterThan(25);
  for (let round = 0; round < 10; round++) await busy(throttle);
  expect(throttle.limit).toBe(2);
  for (let count = 0; count < 100; count++)
    await throttle.run(
      async () => undefined,
      () => false,
    );
  expect(throttle.limit).toBeGreaterThan(10);
});
