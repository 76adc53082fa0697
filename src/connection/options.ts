/** A program that prints an `ExecCredential`, such as `aws eks get-token`. */
export interface ExecOptions {
  /** The program. It is looked up on `PATH`, and run in the stack's folder with no shell and no standard input. */
  readonly command: string;
  /** Its arguments, one in each item. @default - none */
  readonly args?: readonly string[];
  /** Variables to add to its environment, such as `AWS_PROFILE`. @default - none */
  readonly env?: Readonly<Record<string, string>>;
  /**
   * The version of `ExecCredential` to ask for: `client.authentication.k8s.io/v1` or `v1beta1`. The retired `v1alpha1`
   * is taken as `v1beta1`, with a warning.
   * @default "client.authentication.k8s.io/v1beta1"
   */
  readonly apiVersion?: string;
}

/** Signs EKS tokens in process, with the AWS SDK's credential chain. */
export interface EksLogin {
  /** The EKS cluster's name. */
  readonly name: string;
  /** The cluster's AWS region, such as `eu-west-1`. */
  readonly region: string;
  /**
   * A role to assume, and to log in as. The stack's `AwsProvider` plays no part, so repeat its role here.
   * @default - the identity that the AWS CLI would take
   */
  readonly roleArn?: string;
  /**
   * A profile of the shared AWS configuration. It wins over access keys in the environment.
   * @default - what the AWS CLI would take
   */
  readonly profile?: string;
}

/** How to reach a cluster. Give exactly one of `exec`, `eks`, `token`, and `clientCertificate` with `clientKey`. */
export interface ConnectionOptions {
  /**
   * The API server's address, with or without `https://`, a port and a path prefix. It is always reached over https.
   */
  readonly host: string;
  /**
   * The CA that signed the server's certificate: the PEM text or its base64, not a path. `undefined` is refused, since
   * it usually means an unset variable.
   * @default - the system's roots
   */
  readonly clusterCaCertificate?: string;
  /**
   * Logs in by running a credential plugin, as a kubeconfig's `exec` does. It runs again when its answer expires.
   * @example { command: "aws", args: ["eks", "get-token", "--cluster-name", "prod"] }
   * @default - none
   */
  readonly exec?: ExecOptions;
  /**
   * Logs in to EKS with no AWS CLI. `Cluster.eks` is a shorter way to give this.
   * @example { name: "prod", region: "eu-west-1" }
   * @default - none
   */
  readonly eks?: EksLogin;
  /**
   * Logs in with a bearer token. It is never renewed, so prefer `exec` or `eks` to one that expires.
   * @default - none
   */
  readonly token?: string;
  /** Logs in with a client certificate: the PEM text or its base64. It needs `clientKey`. @default - none */
  readonly clientCertificate?: string;
  /** The private key of `clientCertificate`: the PEM text or its base64. @default - none */
  readonly clientKey?: string;
  /** The name that the server's certificate must have. Set it when `host` is a tunnel. @default - the name in `host` */
  readonly tlsServerName?: string;
  /**
   * An `http`, `https` or `socks5` proxy through which to reach the cluster.
   * @example "socks5://127.0.0.1:1080"
   * @default - none, whatever `HTTPS_PROXY` says
   */
  readonly proxyUrl?: string;
  /**
   * Skips the check of the server's certificate, so anyone in between can take the credential. It excludes
   * `clusterCaCertificate`.
   * @default false
   */
  readonly insecure?: boolean;
  /**
   * Holds each set's inventory and Lease, and the objects for which neither they nor their set name a namespace. It
   * must exist, or be made by the set.
   * @default "default"
   */
  readonly namespace?: string;
}
