import { loadAll } from "js-yaml";
import { formatPath, leavesOf, toJson, valueAt } from "../../src/common/json";
import { follow } from "../../src/kube/watch";
import { keyOf, refOf } from "../../src/manifest/object";
import type { ControlPlane } from "../../src/testing";
import { type HelmVersion, pathWith, realHelm, withPath } from "../support/helm";
import { sleep } from "../support/programs";
import { Project } from "../support/project";

/** A chart, and the values to install and then to upgrade it with. */
export interface Subject {
  chart: string;
  releaseName: string;
  values: object;
  upgrade: object;
}

export interface Place {
  plane: ControlPlane;
  namespace: string;
  /** Whether the control plane is shared, so that only this namespace counts. */
  isShared?: boolean;
}

/** After each stage: every field of every object, and the Jobs that were made, in their order. */
export type Outcome = Record<"install" | "upgrade" | "destroy", { fields: Record<string, string>; jobs: string[] }>;

interface Tool {
  apply(values: object): Promise<unknown>;
  destroy(): Promise<unknown>;
}

const JOBS = { apiVersion: "batch/v1", kind: "Job", plural: "jobs", namespaced: true };
/** What Kubernetes makes by itself, and a set's own bookkeeping. */
const INCIDENTAL =
  /^(Event|Endpoints|Lease|IPAddress|Service default\/kubernetes$)\b|\/(cdktf-manifests\..*|kube-root-ca\.crt|default)$/;
/** What the server allocates, and a set's marks. */
const INCIDENTAL_FIELD =
  /^(status|metadata\.(uid|resourceVersion|creationTimestamp|managedFields|generation)|spec\.clusterIPs?)\b|[nN]odePort$|controller-uid$|part-of$(?<=applyset.*)|cdktf-manifests\/owner$/;

export function byHelm({ chart, releaseName }: Subject, { plane, namespace }: Place, version: HelmVersion): Tool {
  const helm = realHelm(plane, namespace, version);
  return {
    apply: (values) => helm(["upgrade", "--install", releaseName, chart], values),
    destroy: () => helm(["uninstall", releaseName]),
  };
}

/** Through Terraform. After each apply, a new synth must give an empty plan. */
export function byUs({ chart, releaseName }: Subject, { plane, namespace }: Place, version: HelmVersion): Tool {
  const project = new Project({ ...plane.connection, namespace });
  project.env.PATH = pathWith(version);
  const synth = (values: object) =>
    withPath(project.env.PATH, () => project.sets({ app: { helm: [{ chart, releaseName, values }] } }));
  return {
    apply: async (values) => (await synth(values).apply(), synth(values).expectEmptyPlan()),
    destroy: () => project.destroy(),
  };
}

/** The fields that differ between two runs of `helm template`, a second apart. */
export async function randomFields(subject: Subject, { plane, namespace }: Place, version: HelmVersion) {
  const render = async () => {
    const args = ["template", subject.releaseName, subject.chart];
    const { stdout } = await realHelm(plane, namespace, version)(args, { ...subject.values, ...subject.upgrade });
    return loadAll(stdout, undefined, { json: true }).filter(Boolean) as any[];
  };
  const first = await render();
  const second = await sleep(1000).then(render);
  return new Set(
    first.flatMap((object, index) =>
      leavesOf(object)
        .filter(([path, value]) => toJson(value) !== toJson(valueAt(second[index], path)))
        .map(([path]) => `${object.kind} ${object.metadata.name} ${formatPath(path).replace(/^stringData/, "data")}`),
    ),
  );
}

/** Kubernetes may write an aggregated role back, empty, just after Helm has deleted it. */
const isWrittenBack = ({ kind, rules, aggregationRule, metadata }: any) =>
  kind === "ClusterRole" && !rules && !aggregationRule && !metadata.labels;
/** It comes and goes with a CRD, whose deletion Helm does not wait for. */
const isAutomaticApi = ({ metadata }: any) => metadata.labels?.["kube-aggregator.kubernetes.io/automanaged"];

async function objectsIn({ plane, namespace, isShared }: Place): Promise<any[]> {
  const client = plane.client.afresh();
  const { types } = await client.discovery.deletableTypes();
  const lists = types
    .filter(({ namespaced }) => namespaced || !isShared)
    .map((type) =>
      // A kind may go while it is being listed, and one whose conversion webhook is down cannot be listed at all.
      client.list(type, { namespace: isShared ? namespace : undefined }).catch(() => ({ items: [] })),
    );
  return (await Promise.all(lists))
    .flatMap(({ items }) => items)
    .filter((object) => !object.metadata.ownerReferences && !object.metadata.deletionTimestamp)
    .filter((object) => !isWrittenBack(object) && !isAutomaticApi(object))
    .filter((object) => !INCIDENTAL.test(keyOf(refOf(object))));
}

/** Installs, upgrades and destroys. Of a random field, it only notes whether it kept its value. */
export async function observe(subject: Subject, place: Place, tool: Tool, random: Set<string>): Promise<Outcome> {
  const { plane, namespace, isShared } = place;
  const before = new Set((await objectsIn(place)).map(({ metadata }) => metadata.uid));
  const jobs = new Map<string, string>();
  const watching = new AbortController();
  const handlers = { listed: () => {}, changed: ({ metadata }: any) => void jobs.set(metadata.uid, metadata.name) };
  const client = plane.client.alsoEndedBy(watching.signal).with({ until: Infinity });
  follow(client, JOBS, { namespace: isShared ? namespace : undefined }, handlers).catch(() => {});
  const earlier = new Map<string, string>();
  let jobsSeen = 0;

  const fieldsOf = (object: any): [string, string][] => {
    const { kind, metadata } = object;
    const key = keyOf(refOf(object)).replace(`${namespace}/`, "");
    if (object.type === "helm.sh/release.v1") return [[key, metadata.labels.status]];
    const leaves = leavesOf(object).map(([path, value]) => [formatPath(path), toJson(value)]);
    return [...leaves.filter(([path]) => !INCIDENTAL_FIELD.test(path)), ["(identity)", metadata.uid]].map(
      ([path, value]) => {
        const field = `${key} ${path}`;
        const history = earlier.has(field) ? (earlier.get(field) === value ? "kept" : "changed") : "new";
        earlier.set(field, value);
        const isRandom = path === "(identity)" || random.has(`${kind} ${metadata.name} ${path}`);
        return [field, isRandom ? history : isShared ? value.replaceAll(namespace, "NAMESPACE") : value];
      },
    );
  };
  const after = async (work: Promise<unknown>) => {
    await work;
    // Helm does not wait for controllers, which also write to what it has made.
    await sleep(isShared ? 500 : 3000);
    const objects = (await objectsIn(place)).filter(({ metadata }) => !before.has(metadata.uid));
    const made = [...jobs.values()].slice(jobsSeen);
    jobsSeen = jobs.size;
    return { fields: Object.fromEntries(objects.flatMap(fieldsOf)), jobs: made };
  };
  try {
    const install = await after(tool.apply(subject.values));
    const upgrade = await after(tool.apply({ ...subject.values, ...subject.upgrade }));
    return { install, upgrade, destroy: await after(tool.destroy()) };
  } finally {
    watching.abort();
  }
}

export function differences(helm: Outcome, ours: Outcome): string[] {
  return (["install", "upgrade", "destroy"] as const).flatMap((stage) => {
    const [theirs, mine] = [helm, ours].map((outcome): Record<string, string> => ({
      ...outcome[stage].fields,
      Jobs: outcome[stage].jobs.join(", "),
    }));
    return Object.keys({ ...theirs, ...mine })
      .filter((field) => theirs[field] !== mine[field])
      .map(
        (field) => `${stage}: ${field}: ${theirs[field]?.slice(0, 80)} with Helm, ${mine[field]?.slice(0, 80)} here`,
      );
  });
}
