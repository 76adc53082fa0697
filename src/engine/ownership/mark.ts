import { createHash } from "node:crypto";
import type { LiveObject } from "../../kube/client";
import { isObject, toJson } from "../../common/json";
import { masked } from "../../manifest/normalize";
import { isSecret, keyOf, type KubeObject, type ObjectRef, refOf } from "../../manifest/object";
import { selects } from "../../manifest/selector";
import { sha256Of } from "../../common/sha256";
import { type Context, labelOf, type SetId } from "../set";

export const PART_OF = "applyset.kubernetes.io/part-of";
export const OWNER = "cdktf-manifests/owner";
export const MARK_VERSION = 1;

/** What the owner annotation holds. docs/formats.md describes it, and every later release must read it. */
export interface Mark {
  readonly v: number;
  /** `namespace/name`. */
  readonly set: string;
  /** The object's own key. Controllers copy labels and annotations to children, where this then does not fit. */
  readonly object: string;
  readonly digest: string;
  readonly stack?: string;
  readonly declaredAs?: string;
  readonly adopted?: true;
  readonly retain?: true;
  readonly protect?: true;
  readonly keep?: true;
  readonly salt?: string;
  /** A Secret's declared keys. They tell one that has left the manifest from one that was never in it. */
  readonly keys?: readonly string[];
}

export function inventoryName({ name }: SetId): string {
  return `cdktf-manifests.${name}`;
}

/** The id that the ApplySet specification derives from the inventory's identity. */
export function applySetId(set: SetId): string {
  const identity = `${inventoryName(set)}.${set.namespace}.ConfigMap.`;
  return `applyset-${createHash("sha256").update(identity).digest("base64url")}-v1`;
}

export function memberSelector(set: SetId): string {
  return `${PART_OF}=${applySetId(set)}`;
}

export function shortHash(text: string): string {
  return sha256Of(text).slice(0, 24);
}

const digests = new WeakMap<KubeObject, string>();

/** Stands for a declaration. A Secret's values are no part of it, so it allows no guessing. */
export function digestOf(object: KubeObject): string {
  let digest = digests.get(object);
  if (digest === undefined) digests.set(object, (digest = shortHash(toJson(masked(object)))));
  return digest;
}

/** The mark of a live object, unless it has none or only a copy of another object's. */
export function markOf(live: LiveObject): Mark | undefined {
  try {
    const mark: unknown = JSON.parse(live.metadata.annotations?.[OWNER] ?? "null");
    const isOwn = isObject(mark) && typeof mark.set === "string" && mark.object === keyOf(refOf(live));
    return isOwn ? (mark as unknown as Mark) : undefined;
  } catch {
    return undefined;
  }
}

/** Annotations have a size limit, and `managedFields` mostly tell the same. */
const MOST_KEYS = 200;

/** What a mark records of a Secret's keys. An earlier mark with none stays so, until the declaration changes. */
export function keysToMark(object: KubeObject, previous: Mark | undefined): string[] | undefined {
  if (!isSecret(object) || (previous && !previous.keys && previous.digest === digestOf(object))) return undefined;
  const keys = Object.keys(masked(object).data ?? {}).sort();
  return keys.length > 0 && keys.length <= MOST_KEYS ? keys : undefined;
}

/** The part of a mark that follows from an object's name alone. */
export function markFor(
  { set, policy, inventory }: Pick<Context, "set" | "policy"> & { readonly inventory?: { readonly stack?: string } },
  ref: ObjectRef,
  declaredAs: string | undefined,
): Omit<Mark, "digest"> {
  return {
    v: MARK_VERSION,
    set: labelOf(set),
    object: keyOf(ref),
    stack: policy.stateId ?? inventory?.stack,
    declaredAs: declaredAs === keyOf(ref) ? undefined : declaredAs,
    retain: selects(set.options.retain, ref) || undefined,
    protect: selects(set.options.protect, ref) || undefined,
  };
}

export function withMark(object: KubeObject, setId: string, mark: Mark): KubeObject {
  const { labels, annotations } = object.metadata;
  const marks = { labels: { ...labels, [PART_OF]: setId }, annotations: { ...annotations, [OWNER]: toJson(mark) } };
  return { ...object, metadata: { ...object.metadata, ...marks } };
}

export function hasSameMarks(wanted: KubeObject, live: LiveObject): boolean {
  return (
    wanted.metadata.labels?.[PART_OF] === live.metadata.labels?.[PART_OF] &&
    wanted.metadata.annotations?.[OWNER] === live.metadata.annotations?.[OWNER]
  );
}
