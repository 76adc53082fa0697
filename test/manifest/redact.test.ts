import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { Redactor } from "../../src/manifest/redact";
import { secret } from "../support/objects";

test("a value is hidden in each form that a server quotes it in, and a short one only as a word", () => {
  const redactor = new Redactor();
  redactor.hide(() => [
    ['a<"b', "X"],
    ["web", "⟦var.web⟧"],
    ["first line of it\nsecond line of it", "Y"],
    [{ pin: 4711 }, "Z"],
  ]);
  expect(redactor.text('a<"b a<\\"b a\\u003c\\"b YTwiYg== web webhook; second line of it; 4711')).toBe(
    "X X X X ⟦var.web⟧ webhook; Y; Z",
  );
});

test("thousands of large Secrets are hidden as well as one", () => {
  const values = Array.from({ length: 3000 }, (_, index) => randomBytes(index === 0 ? 300_000 : 2000).toString("hex"));
  const redactor = new Redactor();
  redactor.hideSecrets(values.map((value, index) => secret(`s${index}`, { value })));
  expect(redactor.text(`too weak: ${values[0]} and ${values[2999]}.`)).toBe("too weak: (sensitive) and (sensitive).");
});
