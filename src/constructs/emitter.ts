import type { Findings } from "../common/problem";
import type { StackFile } from "../stack/files";
import type { Attributes } from "./attributes";

/** Turns a checked set into Terraform configuration, for one engine. */
export interface Emitter {
  /** What this engine cannot do. */
  check(): Findings;
  /** Those of the set's own resource, which stands for the whole set in `depends_on`. */
  attributes(): Attributes;
  /** What that resource waits for, beyond the set's dependencies. */
  dependsOn(): string[];
  /** @param dependsOn The set's dependencies, resolved. */
  extraBlocks(dependsOn: readonly string[]): { resource?: Record<string, object>; removed?: object[] };
  files(): StackFile[];
}
