import type { Neighbours } from "../engine/set";
import { groupKindOf, keyOf, type ObjectRef } from "../manifest/object";
import { hasPlaceholder } from "../common/placeholders";
import type { Selection } from "../manifest/selector";
import { setAddress } from "./names";

/**
 * Which set declares which object, by set name. It is provider configuration, since that is all that Terraform shows
 * a resource that it is deleting. It holds placeholders and no references, which would make cycles.
 */
export type Claims = Record<string, Claim>;

export interface Claim {
  /** The name of the set's Terraform resource. */
  readonly address: string;
  readonly hasDependencies?: boolean;
  /** The address of its cluster's clean-up resource. */
  readonly cleanup?: string;
  /** The addresses of the sets that it depends on, and that Terraform never destroys without it. */
  readonly after?: readonly string[];
  /** For destroying it when its first apply has failed, and there is no state to say so. */
  readonly forceDestroy?: Selection;
  /** Names, by `Kind.group namespace`. */
  readonly objects: Record<string, string[]>;
}

export function claimedObjects(refs: readonly ObjectRef[]): Claim["objects"] {
  const objects: Claim["objects"] = {};
  for (const ref of refs) (objects[[groupKindOf(ref), ref.namespace].filter(Boolean).join(" ")] ??= []).push(ref.name);
  for (const names of Object.values(objects)) names.sort();
  return objects;
}

export function claimOf(claims: Claims, setName: string): Claim | undefined {
  return Object.hasOwn(claims, setName) ? claims[setName] : undefined;
}

/** The sets that go whenever the resource at this address is destroyed. */
export function dependentsOf(claims: Claims, address: string): Set<string> {
  const dependents = new Set<string>();
  const addresses = new Set([address]);
  // Iterating a Set also visits what is added to it on the way.
  for (const each of addresses) {
    for (const [name, claim] of Object.entries(claims)) {
      if (claim.cleanup !== each && !claim.after?.includes(each)) continue;
      dependents.add(name);
      addresses.add(setAddress(claim.address));
    }
  }
  return dependents;
}

interface Entry {
  readonly setName: string;
  readonly groupKind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  readonly key: string;
}

function couldBe(template: string | undefined, value: string | undefined): boolean {
  // Synth gives a namespace to every kind that it does not know, also to one that turns out to have none.
  if (value === undefined) return true;
  const pattern = (template ?? "")
    .split(/⟦[^⟦⟧]+⟧/)
    .map((literal) => literal.replace(/[^\w-]/g, "\\$&"))
    .join(".*");
  return hasPlaceholder(template) ? new RegExp(`^${pattern}$`).test(value) : template === value;
}

/** Answers questions about claims. The index is only built if an object does change hands. */
export class ClaimIndex {
  private index: { byKey: Map<string, Entry[]>; unresolved: Entry[] } | undefined;

  constructor(private readonly claims: Claims) {}

  /** @param canInherit Rules out sets that declare an object and will never take it, since they are being destroyed. */
  neighboursOf(ownName: string, canInherit: (setName: string, ref: ObjectRef) => boolean = () => true): Neighbours {
    return {
      declares: (setName, ref, declaredAs) => this.certain(ref, declaredAs).some((entry) => entry.setName === setName),
      heirsOf: (ref, declaredAs) => {
        const possible = this.built().unresolved.filter(
          ({ groupKind, namespace, name }) =>
            groupKind === groupKindOf(ref) && couldBe(name, ref.name) && couldBe(namespace, ref.namespace),
        );
        const heirs = [
          ...this.certain(ref, declaredAs).map(({ setName }) => ({ setName })),
          ...possible.map(({ setName, key }) => ({ setName, unresolvedKey: key })),
        ];
        return heirs.filter(({ setName }) => setName !== ownName && canInherit(setName, ref));
      },
    };
  }

  private certain(ref: ObjectRef, declaredAs = ""): Entry[] {
    const { byKey } = this.built();
    return [...(byKey.get(keyOf(ref)) ?? []), ...(byKey.get(declaredAs) ?? [])];
  }

  private built(): NonNullable<ClaimIndex["index"]> {
    if (this.index) return this.index;
    const entries = Object.entries(this.claims).flatMap(([setName, { objects }]) =>
      Object.entries(objects).flatMap(([group, names]) => {
        const [groupKind = "", namespace] = group.split(" ");
        return names.map((name) => ({
          setName,
          groupKind,
          namespace,
          name,
          key: `${groupKind} ${namespace ? `${namespace}/` : ""}${name}`,
        }));
      }),
    );
    const byKey = new Map<string, Entry[]>();
    for (const entry of entries) {
      for (const key of new Set([entry.key, `${entry.groupKind} ${entry.name}`]))
        byKey.set(key, [...(byKey.get(key) ?? []), entry]);
    }
    return (this.index = { byKey, unresolved: entries.filter(({ key }) => hasPlaceholder(key)) });
  }
}
