import type { KubeClient, LiveObject } from "../../kube/client";
import { hasCode } from "../../kube/errors";
import { isRelease } from "../../helm/chart";
import { CONFIG_MAPS } from "../../kube/types";
import { stringAt, toJson } from "../../common/json";
import { groupKindOf, type KubeObject, type ObjectRef } from "../../manifest/object";
import { ManifestsError } from "../../common/problem";
import { applySetId, inventoryName } from "./mark";
import type { Target } from "../read/scopes";
import { labelOf, type SetId } from "../set";

const VERSION = 1;
export const ID_LABEL = "applyset.kubernetes.io/id";
/** On an inventory with no instance, so that finding those does not read all the others. */
const UNCLAIMED_LABEL = "cdktf-manifests/unclaimed";
const TOOLING = "applyset.kubernetes.io/tooling";
const DATA_KEY = "inventory.json";
const UID_LENGTH = 8;
const CONFIG_MAP_LIMIT = 1024 * 1024;

/** A resourceVersion that no object has. With it, an apply creates the object but cannot change one that exists. */
export const ONLY_IF_ABSENT = "1";

/** What the cluster remembers of a set. docs/formats.md describes it, and every later release must read it. */
export interface Inventory {
  /** `applying` from before the first write of a run until its end. */
  readonly state: "applying" | "applied";
  /** Set when an apply completes, to the Terraform resource instance that it was for, or else to `client`. */
  readonly instance?: string;
  /** Only for a set that Terraform manages. */
  readonly stack?: string;
  readonly members: readonly ObjectRef[];
  readonly patches: readonly ObjectRef[];
  /** The members that were taken over from other Terraform resources since the last completed apply. */
  readonly migrated: readonly ObjectRef[];
  /** The digests of Jobs that have run and that their TTL may remove, by key. */
  readonly finished: Readonly<Record<string, string>>;
  /** The keys with placeholders that the last completed apply resolved. */
  readonly resolved: readonly string[];
  /** The starts of the UIDs of the members that the set may delete. They tell a member that has lost its mark. */
  readonly uids?: ReadonlySet<string>;
}

export function shortUid({ metadata }: LiveObject): string {
  return metadata.uid.slice(0, UID_LENGTH);
}

export interface StoredInventory extends Inventory, SetId {
  readonly uid: string;
  readonly resourceVersion: string;
}

/** Names by `apiVersion kind namespace`, which keeps 20,000 of them within a ConfigMap. */
type PackedRefs = Record<string, string[]>;
type Packed = Omit<Inventory, "members" | "patches" | "migrated" | "uids"> & {
  uids?: string;
  v: number;
  members: PackedRefs;
  patches: PackedRefs;
  migrated?: PackedRefs;
};

function pack(refs: readonly ObjectRef[]): PackedRefs {
  const packed: PackedRefs = {};
  for (const { apiVersion, kind, namespace, name } of refs) {
    (packed[[apiVersion, kind, namespace].filter(Boolean).join(" ")] ??= []).push(name);
  }
  return packed;
}

function unpack(packed: PackedRefs): ObjectRef[] {
  return Object.entries(packed).flatMap(([group, names]) => {
    const [apiVersion = "", kind = "", namespace] = group.split(" ");
    return names.map((name) => ({ apiVersion, kind, namespace, name }));
  });
}

/** An inventory that is damaged, or from a newer release. */
export class UnreadableInventory extends ManifestsError {}

export function parseInventory(set: SetId, configMap: LiveObject): StoredInventory {
  const subject = `The ConfigMap ${set.namespace}/${inventoryName(set)}`;
  let version: unknown;
  try {
    const {
      v,
      members,
      patches,
      migrated = {},
      finished,
      resolved,
      uids,
      ...rest
    } = JSON.parse(stringAt(configMap, ["data", DATA_KEY]) ?? "") as Packed;
    version = v;
    const { uid, resourceVersion } = configMap.metadata;
    const content = {
      ...rest,
      members: unpack(members),
      patches: unpack(patches),
      migrated: unpack(migrated),
      finished: { ...finished },
      resolved: [...resolved],
      uids: uids === undefined ? undefined : new Set(uids.match(new RegExp(`.{${UID_LENGTH}}`, "g"))),
    };
    if (v === VERSION) return { ...content, name: set.name, namespace: set.namespace, uid, resourceVersion };
  } catch {
    // Reported below, with the case of a version that this release does not know.
  }
  throw new UnreadableInventory(
    typeof version === "number" && version > VERSION
      ? `${subject} was written by a newer release of cdktf-manifests. Upgrade the package.`
      : `${subject} should be the inventory of the set ${labelOf(set)}, but is not one. Delete it if it is damaged, or give the set another name.`,
  );
}

export function inventoryTarget(set: SetId): Target {
  const { apiVersion, kind } = CONFIG_MAPS;
  return { type: CONFIG_MAPS, ref: { apiVersion, kind, namespace: set.namespace, name: inventoryName(set) } };
}

export async function readInventory(client: KubeClient, set: SetId): Promise<StoredInventory | undefined> {
  const configMap = await client.get(CONFIG_MAPS, inventoryTarget(set).ref);
  return configMap && parseInventory(set, configMap);
}

/** The sets whose bookkeeping is in a namespace, or anywhere. One that cannot be read is only its own set's trouble. */
export async function listInventories(
  client: KubeClient,
  namespace?: string,
  { unclaimed = false } = {},
): Promise<StoredInventory[]> {
  const { items } = await client.list(CONFIG_MAPS, {
    namespace,
    labelSelector: unclaimed ? UNCLAIMED_LABEL : ID_LABEL,
  });
  return items.flatMap((configMap) => {
    const set = {
      namespace: configMap.metadata.namespace ?? "",
      name: configMap.metadata.name.replace(/^[^.]*\./, ""),
    };
    try {
      return configMap.metadata.name === inventoryName(set) ? [parseInventory(set, configMap)] : [];
    } catch {
      return [];
    }
  });
}

/** Throws if the names do not fit. The UIDs are only a help, and are left out where there is no room for them. */
export function serialize(set: SetId, inventory: Inventory): string {
  const { state, instance, stack, members, patches, migrated, finished, resolved, uids } = inventory;
  const packed: Packed = {
    v: VERSION,
    state,
    instance,
    stack,
    members: pack(members),
    patches: pack(patches),
    migrated: migrated.length > 0 ? pack(migrated) : undefined,
    finished,
    resolved,
    uids: uids && [...uids].sort().join(""),
  };
  const text = toJson(packed);
  if (Buffer.byteLength(text) <= CONFIG_MAP_LIMIT) return text;
  if (uids) return serialize(set, { ...inventory, uids: uids.size > 0 ? new Set() : undefined });
  throw new ManifestsError(
    `The names in the set ${labelOf(set)}, with those that are leaving it, take more than the 1 MiB that its inventory holds. Split the set, or rename its objects in several applies.`,
  );
}

function inventoryObject(set: SetId, inventory: Inventory): KubeObject {
  const { instance, members } = inventory;
  const listOf = (names: (string | undefined)[]): string => [...new Set(names)].filter(Boolean).sort().join(",");
  const annotations = {
    [TOOLING]: `cdktf-manifests/v${VERSION}`,
    "applyset.kubernetes.io/contains-group-kinds": listOf(members.filter((ref) => !isRelease(ref)).map(groupKindOf)),
    "applyset.kubernetes.io/additional-namespaces": listOf(
      members.map(({ namespace }) => (namespace === set.namespace ? "" : namespace)),
    ),
  };
  const metadata = {
    name: inventoryName(set),
    namespace: set.namespace,
    labels: { [ID_LABEL]: applySetId(set), ...(!instance && { [UNCLAIMED_LABEL]: "true" }) },
    annotations,
  };
  return { apiVersion: "v1", kind: "ConfigMap", metadata, data: { [DATA_KEY]: serialize(set, inventory) } };
}

/** @param expected With it, the write fails with a 409 unless the inventory is still that one, or still absent. */
export async function writeInventory(
  client: KubeClient,
  set: SetId,
  inventory: Inventory,
  expected?: StoredInventory | typeof ONLY_IF_ABSENT,
): Promise<StoredInventory> {
  const object = inventoryObject(set, inventory);
  const { uid, resourceVersion } =
    typeof expected === "object" ? expected : { uid: undefined, resourceVersion: expected };
  const { metadata } = await client.apply(
    CONFIG_MAPS,
    { ...object, metadata: { ...object.metadata, uid, resourceVersion } },
    { metadataOnly: true },
  );
  const { name, namespace } = set;
  return { ...inventory, name, namespace, uid: metadata.uid, resourceVersion: metadata.resourceVersion };
}

export async function deleteInventory(client: KubeClient, inventory: StoredInventory): Promise<void> {
  const { uid, resourceVersion } = inventory;
  await client.delete(CONFIG_MAPS, inventoryTarget(inventory).ref, { preconditions: { uid, resourceVersion } });
}

/**
 * Changes an inventory without its set's lease, and starts again if another run gets in between.
 * @param edit Gives the new inventory, the same one to leave it, or undefined to delete it.
 */
export async function editInventory(
  client: KubeClient,
  set: SetId,
  edit: (inventory: StoredInventory) => Inventory | undefined,
): Promise<void> {
  const inventory = await readInventory(client, set);
  const edited = inventory && edit(inventory);
  if (!inventory || edited === inventory) return;
  try {
    await (edited ? writeInventory(client, set, edited, inventory) : deleteInventory(client, inventory));
  } catch (error) {
    if (!hasCode(error, 409) || Date.now() > client.patience.until) throw error;
    await editInventory(client, set, edit);
  }
}
