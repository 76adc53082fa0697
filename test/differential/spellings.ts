import fc from "fast-check";
import { withValueAt } from "../../src/common/json";
import { widgetDefinition } from "../support/objects";

/** By dotted path, the values that a field may be given. It may always be left as the kind's base has it. */
type Choices = Record<string, unknown[]>;

interface Kind {
  apiVersion: string;
  kind: string;
  base: object;
  choices: Choices;
}

const under = (prefix: string, choices: Choices): Choices =>
  Object.fromEntries(Object.entries(choices).map(([path, values]) => [`${prefix}.${path}`, values]));

const variable = (name: string, value = name.toLowerCase()) => ({ name, value });
const init = (name: string) => ({ name, image: "example.com/init:1" });
const METADATA = under("metadata", {
  labels: [{ tier: "web" }, { tier: "db", team: "a" }],
  annotations: [{ note: "one" }, { "example.com/note": "two", other: "" }],
});

const CONTAINER: Choices = {
  image: ["example.com/web:2", "example.com/web:latest", "example.com/web"],
  imagePullPolicy: ["Always", "Never"],
  command: [["serve"], ["serve", "--debug"], []],
  env: [
    [variable("A"), variable("B")],
    [variable("B"), variable("A", "$(B)"), variable("SKIP_AUTH")],
    [{ name: "A", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }],
  ],
  ports: [
    [{ name: "http", containerPort: 80 }],
    [{ name: "http", containerPort: 81 }],
    [
      { name: "dns", containerPort: 53, protocol: "UDP" },
      { name: "dns-tcp", containerPort: 53 },
    ],
  ],
  resources: [{}, { limits: { cpu: "2000m" } }, { requests: { cpu: 0.5, memory: "1024Mi" } }],
  securityContext: [{ privileged: true }, { runAsNonRoot: true, capabilities: { drop: ["ALL"] } }, {}],
  livenessProbe: [
    { httpGet: { port: 80 } },
    { tcpSocket: { port: 80 }, periodSeconds: 5 },
    { exec: { command: ["ok"] } },
  ],
};

const POD: Choices = {
  ...under("spec.containers.0", CONTAINER),
  "metadata.annotations": [{ scrape: "true" }],
  "spec.initContainers": [[init("a"), init("b")], [init("b"), init("a")], [init("a")]],
  "spec.serviceAccountName": ["one", "two"],
  "spec.nodeSelector": [{ disk: "ssd" }, { zone: "a" }],
  "spec.tolerations": [[{ operator: "Exists" }], [{ key: "a", value: "b" }, { operator: "Exists" }]],
  "spec.volumes": [
    [{ name: "data", emptyDir: {} }],
    [{ name: "data", configMap: { name: "data" } }],
    [{ name: "data", hostPath: { path: "/data" } }],
    [{ name: "data" }],
  ],
  "spec.terminationGracePeriodSeconds": [30, 5],
  "spec.dnsPolicy": ["Default"],
};

const template = (spec: object = {}) => ({
  metadata: { labels: { app: "web" } },
  spec: { containers: [{ name: "main", image: "example.com/web:1" }], ...spec },
});

const workload = (kind: string, choices: Choices): Kind => ({
  apiVersion: "apps/v1",
  kind,
  base: { spec: { selector: { matchLabels: { app: "web" } }, template: template() } },
  choices: under("spec", { ...choices, revisionHistoryLimit: [3], ...under("template", POD) }),
});

const rule = (resource: string, ...verbs: string[]) => ({ apiGroups: [""], resources: [resource], verbs });
const backend = (number: number) => ({ service: { name: "web", port: { number } } });
const encoded = (text: string) => Buffer.from(text).toString("base64");
const RBAC = "rbac.authorization.k8s.io";

const FREE_FORM = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
const text = (fallback?: string) => ({ type: "string", default: fallback });

/** Has defaults, keyed lists, a set, an atomic map and a free-form map. */
export const WIDGETS = widgetDefinition("differential", {
  spec: {
    properties: {
      size: { type: "integer", default: 1 },
      observed: text(),
      sync: { type: "object", properties: { heal: { type: "boolean" }, prune: { type: "boolean" } } },
      retry: { type: "object", properties: { limit: { type: "integer" }, backoff: text("5s") } },
      routes: {
        type: "array",
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["name", "scheme"],
        items: {
          type: "object",
          required: ["name"],
          properties: { name: text(), scheme: text("http"), to: text("/") },
        },
      },
      tags: { type: "array", "x-kubernetes-list-type": "set", items: text() },
      steps: { type: "array", items: { type: "object", properties: { run: text(), shell: text("sh") } } },
      selector: { type: "object", "x-kubernetes-map-type": "atomic", additionalProperties: text() },
      values: FREE_FORM,
    },
  },
});

const widget = (choices: Choices): Kind => ({
  apiVersion: "differential.example.com/v1",
  kind: "Widget",
  base: { spec: {} },
  choices: under("spec", choices),
});

const KINDS: Kind[] = [
  workload("Deployment", {
    replicas: [0, 3],
    paused: [true],
    strategy: [{ type: "Recreate" }, { rollingUpdate: { maxSurge: 1 } }, { type: "RollingUpdate" }, {}],
  }),
  workload("StatefulSet", {
    replicas: [2],
    updateStrategy: [{ type: "OnDelete" }, { rollingUpdate: { partition: 1 } }, { type: "RollingUpdate" }],
    persistentVolumeClaimRetentionPolicy: [{ whenScaled: "Delete" }],
  }),
  workload("DaemonSet", { updateStrategy: [{ type: "OnDelete" }, { rollingUpdate: { maxUnavailable: 2 } }] }),
  {
    apiVersion: "batch/v1",
    kind: "CronJob",
    base: {
      spec: { schedule: "0 0 * * *", jobTemplate: { spec: { template: template({ restartPolicy: "Never" }) } } },
    },
    choices: under("spec", {
      suspend: [true, false],
      concurrencyPolicy: ["Forbid"],
      "jobTemplate.spec.backoffLimit": [0],
      ...under("jobTemplate.spec.template", POD),
    }),
  },
  {
    apiVersion: "v1",
    kind: "Service",
    base: { spec: { ports: [{ port: 80 }] } },
    choices: under("spec", {
      type: ["NodePort", "LoadBalancer", "ClusterIP"],
      selector: [{ app: "web" }, { app: "web", track: "stable" }],
      ports: [
        [{ name: "http", port: 80 }],
        [{ name: "http", port: 81 }],
        [{ name: "http", port: 80, targetPort: "http" }],
        [
          { name: "metrics", port: 9090 },
          { name: "http", port: 80, targetPort: 8080 },
        ],
      ],
      sessionAffinity: ["ClientIP", "None"],
      internalTrafficPolicy: ["Local"],
      ipFamilyPolicy: ["PreferDualStack"],
    }),
  },
  {
    apiVersion: "v1",
    kind: "Service",
    base: { spec: { type: "LoadBalancer", ports: [{ name: "http", port: 80 }] } },
    choices: under("spec", {
      externalTrafficPolicy: ["Local", "Cluster"],
      allocateLoadBalancerNodePorts: [true],
      loadBalancerSourceRanges: [["127.0.0.0/8"]],
    }),
  },
  {
    apiVersion: "networking.k8s.io/v1",
    kind: "NetworkPolicy",
    base: { spec: { podSelector: {} } },
    choices: under("spec", {
      podSelector: [{ matchLabels: { app: "web" } }],
      ingress: [[{}], [{ ports: [{ port: 80 }] }]],
      egress: [[{ ports: [{ port: 53, protocol: "UDP" }] }], [{}]],
      policyTypes: [["Ingress", "Egress"]],
    }),
  },
  {
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    base: { spec: { defaultBackend: backend(80) } },
    choices: under("spec", {
      defaultBackend: [backend(81), { service: { name: "web", port: { name: "http" } } }],
      ingressClassName: ["alb"],
      tls: [[{ hosts: ["example.com"] }]],
      rules: [[{ http: { paths: [{ path: "/", pathType: "Prefix", backend: backend(80) }] } }]],
    }),
  },
  {
    apiVersion: "autoscaling/v2",
    kind: "HorizontalPodAutoscaler",
    base: { spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "none" }, maxReplicas: 5 } },
    choices: under("spec", {
      minReplicas: [2],
      metrics: [
        [{ type: "Resource", resource: { name: "memory", target: { type: "AverageValue", averageValue: "1Gi" } } }],
      ],
      behavior: [{ scaleDown: { stabilizationWindowSeconds: 60 } }, { scaleUp: { selectPolicy: "Disabled" } }],
    }),
  },
  {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    base: { spec: { minAvailable: 1 } },
    choices: { spec: [{ maxUnavailable: "50%" }], "spec.selector": [{}, { matchLabels: { app: "web" } }] },
  },
  {
    apiVersion: "v1",
    kind: "ConfigMap",
    base: {},
    choices: { data: [{ a: "1" }, { a: "2", b: "" }, {}], binaryData: [{ c: encoded("c") }] },
  },
  // A key that only a person gave a Secret stays on purpose, so every spelling has the same keys.
  {
    apiVersion: "v1",
    kind: "Secret",
    base: { data: { a: encoded("one") } },
    choices: { "data.a": [encoded("two")], type: ["Opaque"] },
  },
  {
    apiVersion: "v1",
    kind: "ServiceAccount",
    base: {},
    choices: {
      automountServiceAccountToken: [false],
      imagePullSecrets: [[{ name: "a" }], [{ name: "b" }, { name: "a" }]],
    },
  },
  {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    base: { spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } } },
    choices: { "spec.volumeMode": ["Filesystem"] },
  },
  {
    apiVersion: "v1",
    kind: "LimitRange",
    base: { spec: { limits: [{ type: "Container", max: { cpu: "2" } }] } },
    choices: { "spec.limits.0.max": [{ memory: "1Gi" }], "spec.limits.0.min": [{ cpu: "100m" }] },
  },
  {
    apiVersion: `${RBAC}/v1`,
    kind: "Role",
    base: {},
    choices: { rules: [[rule("pods", "get")], [rule("pods", "get"), rule("secrets", "get", "list")], []] },
  },
  {
    apiVersion: `${RBAC}/v1`,
    kind: "RoleBinding",
    base: { roleRef: { apiGroup: RBAC, kind: "Role", name: "none" } },
    choices: {
      subjects: [
        [{ kind: "User", name: "a" }],
        [
          { kind: "Group", name: "b" },
          { kind: "User", name: "a" },
        ],
      ],
    },
  },
  widget({
    size: [1, 2],
    sync: [{ heal: true }, {}, { prune: true }],
    retry: [{ limit: 3 }, { backoff: "1m" }, {}],
    routes: [[{ name: "a" }, { name: "b", to: "/b" }], [{ name: "b" }, { name: "a", scheme: "https" }], []],
  }),
  widget({
    tags: [["a"], ["a", "b"], []],
    steps: [[{ run: "a" }], [{ run: "a" }, { run: "b", shell: "bash" }]],
    selector: [{ a: "1" }, { b: "2" }, {}],
    values: [
      { image: { tag: "1" } },
      { image: { tag: "2" } },
      { image: {} },
      { image: "web", list: [1, 2] },
      { list: [2] },
      {},
    ],
  }),
];

function spell({ apiVersion, kind, base }: Kind, picked: [string, unknown][]): any {
  const stepsOf = (path: string) => path.split(".").map((step) => (/^\d+$/.test(step) ? Number(step) : step));
  return picked
    .filter(([, value]) => value !== undefined)
    .reduce((object, [path, value]) => withValueAt(object, stepsOf(path), value as any), {
      apiVersion,
      kind,
      metadata: {},
      ...base,
    });
}

/** Two valid manifests of one object, with no name. Some of their fields are the same, as after a real edit. */
export const twoSpellings = fc.constantFrom(...KINDS).chain((kind) => {
  const fields = Object.entries({ ...METADATA, ...kind.choices }).map(([path, values]) => {
    const value = fc.option(fc.constantFrom(...values), { nil: undefined, freq: 3 });
    return fc.record({ path: fc.constant(path), first: value, second: value, isSame: fc.nat(2).map((n) => n === 0) });
  });
  return fc.tuple(...fields).map((drawn) => ({
    from: spell(
      kind,
      drawn.map(({ path, first }) => [path, first]),
    ),
    to: spell(
      kind,
      drawn.map(({ path, first, second, isSame }) => [path, isSame ? first : second]),
    ),
  }));
});
