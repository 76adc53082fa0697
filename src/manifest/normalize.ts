import { isObject, type JsonObject, withValueAt } from "../common/json";
import { isSecret, type KubeObject } from "./object";

const SERVER_OWNED_METADATA = [
  "creationTimestamp",
  "deletionGracePeriodSeconds",
  "deletionTimestamp",
  "generation",
  "managedFields",
  "resourceVersion",
  "selfLink",
  "uid",
];

/** kubectl's copy of the whole object, which for a Secret holds its values. */
export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

/** Drops what `kubectl get -o yaml` adds to an object. */
export function withoutServerFields({ status, ...object }: KubeObject): KubeObject {
  const metadata = { ...object.metadata };
  for (const field of SERVER_OWNED_METADATA) delete metadata[field];
  return withValueAt({ ...object, metadata }, ["metadata", "annotations", LAST_APPLIED], undefined);
}

export function inNamespace(object: KubeObject, namespace: string | undefined): KubeObject {
  const isInPlace = object.metadata.namespace === namespace;
  return isInPlace ? object : withValueAt(object, ["metadata", "namespace"], namespace);
}

/** The server keeps no owner for `stringData`, so a key removed from it would stay in the Secret for ever. */
export function foldStringData(object: KubeObject): KubeObject {
  const { stringData, ...rest } = object;
  if (!isSecret(object) || !isObject(stringData)) return object;
  const encoded = Object.entries(stringData).map(([key, text]) => [
    key,
    text === null ? null : Buffer.from(String(text)).toString("base64"),
  ]);
  return {
    ...rest,
    data: { ...(isObject(object.data) && object.data), ...(Object.fromEntries(encoded) as JsonObject) },
  };
}

export const MASK = "(sensitive)";

/** A Secret with its keys, all under `data`, but none of its values. Other objects stay as they are. */
export function masked(object: KubeObject): KubeObject {
  if (!isSecret(object)) return object;
  const { data, stringData, ...rest } = object;
  const keys = [data, stringData].flatMap((map) => (isObject(map) ? Object.keys(map) : []));
  return keys.length > 0 ? { ...rest, data: Object.fromEntries(keys.map((key) => [key, MASK])) } : rest;
}
