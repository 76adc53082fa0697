import { createHmac } from "node:crypto";
import { childOf, isObject, type Json, stringAt, toJson, valueAt, withValueAt } from "../../common/json";
import type { KubeObject } from "../../manifest/object";
import { STAMP } from "../../manifest/rolling";
import { shortHash } from "../ownership/mark";

/** The fields of a Pod that name a ConfigMap or a Secret. */
const USES = new Map([
  ["configMap", "ConfigMap"],
  ["configMapRef", "ConfigMap"],
  ["configMapKeyRef", "ConfigMap"],
  ["secret", "Secret"],
  ["secretRef", "Secret"],
  ["secretKeyRef", "Secret"],
]);

/** Stands for the data of a ConfigMap or a Secret. A Secret's salt stays on the Secret, so its users give nothing away. */
export function fingerprintOf({ data, binaryData }: KubeObject, salt = ""): string {
  return createHmac("sha256", salt)
    .update(toJson([data, binaryData]))
    .digest("hex");
}

function usedKeys(value: Json | undefined, namespace: string | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => usedKeys(item, namespace));
  if (!isObject(value)) return [];
  return Object.entries(value).flatMap(([field, child]) => {
    const kind = USES.get(field);
    return kind
      ? [`${kind} ${namespace}/${String(childOf(child, "secretName") ?? childOf(child, "name"))}`]
      : usedKeys(child, namespace);
  });
}

/** Stamps a workload's Pod template with the configuration that it uses, so that a change to that rolls it. */
export function withConfigStamp(workload: KubeObject, fingerprints: ReadonlyMap<string, string>): KubeObject {
  if (fingerprints.size === 0) return workload;
  const keys = usedKeys(valueAt(workload, ["spec", "template", "spec"]), workload.metadata.namespace);
  const used = [...new Set(keys)].sort().flatMap((key) => fingerprints.get(key) ?? []);
  return used.length > 0 ? withValueAt(workload, STAMP, shortHash(used.join())) : workload;
}

export function stampOf(workload: KubeObject): string | undefined {
  return stringAt(workload, STAMP);
}
