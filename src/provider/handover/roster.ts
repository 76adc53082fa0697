import { hasPlaceholder } from "../../common/placeholders";
import { type Declarer, type Neighbours, repeatedNameOf, type SetId } from "../../engine";
import { groupKindOf, keyOf, type ObjectRef } from "../../manifest/object";
import { setAddress } from "../../stack/names";
import type { RosterEntries, RosterEntry } from "../../stack/roster";

/** One object of one configured set. */
interface Listing {
  readonly set: Declarer;
  readonly groupKind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  readonly key: string;
}

export interface ConfiguredEntry extends RosterEntry {
  /** For an instance, the name of the set that it is an instance of. */
  readonly name: string;
}

function couldBe(template: string | undefined, value: string | undefined): boolean {
  // Synth gives a namespace to every kind that it does not know, also to one that turns out to have none.
  if (value === undefined) return true;
  if (!hasPlaceholder(template)) return template === value;
  const literals = (template ?? "").split(/⟦[^⟦⟧]+⟧/).map((literal) => literal.replace(/[^\w-]/g, "\\$&"));
  return new RegExp(`^${literals.join(".*")}$`).test(value);
}

/** Answers questions about the sets that are configured now. Their objects are only indexed if one changes hands. */
export class Roster {
  private readonly autoscaled: ReadonlySet<string>;
  /** By a resource's address, the sets that come right after it. */
  private readonly followers = new Map<string | undefined, [name: string, RosterEntry][]>();
  private index: { byKey: Map<string, Listing[]>; unresolved: Listing[] } | undefined;

  /** @param namespace Where this provider keeps its bookkeeping. */
  constructor(
    private readonly entries: RosterEntries = {},
    private readonly namespace = "",
  ) {
    this.autoscaled = new Set(Object.values(entries).flatMap(({ autoscales = [] }) => autoscales));
    for (const [name, entry] of Object.entries(entries))
      for (const address of [entry.cleanup, ...(entry.after ?? [])]) {
        if (!this.followers.has(address)) this.followers.set(address, []);
        this.followers.get(address)?.push([name, entry]);
      }
  }

  /** The configured set that a set in the cluster is, or is an instance of. */
  entryOf({ name, namespace }: SetId): ConfiguredEntry | undefined {
    const candidates = [[name, false] as const, [repeatedNameOf(name) ?? "", true] as const];
    for (const [candidate, isRepeated] of candidates) {
      const entry = Object.hasOwn(this.entries, candidate) ? this.entries[candidate] : undefined;
      if (entry && (entry.isRepeated ?? false) === isRepeated && couldBe(entry.namespace ?? this.namespace, namespace))
        return { ...entry, name: candidate };
    }
    return undefined;
  }

  cleanupOf(configuredName: string): string | undefined {
    return this.entries[configuredName]?.cleanup;
  }

  /** The names of the sets that go whenever the resource at this address is destroyed. */
  dependentsOf(address: string): Set<string> {
    const dependents = new Set<string>();
    const addresses = new Set([address]);
    // Iterating a Set also visits what is added to it on the way.
    for (const each of addresses) {
      for (const [name, entry] of this.followers.get(each) ?? []) {
        dependents.add(name);
        addresses.add(setAddress(entry.address));
      }
    }
    return dependents;
  }

  /** The sets behind a clean-up resource that keep their bookkeeping where this provider does. */
  setsAfter(cleanup: string): { set: Declarer; objects: Listing[] }[] {
    return (this.followers.get(cleanup) ?? [])
      .filter(([, entry]) => !entry.namespace)
      .map(([name, entry]) => this.unpack(name, entry));
  }

  /** @param canTake Rules out sets that declare an object and will never take it, since they are being destroyed. */
  neighboursOf(own: SetId, canTake: (set: Declarer, ref: ObjectRef) => boolean = () => true): Neighbours {
    const isOwn = (set: Declarer): boolean =>
      !set.isRepeated && set.name === own.name && set.namespace === own.namespace;
    return {
      declares: (holder, ref, declaredAs) => {
        const name = this.entryOf(holder)?.name;
        const declarers = this.declarersOf(ref, declaredAs).filter((set) => set.name === name);
        return declarers.some(({ unresolvedKey, isRepeated }) => unresolvedKey === undefined || isRepeated);
      },
      declarersOf: (ref, declaredAs) =>
        this.declarersOf(ref, declaredAs).filter((set) => !isOwn(set) && canTake(set, ref)),
      autoscales: (ref, declaredAs = "") => this.autoscaled.has(keyOf(ref)) || this.autoscaled.has(declaredAs),
    };
  }

  private declarersOf(ref: ObjectRef, declaredAs = ""): Declarer[] {
    const { byKey, unresolved } = (this.index ??= this.buildIndex());
    // In a repeated set, the same placeholders stand for another name in each instance.
    const sameSpelling = (byKey.get(declaredAs) ?? []).filter(
      ({ set, key }) => !set.isRepeated || !hasPlaceholder(key),
    );
    const possible = unresolved.filter(
      ({ groupKind, namespace, name }) =>
        groupKind === groupKindOf(ref) && couldBe(name, ref.name) && couldBe(namespace, ref.namespace),
    );
    return [
      ...[...(byKey.get(keyOf(ref)) ?? []), ...sameSpelling].map(({ set }) => set),
      ...possible.map(({ set, key }) => ({ ...set, unresolvedKey: key })),
    ];
  }

  private unpack(setName: string, entry: RosterEntry): { set: Declarer; objects: Listing[] } {
    const home = entry.namespace === undefined || hasPlaceholder(entry.namespace) ? this.namespace : entry.namespace;
    const set = { name: setName, namespace: home, isRepeated: entry.isRepeated };
    const objects = Object.entries(entry.objects).flatMap(([group, names]) => {
      const [groupKind = "", namespace] = group.split(" ");
      const prefix = `${groupKind} ${namespace ? `${namespace}/` : ""}`;
      return names.map((name) => ({ set, groupKind, namespace, name, key: prefix + name }));
    });
    return { set, objects };
  }

  private buildIndex(): NonNullable<Roster["index"]> {
    const listings = Object.entries(this.entries).flatMap(([name, entry]) => this.unpack(name, entry).objects);
    const byKey = new Map<string, Listing[]>();
    for (const listing of listings) {
      for (const key of new Set([listing.key, `${listing.groupKind} ${listing.name}`]))
        byKey.set(key, [...(byKey.get(key) ?? []), listing]);
    }
    return { byKey, unresolved: listings.filter(({ key }) => hasPlaceholder(key)) };
  }
}
