import { type Json, toJson } from "../common/json";
import { type KubeClient, objectPath } from "../kube/client";
import { apiRoot, type ResourceType } from "../kube/discovery";
import { ignoring } from "../kube/errors";
import { foldStringData } from "../manifest/normalize";
import { type KubeObject, type ObjectRef, refOf } from "../manifest/object";
import { isPathOf, kindsDefinedBy, withGroups, withResources } from "./coming-kinds";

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

/** The cluster as it is. Helm asks one thing at a time, and the same thing often, so the charts of a plan share answers. */
export class LiveCluster {
  private readonly fetched = new Map<string, Promise<Json | undefined>>();

  constructor(readonly client: KubeClient) {}

  /** Helm asks for all of these. A failure matters only once it does. */
  readAhead(): void {
    void Promise.allSettled(["/version", ...DISCOVERY_ROOTS].map((path) => this.fetch(path)));
  }

  /** Helm looks for each of a chart's objects in turn. These need no request. */
  remember(seen: readonly Seen[]): void {
    for (const { type, ref, live } of seen) this.fetched.set(objectPath(type, ref), Promise.resolve(live));
  }

  fetch(path: string): Promise<Json | undefined> {
    const accept = `${DISCOVERY_ROOTS.includes(path) ? WHOLE_DISCOVERY : ""}application/json`;
    const request = { method: "GET", path, headers: { accept, "accept-encoding": "gzip" } } as const;
    return remembered(this.fetched, path, () => this.client.requester.json<Json>(request).catch(ignoring(404)));
  }
}

/** The cluster as one chart will find it. */
export class ClusterView {
  private readonly comingKinds: ResourceType[];
  private readonly answers = new Map<string, Promise<Json | undefined>>();
  /** The paths at which the cluster had nothing. */
  private readonly missed = new Set<string>();

  /** @param earlier What is written before the chart's objects are, such as its CRDs. */
  constructor(
    private readonly cluster: LiveCluster,
    private readonly earlier: readonly KubeObject[],
  ) {
    this.comingKinds = kindsDefinedBy(earlier);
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
      const live = (await this.isYetToBeServed(path)) ? undefined : await this.cluster.fetch(path);
      if (live && DISCOVERY_ROOTS.includes(path)) {
        const whole = path === "/apis" ? withGroups(live, this.comingKinds) : live;
        const text = JSON.stringify(whole, (key, value: Json) => (UNUSED_IN_DISCOVERY.has(key) ? undefined : value));
        return JSON.parse(text) as Json;
      }
      const coming = this.comingKinds.filter(({ apiVersion }) => apiRoot(apiVersion) === path);
      const found = withResources(live, coming);
      if (!found) this.missed.add(path);
      return found ?? this.declaredAt(path, this.earlier);
    });
  }

  /** Whether every answer so far would have been the same, had these objects come before the chart. */
  async holdsAfter(earlier: readonly KubeObject[]): Promise<boolean> {
    const traceOf = async (objects: readonly KubeObject[]): Promise<string> =>
      toJson([
        kindsDefinedBy(objects).map(toJson).sort(),
        await Promise.all([...this.missed].map((path) => this.declaredAt(path, objects))),
      ]);
    return (await traceOf(earlier)) === (await traceOf(this.earlier));
  }

  /** The cluster can have no object of a kind that is yet to come, and asking would take a round trip for each. */
  private async isYetToBeServed(path: string): Promise<boolean> {
    const kind = this.comingKinds.find((each) => isPathOf(each, path));
    return kind !== undefined && !(await this.cluster.client.discovery.find(kind));
  }

  private async declaredAt(path: string, objects: readonly KubeObject[]): Promise<KubeObject | undefined> {
    for (const object of objects.filter(({ metadata }) => path.endsWith(`/${metadata.name}`))) {
      const type = await this.cluster.client.discovery.find(object);
      if (type && objectPath(type, refOf(object)) === path) return foldStringData(object);
    }
    return undefined;
  }
}

function remembered<T>(known: Map<string, T>, key: string, make: (key: string) => T): T {
  const value = known.get(key) ?? make(key);
  known.set(key, value);
  return value;
}
