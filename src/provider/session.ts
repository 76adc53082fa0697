import { checkConnection } from "../connection/check";
import { KubeClient } from "../kube/client";
import type { Patience } from "../kube/requester";
import { toJson } from "../common/json";
import { ManifestsError } from "../common/problem";
import type { Effect } from "../engine";
import { readCredentials } from "../stack/credentials";
import type { RosterEntries } from "../stack/roster";
import { listUnclaimed } from "./handover/unclaimed";
import { Roster } from "./handover/roster";
import { PlannedSets } from "./review/planned-sets";
import type { PlanRecord } from "./review/record";
import { RecentReads } from "./recent-reads";
import { type ValueMap, Values } from "./references";
import type { Call } from "./resource";

export interface ProviderConfig {
  readonly cluster: string;
  readonly values: ValueMap;
  readonly credentials: string | null;
  readonly sets: string;
  readonly other_sets: string | null;
}

/** A plan should fail soon if the cluster is not there, and still ride out a restart. */
const READ_FIRST_CONTACT_MS = 3000;
const READ_MS = 60_000;
/** A new EKS endpoint takes a while to resolve, and an access entry to take effect. */
const NEW_CLUSTER_FIRST_CONTACT_MS = 120_000;
/** The API server remembers a denial for 30 seconds, and each of its replicas does so on its own. */
const NEW_CLUSTER_AUTH_MS = 150_000;
const WRITE_FIRST_CONTACT_MS = 20_000;

/** One configured provider: a cluster, for the length of one plan or apply. */
export class Session {
  readonly reads = new RecentReads();
  readonly planned = new PlannedSets();
  /** During an apply: what the plan listed for each resource, by the name of its set or by its address. */
  readonly approved = new Map<string, PlanRecord>();
  /** What the plans of the sets that this run has destroyed listed. The clean-up deletes what they had to leave. */
  readonly listedForDestroy: Effect[] = [];
  /** The sets that a resource did not destroy, because another instance had applied them since. */
  readonly superseded = new Set<string>();
  roster = new Roster();
  /** Another spelling of the host may still be this cluster, so these sets are never taken for abandoned. */
  otherSets: readonly string[] = [];
  /** Where bookkeeping lives. Undefined while that is not known. */
  namespace: string | undefined;
  /** Whether some resource of this run has been applied to the cluster, or has tried to. */
  hasWritten = false;
  /** Whether this run may have changed which inventories have no instance. A destroy that leaves nothing does not. */
  mayHaveChangedUnclaimed = false;
  private client: KubeClient | undefined;
  private unclaimed: ReturnType<typeof listUnclaimed> | undefined;
  private values = new Values();
  private readonly interrupted = new AbortController();
  private readonly calls = new Set<Promise<unknown>>();

  configure(call: Call, config: ProviderConfig | null): void {
    if (!config?.cluster)
      throw new ManifestsError("The provider has no Cluster. To remove a Cluster, first apply with its sets removed.");
    this.otherSets = JSON.parse(config.other_sets ?? "[]") as string[];
    this.values = new Values(config.values);
    const cluster = config.credentials ? readCredentials(config.credentials, config.cluster) : config.cluster;
    const { connection, errors } = checkConnection(this.values.fill(cluster));
    if (errors.length > 0) return call.fail("The cluster's connection is not valid", new ManifestsError(errors));
    if (this.values.missingIn(toJson(connection.namespace)).length === 0) this.namespace = connection.namespace;
    this.roster = new Roster(JSON.parse(config.sets) as RosterEntries, this.namespace);
    if (this.values.missingIn(cluster).length === 0) this.client = KubeClient.connect(connection);
  }

  /** Whether the connection is known. It is not while the cluster is yet to be created or replaced. */
  get isConnected(): boolean {
    return this.client !== undefined;
  }

  forReading(timeoutMs = READ_MS): KubeClient {
    return this.clientWith({
      until: Date.now() + Math.min(READ_MS, timeoutMs),
      firstContactUntil: Date.now() + READ_FIRST_CONTACT_MS,
    });
  }

  forWriting(timeoutMs: number, isFirstApply: boolean): KubeClient {
    this.hasWritten = true;
    const within = (ms: number): number => Date.now() + Math.min(ms, timeoutMs);
    return this.clientWith({
      until: within(Infinity),
      firstContactUntil: within(isFirstApply ? NEW_CLUSTER_FIRST_CONTACT_MS : WRITE_FIRST_CONTACT_MS),
      authUntil: isFirstApply ? within(NEW_CLUSTER_AUTH_MS) : 0,
    });
  }

  /** Until the run may have changed it, one list serves all its resources. */
  unclaimedSets(client: KubeClient): ReturnType<typeof listUnclaimed> {
    if (this.mayHaveChangedUnclaimed) return listUnclaimed(client, this.namespace ?? "");
    const list = (this.unclaimed ??= listUnclaimed(client, this.namespace ?? ""));
    list.catch(() => (this.unclaimed = undefined));
    return list;
  }

  /** Lets a call answer before this is done. The process still waits for it. */
  readonly inBackground = (work: Promise<void>): void => {
    this.calls.add(work);
    void work.finally(() => this.calls.delete(work));
  };

  async track<T>(call: Call, work: () => Promise<T>): Promise<T> {
    // Messages are of little use without the host, which is no credential.
    call.redactor.hide(() => this.values.labelled().filter(([value]) => !this.isHost(value)));
    const running = work();
    this.calls.add(running);
    return running.finally(() => {
      this.calls.delete(running);
      call.progress.stop();
    });
  }

  interrupt(
    reason: Error = new ManifestsError("The run was interrupted. The next apply picks up where it stopped."),
  ): void {
    this.interrupted.abort(reason);
  }

  /** Stops all work, and waits until leases are released. */
  async end(): Promise<void> {
    this.interrupt();
    while (this.calls.size > 0) await Promise.allSettled(this.calls);
  }

  private isHost(value: unknown): boolean {
    const host = this.client?.requester.transport.connection.host;
    return typeof value === "string" && host?.replace("https://", "") === value.trim().replace("https://", "");
  }

  private clientWith(patience: Patience): KubeClient {
    if (!this.client)
      throw new ManifestsError(
        "The cluster's connection is not known, as when the cluster was destroyed before its sets.",
      );
    return this.client.with({ ...patience, signal: this.interrupted.signal });
  }
}
