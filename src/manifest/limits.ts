const MIB = 1024 * 1024;

/** Input past these is refused. docs/manifests.md states them. */
export const LIMITS = {
  sourceBytes: 64 * MIB,
  nesting: 100,
  /** What aliases may add to a source, on top of ten times its length. */
  aliasGrowthBytes: 4 * MIB,
  objectBytes: 16 * MIB,
  objectsPerSet: 20_000,
} as const;

export function mebibytes(bytes: number): string {
  return `${Math.round(bytes / MIB)} MiB`;
}
