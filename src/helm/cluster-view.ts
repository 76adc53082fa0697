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

/** The cluster as a chart will find it. Helm asks one thing at a time, and often twice, so answers are kept. */
export class ClusterView {
  readonly comingKinds: ResourceType[];
  private readonly answers = new Map<string, Promise<Json | undefined>>();

  /** @param earlier What is written before the chart's objects are, such as its CRDs. */
  constructor(
    private readonly client: KubeClient,
    private readonly earlier: readonly KubeObject[],
  ) {
    this.comingKinds = kindsDefinedBy(earlier);
  }

  /** Asks side by side, while Helm starts, what Helm will ask in turn. */
  async prefetch(refs: readonly ObjectRef[], absent: readonly ObjectRef[]): Promise<void> {
    for (const path of await Promise.all(absent.map((ref) => this.pathOf(ref))))
      if (path) this.answers.set(path, Promise.resolve(undefined));
    const reads = [
      ...["/version", ...DISCOVERY_ROOTS].map((path) => this.read(path)),
      ...refs.map((ref) => this.pathOf(ref).then((path) => path && this.read(path))),
    ];
    // A failure matters only if Helm does ask.
    void Promise.allSettled(reads);
  }

  /** Those whose kind the cluster serves. */
  async served(refs: readonly ObjectRef[]): Promise<ObjectRef[]> {
    const paths = await Promise.all(refs.map((ref) => this.pathOf(ref)));
    return refs.filter((_, index) => paths[index]);
  }

  async answer(url: string): Promise<Json | undefined> {
    const path = url.replace(/\?timeout=\w+$/, "");
    const live = await this.read(path);
    if (path === "/apis") return live && withGroups(live, this.comingKinds);
    const coming = this.comingKinds.filter(({ apiVersion }) => apiRoot(apiVersion) === path);
    return withResources(live, coming) ?? this.declaredAt(path);
  }

  private async declaredAt(path: string): Promise<KubeObject | undefined> {
    for (const object of this.earlier.filter(({ metadata }) => path.endsWith(`/${metadata.name}`)))
      if ((await this.pathOf(refOf(object))) === path) return foldStringData(object);
    return undefined;
  }

  private async pathOf(ref: ObjectRef): Promise<string | undefined> {
    const type = await this.client.with({ until: 0 }).discovery.find(ref).catch(ignoring(503));
    return type && objectPath(type, ref);
  }

  private read(path: string): Promise<Json | undefined> {
    let answer = this.answers.get(path);
    if (!answer) {
      const accept = `${DISCOVERY_ROOTS.includes(path) ? WHOLE_DISCOVERY : ""}application/json`;
      const headers = { accept, "accept-encoding": "gzip" };
      answer = this.client.requester.json<Json>({ method: "GET", path, headers }).catch(ignoring(404));
      this.answers.set(path, answer);
    }
    return answer;
  }
}
