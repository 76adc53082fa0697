import type { KubeClient, LiveObject } from "../../kube/client";
import type { ResourceType } from "../../kube/discovery";
import { hasCode, ignoring } from "../../kube/errors";
import { AUTOSCALERS } from "../../kube/types";
import type { ObjectRef } from "../../manifest/object";
import {
  inventoryTarget,
  listInventories,
  parseInventory,
  readInventory,
  type StoredInventory,
  UnreadableInventory,
} from "../ownership/inventory";
import { memberSelector } from "../ownership/mark";
import { LiveObjects } from "./live-objects";
import type { Target } from "./scopes";
import { labelOf, type SetId } from "../set";
import { Updater } from "../update/updater";

/** What a set looked like in the cluster a moment ago. Nothing is asked twice, so a refresh also serves the plan. */
export class Snapshot {
  /** Digests of the writes whose dry runs passed, which need not be repeated. None covers a Secret's values. */
  readonly passed = new Set<string>();
  readonly updater = new Updater(this.passed);
  private readonly answers = new Map<string, Promise<unknown>>();

  /** The inventory as it was last read, if it was and there is one. */
  seenInventory: StoredInventory | undefined;

  /** @param readAhead Ends when the objects hold what was read for this set beside others. */
  constructor(
    private readonly set: SetId,
    private readonly objects = new LiveObjects(),
    private readonly readAhead?: Promise<unknown>,
  ) {}

  async inventory(client: KubeClient): Promise<StoredInventory | undefined> {
    return (this.seenInventory = await this.once("inventory", async () => {
      const target = inventoryTarget(this.set);
      await this.load(client, [target], []);
      const configMap = this.get(target);
      return configMap && parseInventory(this.set, configMap);
    }));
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
  get(target: Target): LiveObject | undefined {
    return this.objects.get(target);
  }

  /** @param expected The objects that most likely exist as members. By default, all do. */
  async load(client: KubeClient, targets: readonly Target[], expected?: readonly ObjectRef[]): Promise<void> {
    await this.readAhead;
    await this.objects.load(client, targets, memberSelector(this.set), expected);
  }
}
