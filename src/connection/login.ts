import { messageOf } from "../common/problem";
import { type Credential, CredentialError } from "./credential";
import { runExecPlugin } from "./exec";
import type { ConnectionOptions } from "./options";

const EARLY_REFRESH_MS = 30_000;

/** Holds the current credential. However many requests wait for it, it is fetched once. */
export class Login {
  private pending: Promise<Credential> | undefined;
  private held: Credential | undefined;
  private refreshAt = Infinity;
  private stopped = new AbortController();

  constructor(private readonly connection: Omit<ConnectionOptions, "host">) {}

  get canRefresh(): boolean {
    return Boolean(this.connection.exec ?? this.connection.eks);
  }

  async current(): Promise<Credential> {
    if (this.held && Date.now() < this.refreshAt) return this.held;
    return (this.pending ??= this.renew().finally(() => (this.pending = undefined)));
  }

  /** Drops a credential that the server refused, unless another request has replaced it already. */
  refused(credential: Credential): void {
    if (this.held === credential) this.held = undefined;
  }

  /** Ends a plugin that is still running. */
  stop(): void {
    this.stopped.abort();
    // Releasing a lease may still need a credential.
    this.stopped = new AbortController();
  }

  private async renew(): Promise<Credential> {
    const credential = await this.fetch();
    const lifetime = (credential.expiresAt ?? Infinity) - Date.now();
    // One that looks expired on arrival means a skewed clock; the server's 401 then says when it really is.
    this.refreshAt = lifetime > 0 ? Date.now() + lifetime - Math.min(EARLY_REFRESH_MS, lifetime / 4) : Infinity;
    return (this.held = credential);
  }

  private async fetch(): Promise<Credential> {
    const { exec, eks, token, clientCertificate, clientKey } = this.connection;
    if (exec) return runExecPlugin(exec, this.stopped.signal);
    if (!eks) return { token, certificate: clientCertificate, key: clientKey };
    const { signEksToken } = await import("./eks-token");
    return signEksToken(eks).catch((error: unknown) => {
      throw new CredentialError(
        `No token could be signed for the EKS cluster ${eks.name}: ${messageOf(error)}\nCheck the AWS credentials of this environment, and the profile and roleArn options.`,
      );
    });
  }
}
