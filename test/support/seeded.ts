/** Settings for a property test: short and repeatable, unless PROPERTY_SEED or PROPERTY_SCALE ask for another or a longer run. */
export function seeded(runs: number) {
  return { seed: Number(process.env.PROPERTY_SEED ?? 1), numRuns: runs * Number(process.env.PROPERTY_SCALE ?? 1) };
}
