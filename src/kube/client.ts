import { setMaxListeners } from "node:events";
import type { V1ManagedFieldsEntry, V1OwnerReference } from "@kubernetes/client-node";
import type { Connection } from "../connection/check";
import { type FieldPath, toJson, toYamlSafeJson } from "../common/json";
import type { KubeObject, ObjectRef } from "../manifest/object";
import { ManifestsError } from "../common/problem";
import { apiRoot, Discovery, type ResourceType } from "./discovery";
import { hasCode, ignoring } from "./errors";
import type { HttpResponse } from "./http";
import { sendOmittingNulls } from "./nulls";
import { type Patience, Requester } from "./requester";
import { Transport } from "./transport";

/** An object as the server has it. */
export type LiveObject = KubeObject & {
  metadata: {
    uid: string;
    resourceVersion: string;
    generation?: number;
    deletionTimestamp?: string;
    finalizers?: string[];
    ownerReferences?: V1OwnerReference[];
    managedFields?: V1ManagedFieldsEntry[];
  };
};

export interface ListOptions {
  /** Without one, the whole cluster. */
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  readonly metadataOnly?: boolean;
  /** Stops after one page of this size. */
  readonly limit?: number;
}

export interface ObjectList {
  readonly items: LiveObject[];
  readonly resourceVersion: string;
  readonly isComplete: boolean;
}

export interface WriteOptions {
  readonly dryRun?: boolean;
  readonly fieldManager?: string;
  /** Whether the answer may leave out all but the metadata, which for a large CRD saves megabytes. */
  readonly metadataOnly?: boolean;
}

export interface DeleteOptions {
  readonly preconditions: { readonly uid: string; readonly resourceVersion?: string };
  readonly propagationPolicy?: "Foreground" | "Background";
}

export const FIELD_MANAGER = "cdktf-manifests";
const PAGE_SIZE = 2000;

type Target = Pick<ObjectRef, "name" | "namespace">;
type Query = Record<string, string | number | undefined>;

interface WriteRequest {
  readonly method: "POST" | "PATCH";
  readonly path: string;
  readonly contentType: string;
  readonly body: object;
}

/** Kubernetes' API verbs on raw JSON. */
export class KubeClient {
  readonly discovery: Discovery;

  private constructor(
    readonly requester: Requester,
    discovery?: Discovery,
  ) {
    this.discovery = discovery?.through(requester) ?? new Discovery(requester);
  }

  /** A client that retries nothing until `with` gives it patience. */
  static connect(connection: Connection): KubeClient {
    return new KubeClient(new Requester(new Transport(connection), { until: 0, firstContactUntil: 0 }));
  }

  get patience(): Patience {
    return this.requester.patience;
  }

  /** A client on the same connections. */
  with(patience: Partial<Patience>): KubeClient {
    // Every request in flight listens to it.
    if (patience.signal) setMaxListeners(0, patience.signal);
    return new KubeClient(new Requester(this.requester.transport, { ...this.patience, ...patience }), this.discovery);
  }

  /** A client that learns the cluster's kinds anew. Nobody else waits for its questions, so stopping it fails nobody. */
  afresh(): KubeClient {
    return new KubeClient(this.requester);
  }

  /** A client that one more signal can stop. */
  alsoEndedBy(signal: AbortSignal): KubeClient {
    const { signal: outer } = this.patience;
    return this.with({ signal: outer ? AbortSignal.any([outer, signal]) : signal });
  }

  close(): void {
    this.requester.transport.close();
  }

  get(type: ResourceType, target: Target): Promise<LiveObject | undefined> {
    const request = { method: "GET", path: objectPath(type, target), headers: accepting() } as const;
    return this.requester.json<LiveObject>(request).catch(async (error: unknown) => {
      if (!hasCode(error, 404)) throw error;
      // Any web server says 404. Only Kubernetes' own, which names the resource, means "no such object".
      if (!error.details?.kind) await this.discovery.requireKubernetes();
      return undefined;
    });
  }

  /** The columns that `kubectl get` prints for an object. Reading them from its CRD would take another right. */
  async columnsOf(type: ResourceType, target: Target): Promise<string[]> {
    const request = { method: "GET", path: objectPath(type, target), headers: accepting("Table") } as const;
    const table = await this.requester.json<{ columnDefinitions?: { name: string }[] }>(request);
    return table.columnDefinitions?.map(({ name }) => name) ?? [];
  }

  async list(type: ResourceType, { namespace, metadataOnly, limit, ...selectors }: ListOptions): Promise<ObjectList> {
    const items: LiveObject[] = [];
    const headers = accepting(metadataOnly ? "PartialObjectMetadataList" : undefined);
    for (let next: string | undefined; ;) {
      const path =
        collectionPath(type, namespace) + queryOf({ ...selectors, limit: limit ?? PAGE_SIZE, continue: next });
      const page = await this.requester.json<{
        items: LiveObject[] | null;
        metadata: { resourceVersion: string; continue?: string };
      }>({ method: "GET", path, headers });
      for (const item of page.items ?? []) items.push(typed(type, item));
      next = page.metadata.continue;
      if (!next || limit) return { items, resourceVersion: page.metadata.resourceVersion, isComplete: !next };
    }
  }

  watch(
    type: ResourceType,
    { namespace, labelSelector, fieldSelector }: ListOptions,
    resourceVersion: string,
  ): Promise<HttpResponse> {
    // The server ends it before the transport would take its silence for a fault.
    const query = queryOf({
      labelSelector,
      fieldSelector,
      resourceVersion,
      watch: 1,
      allowWatchBookmarks: 1,
      timeoutSeconds: 55,
    });
    return this.requester.stream({ method: "GET", path: collectionPath(type, namespace) + query });
  }

  /** Server-side apply. It takes over the fields that others hold, which is how drift is undone. */
  apply(type: ResourceType, object: KubeObject, options: WriteOptions = {}): Promise<LiveObject> {
    // An apply always refuses unknown fields. Any other mode parses the body again, to find keys that are repeated.
    const path = objectPath(type, object.metadata) + writeQuery(options, { force: "true", fieldValidation: "Ignore" });
    const request = { method: "PATCH", path, contentType: "application/apply-patch+yaml" } as const;
    return sendOmittingNulls(object, (body) => this.write(type, object.metadata, { ...request, body }, options));
  }

  create(type: ResourceType, object: KubeObject, options: WriteOptions = {}): Promise<LiveObject> {
    const path = collectionPath(type, object.metadata.namespace) + writeQuery(options);
    const request = { method: "POST", path, contentType: "application/json" } as const;
    return sendOmittingNulls(object, (body) => this.write(type, object.metadata, { ...request, body }, options));
  }

  mergePatch(type: ResourceType, target: Target, body: object, subresource = ""): Promise<LiveObject> {
    const path = objectPath(type, target) + subresource + writeQuery({});
    return this.write(type, target, { method: "PATCH", path, contentType: "application/merge-patch+json", body });
  }

  /** Sets whole fields, or removes those with no value. Unlike a PUT, it takes no right but `patch`. */
  replaceFields(
    type: ResourceType,
    target: Target,
    fields: readonly (readonly [path: FieldPath, value: unknown])[],
    options: WriteOptions = {},
  ): Promise<LiveObject> {
    const body = fields.flatMap(([field, value]) => {
      const path = field.map((step) => `/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
      // Removing what is not there would fail, so it is added first.
      return [{ op: "add", path, value: value ?? null }, ...(value === undefined ? [{ op: "remove", path }] : [])];
    });
    const path = objectPath(type, target) + writeQuery(options);
    return this.write(
      type,
      target,
      { method: "PATCH", path, contentType: "application/json-patch+json", body },
      options,
    );
  }

  /** Gives the object if it is still there, waiting for its finalizers. */
  async delete(type: ResourceType, target: Target, options: DeleteOptions): Promise<LiveObject | undefined> {
    const headers = { "content-type": "application/json" };
    const request = { method: "DELETE", path: objectPath(type, target), headers, body: toJson(options) } as const;
    const answer = await this.requester.json<LiveObject>(request).catch(ignoring(404));
    return answer?.metadata.deletionTimestamp ? answer : undefined;
  }

  private async write(
    type: ResourceType,
    { name, namespace }: Target,
    { method, path, contentType, body }: WriteRequest,
    { metadataOnly }: WriteOptions = {},
  ): Promise<LiveObject> {
    const headers = { ...accepting(metadataOnly ? "PartialObjectMetadata" : undefined), "content-type": contentType };
    const subject = { apiVersion: type.apiVersion, kind: type.kind, name, namespace };
    return typed(
      type,
      await this.requester.json<LiveObject>({ method, path, headers, body: toYamlSafeJson(body) }, subject),
    );
  }
}

function typed({ apiVersion, kind }: ResourceType, object: LiveObject): LiveObject {
  return Object.assign(object, { apiVersion, kind });
}

function accepting(partial?: string): Record<string, string> {
  const preferred = partial ? `application/json;as=${partial};g=meta.k8s.io;v=v1,` : "";
  return { accept: `${preferred}application/json`, "accept-encoding": "gzip" };
}

function segment(name: string): string {
  if (name === "" || name === "." || name === "..") throw new ManifestsError(`"${name}" cannot name an object.`);
  return encodeURIComponent(name);
}

function collectionPath(type: ResourceType, namespace: string | undefined): string {
  const scope = type.namespaced && namespace !== undefined ? `/namespaces/${segment(namespace)}` : "";
  return `${apiRoot(type.apiVersion)}${scope}/${type.plural}`;
}

export function objectPath(type: ResourceType, { namespace = "", name }: Target): string {
  return `${collectionPath(type, namespace)}/${segment(name)}`;
}

function queryOf(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return `?${given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join("&")}`;
}

function writeQuery({ dryRun, fieldManager = FIELD_MANAGER }: WriteOptions, more: Query = {}): string {
  return queryOf({ fieldManager, fieldValidation: "Strict", dryRun: dryRun ? "All" : undefined, ...more });
}
