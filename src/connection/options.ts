/** A program that prints an `ExecCredential`, such as `aws eks get-token`. */
export interface ExecOptions {
  /** Found on `PATH`, and run without a shell. */
  readonly command: string;
  /** @default - none */
  readonly args?: readonly string[];
  /** Added to the environment. @default - nothing */
  readonly env?: Readonly<Record<string, string>>;
  /** @default "client.authentication.k8s.io/v1beta1" */
  readonly apiVersion?: string;
}

/** Signs EKS tokens in process, with the AWS SDK's credential chain. */
export interface EksLogin {
  /** The EKS cluster's name. */
  readonly name: string;
  readonly region: string;
  /** A role to assume first. @default - the chain's own identity */
  readonly roleArn?: string;
  /** A profile of the shared AWS configuration. @default - the chain's own choice */
  readonly profile?: string;
}

/** How to reach a cluster. Give exactly one of `exec`, `eks`, `token`, and `clientCertificate` with `clientKey`. */
export interface ConnectionOptions {
  /** The API server. It is always reached over https. */
  readonly host: string;
  /** PEM, or base64 of PEM. @default - the system's roots */
  readonly clusterCaCertificate?: string;
  readonly exec?: ExecOptions;
  readonly eks?: EksLogin;
  /** A bearer token. */
  readonly token?: string;
  /** PEM, or base64 of PEM. */
  readonly clientCertificate?: string;
  /** PEM, or base64 of PEM. */
  readonly clientKey?: string;
  /** The name that the server's certificate must have, as behind a tunnel. @default - that of `host` */
  readonly tlsServerName?: string;
  /** An http, https or socks5 proxy. @default - none, whatever the environment says */
  readonly proxyUrl?: string;
  /** Skips the check of the server's certificate. @default false */
  readonly insecure?: boolean;
  /** Where bookkeeping lives, and where objects with no other namespace go. @default "default" */
  readonly namespace?: string;
}
