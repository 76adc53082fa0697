import { type Command, Option } from "commander";
import { type Client, connect } from "../client/client";
import type { ConnectionOptions } from "../connection/options";
import { readFile } from "../manifest/files";
import type { JsonObject } from "../common/json";
import { ManifestsError } from "../common/problem";
import { SynthesizedStack } from "./synthesized-stack";

const TOKEN_VARIABLE = "CDKTF_MANIFESTS_TOKEN";

export interface ConnectionFlags {
  readonly stack?: string;
  readonly cluster?: string;
  readonly host?: string;
  readonly caFile?: string;
  readonly exec?: string;
  readonly execArg?: string[];
  readonly execApiVersion?: string;
  readonly eks?: string;
  readonly region?: string;
  readonly roleArn?: string;
  readonly profile?: string;
  readonly tokenFile?: string;
  readonly clientCertificateFile?: string;
  readonly clientKeyFile?: string;
  readonly tlsServerName?: string;
  readonly proxyUrl?: string;
  readonly insecure?: boolean;
  readonly clusterNamespace?: string;
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function withConnectionFlags(command: Command): Command {
  const flags = [
    new Option("--stack <folder>", "take the connection from a synthesized stack; other flags override it"),
    new Option("--cluster <alias>", "which of the stack's clusters, if it has several"),
    new Option("--host <url>", "the API server"),
    new Option("--ca-file <file>", "its CA, as PEM or base64 of PEM"),
    new Option("--exec <command>", "a credential plugin"),
    new Option("--exec-arg <argument>", "an argument for the plugin; repeat it for more").argParser(collect),
    new Option("--exec-api-version <version>", "the ExecCredential version to ask the plugin for"),
    new Option("--eks <name>", "sign tokens for this EKS cluster, with the AWS SDK's credentials"),
    new Option("--region <region>", "the EKS cluster's region"),
    new Option("--role-arn <arn>", "a role to assume for EKS"),
    new Option("--profile <name>", "an AWS profile to use for EKS"),
    new Option("--token-file <file>", `a bearer token; or set ${TOKEN_VARIABLE}`),
    new Option("--client-certificate-file <file>", "a client certificate"),
    new Option("--client-key-file <file>", "its key"),
    new Option("--tls-server-name <name>", "the name that the server's certificate must have"),
    new Option("--proxy-url <url>", "an http, https or socks5 proxy"),
    new Option("--insecure", "do not check the server's certificate"),
    new Option("--cluster-namespace <name>", "where bookkeeping lives (default: default)"),
  ];
  return flags.reduce(
    (result, flag) => result.addOption(flag.helpGroup("Connection (a kubeconfig is never read):")),
    command,
  );
}

function defined(values: Record<string, unknown>): JsonObject {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as JsonObject;
}

function stackOf({ stack }: ConnectionFlags): SynthesizedStack | undefined {
  return stack === undefined ? undefined : new SynthesizedStack(stack);
}

export function connectionFrom(flags: ConnectionFlags, stack = stackOf(flags)): ConnectionOptions {
  const { host, tlsServerName, proxyUrl, insecure, region, roleArn, profile } = flags;
  if (stack === undefined && host === undefined)
    throw new ManifestsError("Say where to connect, with --stack or with --host. A kubeconfig is never read.");
  const content = (file: string | undefined): string | undefined =>
    file === undefined ? undefined : readFile(file).text;
  const ifAny = (values: Record<string, unknown>): JsonObject | undefined =>
    Object.keys(defined(values)).length > 0 ? defined(values) : undefined;
  const credential =
    ifAny({
      exec: ifAny({ command: flags.exec, args: flags.execArg, apiVersion: flags.execApiVersion }),
      eks: ifAny({ name: flags.eks, region, roleArn, profile }),
      token: content(flags.tokenFile),
      clientCertificate: content(flags.clientCertificateFile),
      clientKey: content(flags.clientKeyFile),
    }) ?? ifAny({ token: process.env[TOKEN_VARIABLE] || undefined });
  const given = {
    ...defined({
      host,
      tlsServerName,
      proxyUrl,
      insecure,
      clusterCaCertificate: content(flags.caFile),
      namespace: flags.clusterNamespace,
    }),
    ...credential,
  };
  if (stack === undefined) return given as unknown as ConnectionOptions;

  const replaced = [
    ...Object.keys(given),
    ...(credential ? ["exec", "eks", "token", "clientCertificate", "clientKey"] : []),
  ];
  const inherited = Object.entries(stack.connectionOf(flags.cluster)).filter(([name]) => !replaced.includes(name));
  return { ...stack.resolveConnection(Object.fromEntries(inherited)), ...given } as unknown as ConnectionOptions;
}

/** Does some work on the cluster. Ctrl-C stops it and releases its lease; a second one ends the process. */
export async function withClient<T>(
  flags: ConnectionFlags,
  work: (client: Client, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const client = connect(connectionFrom(flags));
  const interrupted = new AbortController();
  const interrupt = (): void =>
    interrupted.abort(new ManifestsError("Interrupted. The next run picks up where this one stopped."));
  process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
  try {
    return await work(client, interrupted.signal);
  } finally {
    client.close();
  }
}
