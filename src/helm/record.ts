import { promisify } from "node:util";
import { gunzipSync, gzip } from "node:zlib";
import { type Json, type JsonObject, stringAt } from "../common/json";
import { ManifestsError } from "../common/problem";
import type { KubeObject } from "../manifest/object";
import type { ReleaseId } from "./chart";

/** One revision of a release, as Helm 3 and 4 record it. Fields that are not named here are kept as they are. */
export interface Release extends ReleaseId {
  readonly version: number;
  readonly info: {
    readonly status: string;
    readonly description?: string;
    readonly first_deployed?: string;
    readonly last_deployed?: string;
  };
  readonly chart?: {
    readonly metadata?: JsonObject;
    readonly values?: Json;
    readonly templates?: readonly ChartFile[] | null;
    readonly files?: readonly ChartFile[] | null;
  };
  /** The values that were given. */
  readonly config?: JsonObject;
  readonly manifest?: string;
  readonly hooks?: readonly RecordedHook[];
  readonly apply_method?: string;
}

interface ChartFile {
  readonly name: string;
  readonly data: string;
}

export interface RecordedHook {
  readonly name?: string;
  readonly kind?: string;
  readonly path: string;
  readonly manifest: string;
  readonly events?: readonly string[];
  readonly weight?: number;
  readonly delete_policies?: readonly string[];
}

function recordName({ name }: ReleaseId, version: number): string {
  return `sh.helm.release.v1.${name}.v${version}`;
}

export function recordSelector({ name }: ReleaseId): string {
  return `name=${name},owner=helm`;
}

/** The Secret that Helm keeps a revision in. */
export async function encodeRecord(release: Release, labels: Readonly<Record<string, string>>): Promise<KubeObject> {
  const { name, namespace, version, info } = release;
  // At Helm's own level, so that whatever Helm can fit into a Secret fits.
  const packed = await promisify(gzip)(JSON.stringify(release), { level: 9 });
  return {
    apiVersion: "v1",
    kind: "Secret",
    type: "helm.sh/release.v1",
    metadata: {
      name: recordName(release, version),
      namespace,
      labels: { ...labels, name, owner: "helm", status: info.status, version: String(version) },
    },
    data: { release: Buffer.from(packed.toString("base64")).toString("base64") },
  };
}

export function decodeRecord(secret: KubeObject): Release {
  try {
    const packed = Buffer.from(Buffer.from(stringAt(secret, ["data", "release"]) ?? "", "base64").toString(), "base64");
    return JSON.parse(gunzipSync(packed).toString()) as Release;
  } catch {
    // The parser's message would quote the record, which holds the chart's Secrets.
    const { namespace, name } = secret.metadata;
    throw new ManifestsError(`The Secret ${namespace}/${name} is not a Helm release. Delete it if it is damaged.`);
  }
}
