import { addAbortListener } from "node:events";
import { messageOf } from "../common/problem";
import { type Credential, CredentialError } from "./credential";
import { runExecPlugin } from "./exec";
import type { ConnectionOptions } from "./options";

const EARLY_REFRESH_MS = 30_000;

/** One fetch of a credential, shared by all who wait for it. */
interface Renewal {
  readonly credential: Promise<Credential>;
  readonly stopped: AbortController;
  waiting: number;
}

/** Holds the current credential. However many requests wait for it, it is fetched once. */
export class Login {
  private pending: Renewal | undefined;
  private held: Credential | undefined;
  private refreshAt = Infinity;

  constructor(private readonly connection: Omit<ConnectionOptions, "host">) {}

  get canRefresh(): boolean {
    return Boolean(this.connection.exec ?? this.connection.eks);
  }

  /** An abort ends only this caller's wait. The plugin is ended once nobody waits for it. */
  async current(signal?: AbortSignal): Promise<Credential> {
    if (this.held && Date.now() < this.refreshAt) return this.held;
    const renewal = (this.pending ??= this.startRenewal());
    renewal.waiting++;
    let listener: Disposable | undefined;
    try {
      return await new Promise<Credential>((resolve, reject) => {
        listener = signal && addAbortListener(signal, () => reject(signal.reason));
        renewal.credential.then(resolve, reject);
      });
    } finally {
      listener?.[Symbol.dispose]();
      if (--renewal.waiting === 0 && this.pending === renewal) this.stop();
    }
  }

  /** Drops a credential that the server refused, unless another request has replaced it already. */
  refused(credential: Credential): void {
    if (this.held === credential) this.held = undefined;
  }

  /** Ends a plugin that is still running. */
  stop(): void {
    this.pending?.stopped.abort();
    this.pending = undefined;
  }

  private startRenewal(): Renewal {
    const stopped = new AbortController();
    return { credential: this.renew(stopped.signal), stopped, waiting: 0 };
  }

  private async renew(signal: AbortSignal): Promise<Credential> {
    const credential = await this.fetch(signal);
    const lifetime = (credential.expiresAt ?? Infinity) - Date.now();
    // One that looks expired on arrival means a skewed clock; the server's 401 then says when it really is.
    this.refreshAt = lifetime > 0 ? Date.now() + lifetime - Math.min(EARLY_REFRESH_MS, lifetime / 4) : Infinity;
    return (this.held = credential);
  }

  private async fetch(signal: AbortSignal): Promise<Credential> {
    const { exec, eks, token, clientCertificate, clientKey } = this.connection;
    if (exec) return runExecPlugin(exec, signal);
    if (!eks) return { token, certificate: clientCertificate, key: clientKey };
    const { signEksToken } = await import("./eks-token");
    return signEksToken(eks).catch((error: unknown) => {
      throw new CredentialError(
        `No token could be signed for the EKS cluster ${eks.name}: ${messageOf(error)}\nCheck the AWS credentials of this environment, and the profile and roleArn options.`,
      );
    });
  }
}
