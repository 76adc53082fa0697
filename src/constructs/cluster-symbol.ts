import { isObject } from "../common/json";
import type { Cluster } from "./cluster";

/** `instanceof` would fail on a cluster from another copy of this library. */
export const CLUSTER = Symbol.for("cdktf-manifests/Cluster");

export function isCluster(value: unknown): value is Cluster {
  return isObject(value) && CLUSTER in value;
}
