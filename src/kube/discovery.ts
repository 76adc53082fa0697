import type { V1APIGroup, V1APIGroupList, V1APIResourceList } from "@kubernetes/client-node";
import { groupKindOf, groupOf } from "../manifest/object";
import { ManifestsError } from "../common/problem";
import { hasCode, ignoring } from "./errors";
import type { Requester } from "./requester";
import { STABLE_TYPES } from "./stable-types";

/** A kind, as one API version serves it. */
export interface ResourceType {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

interface Served extends ResourceType {
  readonly verbs: readonly string[];
}

export function apiRoot(apiVersion: string): string {
  return apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

/** Asks the server about the API versions in use and no others: a cluster may have hundreds, some of them dead. */
export class Discovery {
  constructor(
    private readonly requester: Requester,
    private readonly cache = new Map<string, Promise<Served[]>>(),
  ) {}

  /** The same knowledge, with another patience for what is not known yet. */
  through(requester: Requester): Discovery {
    return new Discovery(requester, this.cache);
  }

  async find({
    apiVersion,
    kind,
  }: {
    readonly apiVersion: string;
    readonly kind: string;
  }): Promise<ResourceType | undefined> {
    const stable = STABLE_TYPES.get(groupKindOf({ apiVersion, kind }));
    if (stable?.apiVersion === apiVersion) return stable;
    return (await this.servedBy(apiVersion)).find((type) => type.kind === kind);
  }

  /** Throws unless the server is a Kubernetes API server. */
  async requireKubernetes(): Promise<void> {
    await this.servedBy("v1");
  }

  /** The kind in the given version, or else in any other that serves it. */
  async findInGroup(wanted: { readonly apiVersion: string; readonly kind: string }): Promise<ResourceType | undefined> {
    const exact = await this.find(wanted);
    const group = groupOf(wanted.apiVersion);
    if (exact || !group) return exact;
    const found = await this.requester.json<V1APIGroup>({ method: "GET", path: `/apis/${group}` }).catch(ignoring(404));
    const versions = found?.versions ?? [];
    const types = await Promise.all(
      versions.map(({ groupVersion }) => this.find({ ...wanted, apiVersion: groupVersion })),
    );
    return types.find(Boolean);
  }

  /** Makes the next question about this version go to the server, as after a CRD was written. */
  forget(apiVersion?: string): void {
    if (apiVersion) this.cache.delete(apiVersion);
    else this.cache.clear();
  }

  /** Every kind that a deletion could take along, and the API versions that are down and cannot say. */
  async deletableTypes(): Promise<{ types: ResourceType[]; unavailable: string[] }> {
    const { groups } = await this.requester.json<V1APIGroupList>({ method: "GET", path: "/apis" });
    // Metrics are computed and never stored, and theirs is the API that is most often down.
    const storing = groups.filter(({ name }) => !/(^|\.)metrics\.k8s\.io$/.test(name));
    const versions = ["v1", ...storing.flatMap((group) => group.versions.map(({ groupVersion }) => groupVersion))];
    const served = await Promise.all(versions.map((version) => this.servedBy(version).catch(ignoring(503))));
    const types = served.flatMap((each) => each ?? []);
    const deletable = types.filter(({ verbs }) => verbs.includes("list") && verbs.includes("delete"));
    // A group lists its preferred version first, and the last entry wins here.
    const byResource = new Map(deletable.reverse().map((type) => [`${type.plural}.${groupOf(type.apiVersion)}`, type]));
    return { types: [...byResource.values()], unavailable: versions.filter((_, index) => !served[index]) };
  }

  private servedBy(apiVersion: string): Promise<Served[]> {
    let served = this.cache.get(apiVersion);
    if (!served) {
      served = this.ask(apiVersion);
      this.cache.set(apiVersion, served);
      served.catch(() => this.cache.delete(apiVersion));
    }
    return served;
  }

  private async ask(apiVersion: string): Promise<Served[]> {
    try {
      const { resources } = await this.requester.json<V1APIResourceList>({ method: "GET", path: apiRoot(apiVersion) });
      // An aggregated API may answer null for either list.
      return (resources ?? [])
        .filter(({ name }) => !name.includes("/"))
        .map(({ kind, name, namespaced, verbs }) => ({
          apiVersion,
          kind,
          plural: name,
          namespaced,
          verbs: verbs ?? [],
        }));
    } catch (error) {
      if (!hasCode(error, 404)) throw error;
      if (apiVersion !== "v1") return [];
      // Taking this for "nothing there" would read as if every object had been deleted.
      throw new ManifestsError(
        `${this.requester.transport.connection.host} has no /api/v1, so it is not a Kubernetes API server. Check host and its path.`,
      );
    }
  }
}
