import type { LiveObject } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { type FieldPath, valueAt, withValueAt } from "../../common/json";
import { findPaths } from "../../manifest/jsonpath";
import { LAST_APPLIED } from "../../manifest/normalize";
import { isSecret, type KubeObject } from "../../manifest/object";
import { POD_ANNOTATIONS } from "../../manifest/rolling";
import { assignedIn } from "./allocations";
import type { Holders } from "./fields";
import { ownersOf } from "./managed-fields";
import { editorsOf, isDeployer, isOurs } from "./managers";

/** A live object, and what it should become. */
export interface Subject {
  readonly type: ResourceType;
  readonly live: LiveObject;
  /** The declaration as it is sent, with its marks. */
  readonly body: KubeObject;
  /** The places in the live object that are another writer's, as `yieldFields` found them. */
  readonly yielded: readonly FieldPath[];
  /** Whether the object comes from another tool in this update. */
  readonly isTakeover: boolean;
  /** The keys that a Secret was last declared with. */
  readonly formerKeys?: readonly string[];
}

/** A Secret whose values are not known yet, with the live ones in their place. */
export function withLiveValues(body: KubeObject, live: LiveObject): KubeObject {
  if (!isSecret(body)) return body;
  return findPaths(body, ".data.*").reduce((secret, path) => withValueAt(secret, path, valueAt(live, path)), body);
}

/** The annotations in which Kubernetes and kubectl keep their own books. */
const BOOKKEEPING =
  /^((deployment|pv|volume(\.beta)?)\.kubernetes\.io\/(?!storage-class|mount-options)|kubernetes\.io\/(change-cause|service-account\.uid)$|deprecated\.daemonset\.|kubectl\.kubernetes\.io\/(restartedAt|last-applied-configuration)$)/;

export function holdersOf(subject: Subject): Holders {
  const { live, body, yielded, isTakeover } = subject;
  const annotations = [["metadata", "annotations"], POD_ANNOTATIONS].flatMap((map) =>
    Object.keys(valueAt(live, map) ?? {})
      .filter((name) => BOOKKEEPING.test(name) && !(isTakeover && name === LAST_APPLIED))
      .map((name) => [...map, name]),
  );
  // Taking these off could delete the object or skip its clean-up, whoever put them there.
  const ties = [".metadata.finalizers[*]", ".metadata.ownerReferences[*]"].flatMap((path) => findPaths(live, path));
  const unlessOurs = [...annotations, ...ties].filter((path) => !ownersOf(live, path).some(isOurs));
  // Where no entry says how such a list is keyed, it is one value.
  const lists = ties.map((path) => path.slice(0, -1)).filter((list) => ownersOf(live, list).length === 0);
  const keys = undeclaredKeys(subject).map((key) => ["data", key]);
  return {
    isEditor: editorsOf(live, body, isTakeover),
    kept: [...yielded, ...assignedIn(live), ...unlessOurs, ...lists, ...keys],
  };
}

/** The keys of a Secret that no manifest ever had. Each may be the only copy of its value, so it stays. */
function undeclaredKeys({ live, body, isTakeover, formerKeys = [] }: Subject): string[] {
  if (!isSecret(live)) return [];
  const isNeverDeclared = (key: string): boolean => {
    const given = valueAt(body, ["data", key]);
    const isOnRecord = given === undefined ? formerKeys.includes(key) : given !== null;
    return (
      !isOnRecord && !ownersOf(live, ["data", key]).some((entry) => isOurs(entry) || (isTakeover && isDeployer(entry)))
    );
  };
  return Object.keys(live.data ?? {}).filter(isNeverDeclared);
}

/** Those that a person added, and that nothing says to leave alone. */
export function handAddedKeys(subject: Subject): string[] {
  const { live, body, yielded, isTakeover } = subject;
  const keys = undeclaredKeys(subject);
  if (keys.length === 0) return [];
  const isEditor = editorsOf(live, body, isTakeover);
  const isYielded = (key: string): boolean =>
    yielded.some(([map = "data", name = key]) => map === "data" && name === key);
  return keys.filter((key) => ownersOf(live, ["data", key]).some(isEditor) && !isYielded(key));
}
