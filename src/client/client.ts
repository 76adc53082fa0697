import type { KubeConfig } from "@kubernetes/client-node";
import {
  apply,
  APPLY_ENTRIES,
  type ApplyOptions,
  Approval,
  type DeclaredSet,
  destroy,
  effectsIn,
  emptySet,
  labelOf,
  noticesOf,
  type Plan,
  plan,
  type ProgressEvent,
  type Run,
  setName,
  type SetStatus,
  STANDALONE,
  status,
  timeoutMs,
} from "../engine";
import { checkConnection } from "../connection/check";
import type { ConnectionOptions } from "../connection/options";
import { KubeClient } from "../kube/client";
import { ServerWarnings } from "../kube/warnings";
import { kubeConfigOf } from "../kube/kube-config";
import { formatProblem, ManifestsError, type Problem, refuseIfAny } from "../common/problem";
import { Redactor } from "../manifest/redact";
import { checkShape, options } from "../common/shape";
import { changesIn, type ObjectChange } from "./changes";
import { declarationsIn, declare, type MoreSources, type SetOptions } from "./declare";

export interface RunOptions {
  /** Stops the call promptly and releases the set's Lease. The next run finishes the job. @default - none */
  readonly signal?: AbortSignal;
  /** Is told of each object that is written, awaited or removed, and of each warning. @default - none */
  readonly onProgress?: (event: ProgressEvent) => void;
  /** @internal */
  readonly moreSources?: MoreSources;
}

export interface WriteOptions extends RunOptions {
  /** Sees the changes before the first write. Unless it gives true, nothing is written. @default - go ahead */
  readonly confirm?: (changes: readonly ObjectChange[]) => boolean | Promise<boolean>;
  /** Writes a set even though Terraform manages it. @default false */
  readonly force?: boolean;
}

/** A set to delete. */
export interface DeleteOptions extends Pick<ApplyOptions, "timeout" | "retain" | "forceDestroy"> {
  /** The name that the set was applied under. */
  readonly name: string;
}

export interface StatusOptions extends Pick<RunOptions, "signal"> {
  /** The one set to report on. @default - every set */
  readonly name?: string;
  /** Also finds sets whose bookkeeping is in other namespaces. @default false */
  readonly allNamespaces?: boolean;
}

const FIRST_CONTACT_MS = 3000;
const STATUS_SECONDS = 30;

/** A cluster. It keeps its connections and its credential between calls. */
export class Client {
  private readonly kube: KubeClient;
  private readonly namespace: string;
  private warnings: readonly Problem[];

  constructor(connectionOptions: ConnectionOptions) {
    const { connection, errors, warnings } = checkConnection(connectionOptions);
    refuseIfAny(errors);
    this.kube = KubeClient.connect(connection);
    this.namespace = connection.namespace;
    this.warnings = warnings;
  }

  /** What `apply` would change, as the server's dry run shows it. */
  async diff(set: SetOptions, runOptions: RunOptions = {}): Promise<ObjectChange[]> {
    return this.run(this.declared(set, runOptions), runOptions, async (run) =>
      changesIn(withNotices(run, await plan(run, { isFinal: false })), true),
    );
  }

  /** Makes the cluster match the set, pruning what has left it. Gives what it set out to change. */
  async apply(set: SetOptions, runOptions: WriteOptions = {}): Promise<ObjectChange[]> {
    return this.run(this.declared(set, runOptions), runOptions, async (run) =>
      changesIn(withNotices(run, await apply(run, approval(run, runOptions))), false),
    );
  }

  /** Deletes a set. Gives what it set out to change, which is nothing if there is no such set. */
  async delete(set: DeleteOptions, runOptions: WriteOptions = {}): Promise<ObjectChange[]> {
    const { timeout, retain, forceDestroy } = APPLY_ENTRIES;
    refuseIfAny(checkShape(options({ name: setName, timeout, retain, forceDestroy }), set));
    return this.run(emptySet({ name: set.name, namespace: this.namespace }, set), runOptions, async (run) =>
      changesIn((await destroy(run, approval(run, runOptions))).plan, false),
    );
  }

  /** The sets in the cluster, with their members and how ready each is. */
  async status({ name, allNamespaces, signal }: StatusOptions = {}): Promise<SetStatus[]> {
    const namespace = allNamespaces ? undefined : this.namespace;
    return status(this.patient({ timeout: STATUS_SECONDS }, signal), { name, namespace });
  }

  /**
   * An in-memory configuration for `@kubernetes/client-node`, which must be installed. It shares this client's login,
   * so a plugin's or EKS's token is renewed as it expires.
   * @example client.kubeConfig().makeApiClient(CoreV1Api).listNamespace()
   */
  kubeConfig(): KubeConfig {
    return kubeConfigOf(this.kube.requester.transport);
  }

  close(): void {
    this.kube.close();
  }

  private patient(applyOptions: ApplyOptions, signal: AbortSignal | undefined): KubeClient {
    // CRDs come and go between calls.
    return this.kube.afresh().with({
      signal: signal && AbortSignal.any([signal]),
      until: Date.now() + timeoutMs(applyOptions),
      firstContactUntil: Date.now() + FIRST_CONTACT_MS,
    });
  }

  private declared(set: SetOptions, { onProgress, moreSources }: RunOptions): DeclaredSet {
    const loaded = declare(set, this.namespace, moreSources);
    const { patches, warnings, options: applyOptions } = loaded;
    for (const warning of [...this.warnings, ...warnings])
      onProgress?.({ type: "notice", summary: "Check this", detail: formatProblem(warning) });
    this.warnings = [];
    return { name: set.name, namespace: this.namespace, ...declarationsIn(loaded), patches, options: applyOptions };
  }

  private async run<T>(
    set: DeclaredSet,
    { signal, onProgress }: RunOptions,
    work: (run: Run) => Promise<T>,
  ): Promise<T> {
    const redactor = new Redactor();
    redactor.hideSecrets([...set.manifests, ...set.patches].map(({ object }) => object));
    const report = (event: ProgressEvent): void =>
      onProgress?.({
        ...event,
        ...("detail" in event && { detail: redactor.text(event.detail) }),
        ...("reason" in event && event.reason && { reason: redactor.text(event.reason) }),
      });
    const warnings = new ServerWarnings((text) => redactor.text(text));
    const charts = set.charts?.map((chart) => ({ ...chart, onRendered: redactor.hideSecrets.bind(redactor) }));
    try {
      return await work({
        client: warnings.on(this.patient(set.options, signal)),
        set: { ...set, charts },
        policy: STANDALONE,
        report,
      });
    } catch (error) {
      signal?.throwIfAborted();
      throw error instanceof ManifestsError
        ? new ManifestsError(error.problems.map((problem) => redactor.problem(problem)))
        : error;
    } finally {
      for (const notice of warnings.notices()) report({ type: "notice", ...notice });
    }
  }
}

function withNotices({ report }: Run, planned: Plan): Plan {
  for (const notice of noticesOf(planned)) report({ type: "notice", ...notice });
  return planned;
}

/** A plan is made again if another run got in between. The user is asked again only if it came out differently. */
function approval({ set }: Run, { confirm, force }: WriteOptions): (plan: Plan) => Promise<Approval> {
  let approved: string | undefined;
  return async (proposed) => {
    if (proposed.basis.inventory?.stack && !force) {
      throw new ManifestsError(
        `Terraform manages the set ${labelOf(set)}, and its next apply would undo this. Change it there, or use force.`,
      );
    }
    const changes = confirm ? changesIn(proposed, false) : [];
    const summary = JSON.stringify(changes);
    if (confirm && summary !== approved && !(await confirm(changes)))
      throw new ManifestsError("The changes were not confirmed, so nothing was written.");
    approved = summary;
    return new Approval(effectsIn(proposed));
  };
}

/** Checks the options and gives a client. No request is sent yet, and no kubeconfig is ever read. */
export function connect(connectionOptions: ConnectionOptions): Client {
  return new Client(connectionOptions);
}
