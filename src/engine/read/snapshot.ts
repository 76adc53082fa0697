import type { KubeClient, LiveObject } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { hasCode, ignoring } from "../../kube/errors";
import { AUTOSCALERS } from "../../kube/types";
import { keyOf, type ObjectRef, refOf } from "../../manifest/object";
import { listInventories, readInventory, type StoredInventory, UnreadableInventory } from "../ownership/inventory";
import { memberSelector } from "../ownership/mark";
import { inScopes, type Scope, type Target } from "./scopes";
import { labelOf, type SetId } from "../set";
import { Updater } from "../update/updater";

/** From this many, asking which names exist is cheaper than asking for each. */
const MANY_UNKNOWN = 8;
const NAMES_PAGE = 1000;

function versionedKey(ref: ObjectRef): string {
  return `${ref.apiVersion} ${keyOf(ref)}`;
}

/** What a set looked like in the cluster a moment ago. Nothing is asked twice, so a refresh also serves the plan. */
export class Snapshot {
  /** Digests of the writes whose dry runs passed, which need not be repeated. None covers a Secret's values. */
  readonly passed = new Set<string>();
  readonly updater = new Updater(this.passed);
  private readonly objects = new Map<string, LiveObject | undefined>();
  private readonly answers = new Map<string, Promise<unknown>>();

  /** The inventory as it was last read, if it was and there is one. */
  seenInventory: StoredInventory | undefined;

  constructor(private readonly set: SetId) {}

  async inventory(client: KubeClient): Promise<StoredInventory | undefined> {
    return (this.seenInventory = await this.once("inventory", () => readInventory(client, this.set)));
  }

  /** Another set's inventory: `unreadable` if it is hidden, damaged or newer, which must not stop this set. */
  inventoryOf(client: KubeClient, other: SetId): Promise<StoredInventory | "unreadable" | undefined> {
    return this.once(`inventory ${labelOf(other)}`, () =>
      readInventory(client.with({ authUntil: 0 }), other).catch((error: unknown) => {
        if (error instanceof UnreadableInventory || hasCode(error, 403)) return "unreadable" as const;
        throw error;
      }),
    );
  }

  /** All the inventories in a namespace that the identity can see. */
  inventoriesIn(client: KubeClient, namespace: string): Promise<StoredInventory[]> {
    return this.once(
      `inventories ${namespace}`,
      async () => (await listInventories(client.with({ authUntil: 0 }), namespace).catch(ignoring(403))) ?? [],
    );
  }

  /** The autoscalers of a namespace, or undefined if the identity may not see them. */
  autoscalersIn(client: KubeClient, namespace: string): Promise<LiveObject[] | undefined> {
    return this.once(`autoscalers ${namespace}`, () =>
      client
        .with({ authUntil: 0 })
        .list(AUTOSCALERS, { namespace })
        .then(({ items }) => items, ignoring(403)),
    );
  }

  /** The metadata of all objects of a kind, whoever's they are. */
  metadataOf(client: KubeClient, type: ResourceType, namespace?: string): Promise<LiveObject[]> {
    return this.once(
      `${type.plural} ${namespace}`,
      async () => (await client.with({ authUntil: 0 }).list(type, { namespace, metadataOnly: true })).items,
    );
  }

  /** Remembers the answer to a question, but not its failure. */
  once<T>(question: string, ask: () => Promise<T>): Promise<T> {
    let answer = this.answers.get(question) as Promise<T> | undefined;
    if (!answer) {
      this.answers.set(question, (answer = ask()));
      answer.catch(() => this.answers.delete(question));
    }
    return answer;
  }

  /** An object that was loaded, or undefined if it does not exist. */
  get({ type, ref }: Target): LiveObject | undefined {
    return this.objects.get(versionedKey({ ...ref, apiVersion: type.apiVersion }));
  }

  /** @param expected The objects that most likely exist as members. By default, all do. */
  async load(client: KubeClient, targets: readonly Target[], expected?: readonly ObjectRef[]): Promise<void> {
    const keys = expected && new Set(expected.map(keyOf));
    const isExpected = ({ ref }: Target): boolean => keys?.has(keyOf(ref)) ?? true;
    const versioned = targets.map(({ type, ref }) => ({ type, ref: { ...ref, apiVersion: type.apiVersion } }));
    await inScopes(this.unknownAmong(versioned), (scope) => this.loadScope(client, scope, isExpected));
  }

  private unknownAmong(targets: readonly Target[]): Target[] {
    return targets.filter(({ ref }) => !this.objects.has(versionedKey(ref)));
  }

  /** Lists members by their label, and looks the rest up by name. What is expected takes one round trip either way. */
  private async loadScope(
    client: KubeClient,
    { type, namespace, targets }: Scope<Target>,
    isExpected: (target: Target) => boolean,
  ): Promise<void> {
    const lister = client.with({ authUntil: 0 });
    // Within a namespace, an identity that may not list can still get. Across them, there is each namespace to try.
    const tolerated = type.namespaced && namespace === undefined ? ignoring(404) : ignoring(401, 403, 404);
    const listMembers = async (): Promise<void> => {
      const members = await lister.list(type, { namespace, labelSelector: memberSelector(this.set) }).catch(tolerated);
      for (const live of members?.items ?? []) this.objects.set(versionedKey(refOf(live)), live);
    };
    const getEach = async (some: readonly Target[]): Promise<void> => {
      await Promise.all(some.map(async ({ ref }) => this.objects.set(versionedKey(ref), await client.get(type, ref))));
    };
    const ruleOutAbsent = async (some: readonly Target[]): Promise<void> => {
      const names = await lister.list(type, { namespace, metadataOnly: true, limit: NAMES_PAGE }).catch(tolerated);
      const existing = new Set(names?.items.map((live) => keyOf(refOf(live))));
      const absent = names?.isComplete ? some.filter(({ ref }) => !existing.has(keyOf(ref))) : [];
      for (const { ref } of this.unknownAmong(absent)) this.objects.set(versionedKey(ref), undefined);
    };

    const unexpected = targets.filter((target) => !isExpected(target));
    if (unexpected.length >= MANY_UNKNOWN) await Promise.all([listMembers(), ruleOutAbsent(targets)]);
    else if (targets.length - unexpected.length > 1) {
      await Promise.all([listMembers(), getEach(unexpected)]);
      if (this.unknownAmong(targets).length >= MANY_UNKNOWN) await ruleOutAbsent(targets);
    }
    await getEach(this.unknownAmong(targets));
  }
}
