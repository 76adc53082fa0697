import path from "node:path";
import fc from "fast-check";
import { dump } from "js-yaml";
import { expect, test } from "vitest";
import { validate } from "../../src/client";
import { toJson } from "../../src/common/json";
import { loadSet } from "../../src/sources/load";
import { readByKubectl } from "../support/kubectl-oracle";
import { deployment, secret, widget, widgetDefinition } from "../support/objects";
import { folder } from "../support/programs";
import { seeded } from "../support/seeded";

const HEAD = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a, namespace: default}\n";

async function expectAgreement(text: string) {
  const file = path.join(folder({ "in.yaml": text }), "in.yaml");
  const theirs = await readByKubectl(file);
  fc.pre(theirs !== undefined);
  const { manifests, errors } = loadSet({ files: [file] }, { namespace: "default" });
  expect(errors).toEqual([]);
  // kubectl prints a large float with all its digits, which then reads as an integer.
  const comparable = (value: unknown) =>
    toJson(value).replace(/(?<=[:,[]-?)\d{16,}(?=[,\]}])/g, (digits) => String(Number(digits)));
  expect(comparable(manifests.map(({ object }) => object))).toEqual(comparable(theirs));
}

test("plain scalars that look like numbers, dates or booleans are read as kubectl reads them", async () => {
  const piece = fc.constantFrom(
    ..."0 0 1 7 8 9 00 123456789 _ . + - e E x X o O b f : y n es No ON ull ~ T".split(" "),
  );
  const scalar = fc
    .array(piece, { minLength: 1, maxLength: 6 })
    .map((pieces) => pieces.join(""))
    .filter((text) => !/^-$|:$|^---|^\.\.\./.test(text));
  await fc.assert(
    fc.asyncProperty(fc.array(scalar, { minLength: 200, maxLength: 200 }), (scalars) =>
      expectAgreement(`${HEAD}spec:\n${scalars.map((text) => `- ${text}\n`).join("")}`),
    ),
    seeded(25),
  );
});

test("any data, in any layout, is read as kubectl reads it", async () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab1 :#-'\"\\\n\t{}[],&*!|>%@é😀"), maxLength: 30 }).filter(
    // js-yaml writes this unquoted inside braces, where YAML 1.1 and 1.2 disagree on what it means.
    (each) => !/:[,[\]{}]/.test(each),
  );
  const { tree } = fc.letrec((tie) => ({
    tree: fc.oneof(
      { depthSize: "small" },
      text,
      fc.integer(),
      fc.boolean(),
      fc.constant(null),
      fc.array(tie("tree"), { maxLength: 4 }),
      fc.dictionary(
        text.map((key) => `k${key}`),
        tie("tree"),
        { maxKeys: 4, noNullPrototype: true },
      ),
    ),
  }));
  const layout = fc.record({
    indent: fc.integer({ min: 2, max: 6 }),
    flowLevel: fc.integer({ min: -1, max: 4 }),
    lineWidth: fc.constantFrom(-1, 20),
    noArrayIndent: fc.boolean(),
    quotingType: fc.constantFrom<"'" | '"'>("'", '"'),
  });
  await fc.assert(
    fc.asyncProperty(
      fc.array(tree, { minLength: 10, maxLength: 20 }),
      layout,
      fc.constantFrom("\n", "\r\n"),
      (trees, options, newline) =>
        expectAgreement(
          (HEAD + dump({ spec: [trees, trees[0]] }, { ...options, flowLevel: options.flowLevel || 1 })).replaceAll(
            "\n",
            newline,
          ),
        ),
    ),
    seeded(60),
  );
});

test("no damage to a file ends in anything but a report", () => {
  const original = [
    deployment("web"),
    secret("s", { a: "b" }),
    widgetDefinition("g", { spec: { properties: { size: { type: "integer", enum: [1] } } } }),
    widget("g", "w"),
  ]
    .map((each) => dump(each))
    .join("---\n");
  const insertion = fc.constantFrom(
    ...'\n|\n  |- |: |[|]|{|}|&a |*a |<<: |!!int |null|7|true|"|---\n|\0|? |%|__proto__: '.split("|"),
  );
  const damage = fc.array(fc.tuple(fc.nat(original.length), fc.nat(12), insertion), { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(damage, (edits) => {
      const yaml = edits.reduce(
        (text, [at, length, added]) => text.slice(0, at) + added + text.slice(at + length),
        original,
      );
      expect(
        validate({ yaml }).errors.filter(({ message }) =>
          /Cannot read prop|is not a function|not iterable/.test(message),
        ),
      ).toEqual([]);
    }),
    seeded(3000),
  );
});
