import { toJson } from "../common/json";
import { ManifestsError } from "../common/problem";
import type { KubeClient, LiveObject } from "../kube/client";
import { hasCode, ignoring } from "../kube/errors";
import { SECRETS } from "../kube/types";
import type { ReleaseId } from "./chart";
import { decodeRecord, encodeRecord, recordSelector, type Release } from "./record";

// Helm copies a record's labels to the next revision. So the first of these tells a release that a set has had, and the
// second, where it equals the version, a revision that a set wrote.
const INPUTS = "cdktf-manifests/inputs";
const WRITTEN_AS = "cdktf-manifests/revision";
/** As many as Helm keeps. */
const KEPT_REVISIONS = 10;

/** What a record's labels say. */
export interface Revision {
  readonly version: number;
  readonly status: string;
  /** Whether a set wrote it, and not Helm. */
  readonly isOurs: boolean;
  /** Stands for the chart, the variables and the transform. */
  readonly inputs?: string;
}

/** What a set adds to a record. */
export interface Signature {
  readonly inputs: string;
  readonly annotations: Readonly<Record<string, string>>;
}

/** The Secrets in which Helm keeps a release. */
export class History {
  /** The oldest first. */
  readonly revisions: readonly Revision[];
  private readonly decoded = new Map<number, Promise<Release>>();

  private constructor(
    readonly id: ReleaseId,
    private readonly secrets: Map<number, LiveObject>,
  ) {
    this.revisions = [...secrets]
      .map(([version, { metadata }]) => {
        const { status = "", [WRITTEN_AS]: writtenAs, [INPUTS]: inputs } = metadata.labels ?? {};
        return { version, status, inputs, isOurs: writtenAs === String(version) };
      })
      .sort((left, right) => left.version - right.version);
  }

  /** One round trip. A record can be a megabyte, so only the one in use is read whole. */
  static async read(client: KubeClient, id: ReleaseId): Promise<History> {
    const [namespace, labelSelector] = [id.namespace, recordSelector(id)];
    const lists = await Promise.all([
      client.list(SECRETS, { namespace, labelSelector, metadataOnly: true }),
      client.list(SECRETS, { namespace, labelSelector: `${labelSelector},status=deployed` }),
    ]);
    const secrets = lists.flatMap(({ items }) => items);
    return new History(id, new Map(secrets.map((secret) => [Number(secret.metadata.labels?.version), secret])));
  }

  get last(): Revision | undefined {
    return this.revisions.at(-1);
  }

  /** The Secret of a revision, maybe without its data. */
  secretOf({ version }: Pick<Revision, "version">): LiveObject | undefined {
    return this.secrets.get(version);
  }

  load(client: KubeClient, revision: Revision): Promise<Release> {
    const read = async (secret?: LiveObject): Promise<Release> => {
      const whole = !secret || secret.data ? secret : await client.get(SECRETS, secret.metadata);
      if (!whole) throw this.raced();
      return decodeRecord(whole);
    };
    const release = this.decoded.get(revision.version) ?? read(this.secretOf(revision));
    this.decoded.set(revision.version, release);
    return release;
  }

  /**
   * Records a revision that is about to be rolled out. It is `failed` until it has succeeded: one that a killed run left
   * as pending would make Helm refuse every later command.
   */
  begin(client: KubeClient, release: Release, signature: Signature): Promise<void> {
    const description = "Under way, or stopped short. The next apply finishes it";
    return this.write(client, withStatus(release, "failed", description), signature);
  }

  /** Makes a revision the one in use. */
  async finish(client: KubeClient, release: Release, signature: Signature): Promise<void> {
    const others = this.revisions.filter(({ version }) => version !== release.version);
    const isExpired = ({ version }: Revision): boolean =>
      version > release.version || version <= release.version - KEPT_REVISIONS;
    const retire = async (revision: Revision): Promise<void> => {
      if (isExpired(revision)) return this.delete(client, revision);
      const status = revision.status === "deployed" ? "superseded" : revision.status.replace(/^pending.*/, "failed");
      if (status !== revision.status) await this.write(client, withStatus(await this.load(client, revision), status));
    };
    await Promise.all([this.write(client, withStatus(release, "deployed"), signature), ...others.map(retire)]);
  }

  /** Takes `begin` back, unless the revision was there before. */
  async abandon(client: KubeClient, release: Release): Promise<void> {
    if (!this.revisions.some(({ version }) => version === release.version)) await this.delete(client, release);
  }

  async noteUninstalling(client: KubeClient): Promise<void> {
    if (this.last) await this.write(client, withStatus(await this.load(client, this.last), "uninstalling"));
  }

  /** As `helm uninstall` leaves it. */
  async purge(client: KubeClient): Promise<void> {
    await Promise.all(this.revisions.map((revision) => this.delete(client, revision)));
  }

  /** Leaves the release to Helm. */
  async unsign(client: KubeClient, annotation: string): Promise<void> {
    const patch = { metadata: { labels: { [INPUTS]: null, [WRITTEN_AS]: null }, annotations: { [annotation]: null } } };
    await Promise.all(
      [...this.secrets.values()].map(({ metadata }) =>
        client.mergePatch(SECRETS, metadata, patch).catch(ignoring(404)),
      ),
    );
  }

  private async write(client: KubeClient, release: Release, signature?: Signature): Promise<void> {
    const labels = signature && { [INPUTS]: signature.inputs, [WRITTEN_AS]: String(release.version) };
    const record = await encodeRecord(release, labels ?? {});
    const secret = { ...record, metadata: { ...record.metadata, annotations: signature?.annotations } };
    if (this.secrets.has(release.version)) return void (await client.mergePatch(SECRETS, secret.metadata, secret));
    const made = await client.create(SECRETS, secret, { metadataOnly: true }).catch(async (error: unknown) => {
      if (!hasCode(error, 409)) throw error;
      // A request that was sent again may have got through the first time.
      const found = await client.get(SECRETS, secret.metadata);
      if (!found || toJson(found.data) !== toJson(record.data)) throw this.raced();
      return found;
    });
    this.secrets.set(release.version, made);
  }

  private async delete(client: KubeClient, revision: Pick<Revision, "version">): Promise<void> {
    const metadata = this.secretOf(revision)?.metadata;
    if (metadata) await client.delete(SECRETS, metadata, { preconditions: { uid: metadata.uid } });
  }

  private raced(): ManifestsError {
    const { namespace, name } = this.id;
    return new ManifestsError(`Someone changed the Helm release ${namespace}/${name} during this run. Run again.`);
  }
}

/**
 * A record that names no apply method makes Helm 4 patch as Helm 3 does. With server-side apply, its next upgrade would
 * stop at every field that the set has written.
 */
function withStatus(release: Release, status: string, description = release.info.description): Release {
  return { ...release, apply_method: undefined, info: { ...release.info, status, description } };
}
