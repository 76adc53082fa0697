import type { ResourceType } from "../../kube/discovery";
import { hasCode } from "../../kube/errors";
import type { ObjectRef } from "../../manifest/object";

export interface Target {
  readonly type: ResourceType;
  readonly ref: ObjectRef;
}

/** Objects that one list or watch covers. */
export interface Scope<T> {
  readonly type: ResourceType;
  /** Without one, the whole cluster. */
  readonly namespace: string | undefined;
  readonly targets: readonly T[];
}

/** Beyond this many, one request across namespaces is cheaper than one for each. */
export const MANY_NAMESPACES = 8;

export function groupBy<T, Key>(items: readonly T[], keyOf: (item: T) => Key): Map<Key, [T, ...T[]]> {
  const groups = new Map<Key, [T, ...T[]]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

/** Visits the targets in as few scopes as the identity's rights allow, all at once. */
export async function inScopes<T extends Target>(
  targets: readonly T[],
  visit: (scope: Scope<T>) => Promise<void>,
): Promise<void> {
  const kinds = groupBy(targets, ({ type }) => `${type.apiVersion} ${type.kind}`);
  await Promise.all(
    [...kinds.values()].map(async (ofKind) => {
      const { type } = ofKind[0];
      const namespaces = [...groupBy(ofKind, ({ ref }) => ref.namespace).values()];
      try {
        if (namespaces.length > MANY_NAMESPACES) return await visit({ type, namespace: undefined, targets: ofKind });
      } catch (error) {
        if (!hasCode(error, 403)) throw error;
      }
      await Promise.all(namespaces.map((group) => visit({ type, namespace: group[0].ref.namespace, targets: group })));
    }),
  );
}
