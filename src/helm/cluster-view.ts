import type { Json } from "../common/json";
import { type KubeClient, objectPath } from "../kube/client";
import { apiRoot, type ResourceType } from "../kube/discovery";
import { ignoring } from "../kube/errors";
import { foldStringData } from "../manifest/normalize";
import { type KubeObject, type ObjectRef, refOf } from "../manifest/object";
import { kindsDefinedBy, withGroups, withResources } from "./coming-kinds";

const DISCOVERY_ROOTS = ["/api", "/apis"];
const WHOLE_DISCOVERY = ["v2", "v2beta1"]
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList,`)
  .join("");
/** Helm parses all of discovery again for each object, and has no use for these. */
const UNUSED_IN_DISCOVERY = new Set(["verbs", "categories", "shortNames"]);

/** What the cluster had under a name a moment ago. */
export interface Seen {
  readonly type: ResourceType;
  readonly ref: ObjectRef;
  readonly live: KubeObject | undefined;
}

/** The cluster as a chart will find it. Helm asks one thing at a time, and the same thing often, so answers are kept. */
export class ClusterView {
  private readonly comingKinds: ResourceType[];
  private readonly fetched = new Map<string, Promise<Json | undefined>>();
  private readonly answers = new Map<string, Promise<Json | undefined>>();

  /** @param earlier What is written before the chart's objects are, such as its CRDs. */
  constructor(
    private readonly client: KubeClient,
    private readonly earlier: readonly KubeObject[],
    seen: readonly Seen[],
  ) {
    this.comingKinds = kindsDefinedBy(earlier);
    for (const { type, ref, live } of seen) this.fetched.set(objectPath(type, ref), Promise.resolve(live));
    // These go side by side while Helm starts. A failure matters only once Helm does ask.
    void Promise.allSettled(["/version", ...DISCOVERY_ROOTS].map((path) => this.fetch(path)));
  }

  /** Adds kinds to discovery. Gives whether any was new. */
  expect(kinds: readonly ResourceType[]): boolean {
    const added = kinds.filter(
      ({ apiVersion, kind }) => !this.comingKinds.some((each) => each.apiVersion === apiVersion && each.kind === kind),
    );
    this.comingKinds.push(...added);
    this.answers.clear();
    return added.length > 0;
  }

  answer(url: string): Promise<Json | undefined> {
    return remembered(this.answers, url.replace(/\?timeout=\w+$/, ""), async (path) => {
      const live = await this.fetch(path);
      if (live && DISCOVERY_ROOTS.includes(path)) {
        const whole = path === "/apis" ? withGroups(live, this.comingKinds) : live;
        const text = JSON.stringify(whole, (key, value: Json) => (UNUSED_IN_DISCOVERY.has(key) ? undefined : value));
        return JSON.parse(text) as Json;
      }
      const coming = this.comingKinds.filter(({ apiVersion }) => apiRoot(apiVersion) === path);
      return withResources(live, coming) ?? this.declaredAt(path);
    });
  }

  private async declaredAt(path: string): Promise<KubeObject | undefined> {
    for (const object of this.earlier.filter(({ metadata }) => path.endsWith(`/${metadata.name}`))) {
      const type = await this.client.discovery.find(object);
      if (type && objectPath(type, refOf(object)) === path) return foldStringData(object);
    }
    return undefined;
  }

  private fetch(path: string): Promise<Json | undefined> {
    const accept = `${DISCOVERY_ROOTS.includes(path) ? WHOLE_DISCOVERY : ""}application/json`;
    const request = { method: "GET", path, headers: { accept, "accept-encoding": "gzip" } } as const;
    return remembered(this.fetched, path, () => this.client.requester.json<Json>(request).catch(ignoring(404)));
  }
}

function remembered<T>(known: Map<string, T>, key: string, make: (key: string) => T): T {
  const value = known.get(key) ?? make(key);
  known.set(key, value);
  return value;
}
