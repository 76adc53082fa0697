const core = (kind: string, name: string, rest: object = {}): any => ({
  apiVersion: "v1",
  kind,
  metadata: { name },
  ...rest,
});

export const namespace = (name: string) => core("Namespace", name);
export const serviceAccount = (name: string) => core("ServiceAccount", name);
export const configMap = (name: string, data: object = { key: "value" }) => core("ConfigMap", name, { data });
export const secret = (name: string, stringData: object) => core("Secret", name, { stringData });
export const service = (name: string, spec: object = {}) =>
  core("Service", name, { spec: { selector: { app: name }, ports: [{ port: 80 }], ...spec } });
export const claim = (name: string, spec: object = {}) =>
  core("PersistentVolumeClaim", name, {
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } }, ...spec },
  });

export function deployment(name: string, { container = {}, pod = {}, app = name, ...spec }: any = {}): any {
  const template = {
    metadata: { labels: { app } },
    spec: { containers: [{ name: "main", image: "example.com/web:1", ...container }], ...pod },
  };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { selector: { matchLabels: { app } }, template, ...spec },
  };
}

export function job(name: string, { image = "example.com/task:1", ...spec }: any = {}): any {
  const template = { spec: { restartPolicy: "Never", containers: [{ name: "main", image }] } };
  return { apiVersion: "batch/v1", kind: "Job", metadata: { name }, spec: { backoffLimit: 0, template, ...spec } };
}

export function withMetadata(object: any, metadata: object) {
  return { ...object, metadata: { ...object.metadata, ...metadata } };
}

export const inNamespace = (name: string, object: object) => withMetadata(object, { namespace: name });

/** The CRD for `Widget`s of a group, which keeps tests apart. */
export function widgetDefinition(
  group: string,
  { versions = ["v1"], spec = { "x-kubernetes-preserve-unknown-fields": true }, ...rest }: any = {},
): any {
  const status = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec: { type: "object", ...spec }, status } } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `widgets.${group}.example.com` },
    spec: {
      group: `${group}.example.com`,
      scope: "Namespaced",
      names: { kind: "Widget", plural: "widgets" },
      versions: versions.map((name: string, index: number) => ({
        name,
        served: true,
        storage: index === 0,
        schema,
        subresources: { status: {} },
      })),
      ...rest,
    },
  };
}

export function widget(group: string, name: string, spec: object = { size: 1 }, version = "v1"): any {
  return { apiVersion: `${group}.example.com/${version}`, kind: "Widget", metadata: { name }, spec };
}

/** Equal parts ServiceAccount, ConfigMap, Service and Deployment. */
export function mixed(count: number, prefix = "app") {
  const makers = [serviceAccount, configMap, service, (name: string) => deployment(name, { replicas: 0 })];
  return Array.from({ length: count }, (_, index) => makers[index % 4](`${prefix}-${Math.floor(index / 4)}`));
}

export const decoded = (value: string) => Buffer.from(value, "base64").toString();

/** An aggregated API that nothing serves. */
export function deadApi(group: string): any {
  const spec = {
    group,
    version: "v1",
    groupPriorityMinimum: 1,
    versionPriority: 1,
    insecureSkipTLSVerify: true,
    service: { namespace: "default", name: "absent" },
  };
  return { apiVersion: "apiregistration.k8s.io/v1", kind: "APIService", metadata: { name: `v1.${group}` }, spec };
}

/** @param owner A live object. */
export function ownedBy({ apiVersion, kind, metadata: { name, uid } }: any, object: any, reference: object = {}) {
  return withMetadata(object, { ownerReferences: [{ apiVersion, kind, name, uid, ...reference }] });
}
