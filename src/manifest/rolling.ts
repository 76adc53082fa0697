import { stringAt } from "../common/json";
import { groupKindOf, type KubeObject } from "./object";

const ROLLING_KINDS = new Set(["Deployment.apps", "DaemonSet.apps", "StatefulSet.apps"]);
const ON_REQUEST = "auto";

export const POD_ANNOTATIONS = ["spec", "template", "metadata", "annotations"];
/** Where a workload's Pod template is stamped with the configuration that it uses. */
export const STAMP = [...POD_ANNOTATIONS, "cdktf-manifests/config"];

/** Whether a change to its Pod template replaces its Pods. */
export function rolls(object: KubeObject): boolean {
  return ROLLING_KINDS.has(groupKindOf(object));
}

/** Whether this one workload asks to be stamped, as `restartOnChange` does for all. */
export function requestsStamp(object: KubeObject): boolean {
  return rolls(object) && stringAt(object, STAMP) === ON_REQUEST;
}
