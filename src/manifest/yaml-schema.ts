import { FAILSAFE_SCHEMA, Type } from "js-yaml";

// kubectl reads YAML with Go's yaml.v2, whose plain scalars follow neither YAML 1.1 nor 1.2 exactly.

const WORDS = new Map<string, boolean | null | number>([
  ..."y Y yes Yes YES true True TRUE on On ON".split(" ").map((word) => [word, true] as const),
  ..."n N no No NO false False FALSE off Off OFF".split(" ").map((word) => [word, false] as const),
  ...["", "~", "null", "Null", "NULL"].map((word) => [word, null] as const),
  ...".nan .NaN .NAN .inf .Inf .INF +.inf +.Inf +.INF -.inf -.Inf -.INF".split(" ").map((word) => [word, NaN] as const),
]);
const INTEGER = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
const LEADING_DOT_FLOAT = /^\.\d+(_\d+)*(e[-+]?\d+(_\d+)*)?$/i;

function numberIn(text: string): number | bigint | undefined {
  if (text.startsWith(".") && !LEADING_DOT_FLOAT.test(text)) return undefined;
  const plain = text.replaceAll("_", "");
  const [, sign, digits] = INTEGER.exec(plain) ?? [];
  if (digits !== undefined) {
    const integer = BigInt(digits.replace(/^0(?=\d)/, "0o")) * (sign === "-" ? -1n : 1n);
    const needsBigint = !Number.isSafeInteger(Number(integer)) && BigInt.asIntN(64, integer) === integer;
    if (needsBigint) return integer;
    if (integer >= -(2n ** 63n) && integer < 2n ** 64n) return Number(integer);
  }
  return FLOAT.test(plain) && Number.isFinite(Number(plain)) ? Number(plain) + 0 : undefined;
}

/** Starts the key that an unquoted `<<` becomes. YAML text cannot hold a NUL, and a map may merge several times. */
export const MERGE_KEY = "\0<<";
let merges = 0;

function plainScalar(text: string): unknown {
  if (text.length <= 5 && WORDS.has(text)) return WORDS.get(text);
  if (text === "<<") return `${MERGE_KEY}${merges++}`;
  return /^[-+.\d]/.test(text) ? (numberIn(text) ?? text) : text;
}

function standardTag(name: string, construct: (text: string) => unknown): Type {
  return new Type(`tag:yaml.org,2002:${name}`, {
    kind: "scalar",
    construct: (text: string | null) => construct(text ?? ""),
  });
}

export const KUBECTL_SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [new Type("tag:cdktf-manifests:plain", { kind: "scalar", construct: plainScalar })],
  explicit: [
    ...["null", "bool", "int", "float", "merge"].map((name) => standardTag(name, plainScalar)),
    standardTag("binary", (text) => Buffer.from(text, "base64").toString()),
    // kubectl ignores every other tag.
    ...(["scalar", "sequence", "mapping"] as const).map((kind) => new Type("", { kind, multi: true })),
  ],
});
