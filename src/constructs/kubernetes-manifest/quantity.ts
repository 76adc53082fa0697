const DECIMAL = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANO = 10n ** 9n;

/**
 * A quantity as the API server writes it back: `2000m` as `2`, `0.5` as `500m`, `1024Mi` as `1Gi`. `kubernetes_manifest`
 * fails with an "inconsistent result" on any other spelling.
 */
export function canonicalQuantity(text: string): string {
  const [, sign = "", whole = "", fraction = "", suffix = ""] =
    /^([+-]?)(\d*)\.?(\d*)(\w*|[eE][+-]\d+)$/.exec(text.trim()) ?? [];
  const isExponent = /^[eE][+-]?\d{1,2}$/.test(suffix);
  const isBinary = suffix !== "" && BINARY.includes(suffix);
  if (whole + fraction === "" || !(isExponent || isBinary || DECIMAL.includes(suffix))) return text;

  const exponent =
    (isExponent ? Number(suffix.slice(1)) : isBinary ? 0 : 3 * DECIMAL.indexOf(suffix) - 9) - fraction.length + 9;
  const digits = BigInt(whole + fraction) * (isBinary ? 1024n ** BigInt(BINARY.indexOf(suffix)) : 1n);
  const scale = 10n ** BigInt(Math.abs(exponent));
  const nanos = exponent >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  if (nanos === 0n) return "0";
  const minus = sign === "-" ? "-" : "";

  if (isBinary && nanos % NANO === 0n && nanos >= 1024n * NANO) {
    const [amount, steps] = reduce(nanos / NANO, 1024n, BINARY.length);
    return `${minus}${amount}${BINARY[steps]}`;
  }
  const [amount, steps] = reduce(nanos, 1000n, DECIMAL.length);
  const power = 3 * steps - 9;
  return `${minus}${amount}${isExponent ? (power === 0 ? "" : `e${power}`) : DECIMAL[steps]}`;
}

function reduce(amount: bigint, base: bigint, units: number): [amount: bigint, steps: number] {
  let [rest, steps] = [amount, 0];
  for (; rest % base === 0n && steps < units - 1; steps++) rest /= base;
  return [rest, steps];
}
