import type { KubeClient, LiveObject } from "../../kube/client";
import { ignoring } from "../../kube/errors";
import { keyOf, type ObjectRef, refOf } from "../../manifest/object";
import { inScopes, type Scope, type Target } from "./scopes";

/** From this many, asking which names exist is cheaper than asking for each. */
const MANY_UNKNOWN = 8;
const NAMES_PAGE = 1000;

function versionedKey(ref: ObjectRef): string {
  return `${ref.apiVersion} ${keyOf(ref)}`;
}

/** Objects as they were a moment ago, read in few requests and only once. */
export class LiveObjects {
  private readonly objects = new Map<string, LiveObject | undefined>();

  /** An object that was loaded, or undefined if it does not exist. */
  get({ type, ref }: Target): LiveObject | undefined {
    return this.objects.get(versionedKey({ ...ref, apiVersion: type.apiVersion }));
  }

  /** @param expected The objects that most likely exist and match the selector. By default, all do. */
  async load(
    client: KubeClient,
    targets: readonly Target[],
    labelSelector: string,
    expected?: readonly ObjectRef[],
  ): Promise<void> {
    const keys = expected && new Set(expected.map(keyOf));
    const isExpected = ({ ref }: Target): boolean => keys?.has(keyOf(ref)) ?? true;
    const versioned = targets.map(({ type, ref }) => ({ type, ref: { ...ref, apiVersion: type.apiVersion } }));
    await inScopes(this.unknownAmong(versioned), (scope) => this.loadScope(client, scope, labelSelector, isExpected));
  }

  private unknownAmong(targets: readonly Target[]): Target[] {
    return targets.filter(({ ref }) => !this.objects.has(versionedKey(ref)));
  }

  /** Lists by the selector, and looks the rest up by name. What is expected takes one round trip either way. */
  private async loadScope(
    client: KubeClient,
    { type, namespace, targets }: Scope<Target>,
    labelSelector: string,
    isExpected: (target: Target) => boolean,
  ): Promise<void> {
    const lister = client.with({ authUntil: 0 });
    // Within a namespace, an identity that may not list can still get. Across them, there is each namespace to try.
    const tolerated = type.namespaced && namespace === undefined ? ignoring(404) : ignoring(401, 403, 404);
    const listSelected = async (): Promise<void> => {
      const selected = await lister.list(type, { namespace, labelSelector }).catch(tolerated);
      for (const live of selected?.items ?? []) this.objects.set(versionedKey(refOf(live)), live);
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
    if (unexpected.length >= MANY_UNKNOWN) await Promise.all([listSelected(), ruleOutAbsent(targets)]);
    else if (targets.length - unexpected.length > 1) {
      await Promise.all([listSelected(), getEach(unexpected)]);
      if (this.unknownAmong(targets).length >= MANY_UNKNOWN) await ruleOutAbsent(targets);
    }
    await getEach(this.unknownAmong(targets));
  }
}
