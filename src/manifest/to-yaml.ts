import { DEFAULT_SCHEMA, dump, Type } from "js-yaml";
import type { KubeObject } from "./object";

const BIG_INTEGER = new Type("tag:cdktf-manifests:bigint", {
  kind: "scalar",
  resolve: () => false,
  predicate: (value: unknown) => typeof value === "bigint",
  represent: String,
});
const SCHEMA = DEFAULT_SCHEMA.extend({ implicit: [BIG_INTEGER] });

/** With sorted keys and no folding, so that equal objects give equal text and a change touches few lines. */
export function toYaml(object: KubeObject): string {
  return dump(object, { schema: SCHEMA, sortKeys: true, lineWidth: -1, noRefs: true, skipInvalid: true });
}
