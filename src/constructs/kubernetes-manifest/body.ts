import { isObject, type Json } from "../../common/json";
import type { KubeObject } from "../../manifest/object";
import { hasPlaceholder } from "../../common/placeholders";
import { builtInSchemaOf, dereference, fieldSchema, type Schema } from "../../manifest/schema/built-in";
import type { TerraformReferences } from "../references";
import { joinTemplate } from "../templates";
import { canonicalQuantity } from "./quantity";

/** Fields that the server leaves out of its answer when they are false or 0, which `kubernetes_manifest` takes for a fault. */
const OMITTED_WHEN_ZERO = new Set([
  ...[
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "paused",
    "publishNotReadyAddresses",
    "readOnly",
    "stdin",
    "stdinOnce",
    "tty",
  ],
  ...["hostPort", "initialDelaySeconds", "minReadySeconds"],
]);

/** An object as a Terraform value: its text escaped, its references as expressions, and spelt as the server spells it. */
export function toTerraformValue(object: KubeObject, references: TerraformReferences): Json {
  const template = (text: string): string => joinTemplate(references.partsOf(text));

  function visit(value: Json, declared: Schema): Json {
    const schema = dereference(declared);
    if (schema.format === "quantity" && typeof value !== "object" && !hasPlaceholder(value))
      return canonicalQuantity(String(value));
    if (typeof value === "string") return template(value);
    if (typeof value === "bigint") return `\${${value}}`;
    if (Array.isArray(value)) return value.map((item) => visit(item, schema.items ?? {}));
    if (!isObject(value)) return value;
    const entries = Object.entries(value).flatMap(([key, item = null]) => {
      const isField = Object.hasOwn(schema.properties ?? {}, key);
      const isEmptyList = Array.isArray(item) && item.length === 0;
      const isOmitted = item === null || (isField && (isEmptyList || (!item && OMITTED_WHEN_ZERO.has(key))));
      return isOmitted ? [] : [[template(key), visit(item, fieldSchema(schema, key) ?? {})] as const];
    });
    return Object.fromEntries(entries);
  }

  return visit(object, builtInSchemaOf(object) ?? {});
}
