import * as v from "valibot";
import { isObject } from "../common/json";
import { hasPlaceholder } from "../common/placeholders";
import { type Findings, ManifestsError, messageOf, refuseIfAny } from "../common/problem";
import { checkShape, formatted, namespaceName, options, text, textMap } from "../common/shape";
import { readHost, readProxyUrl } from "./address";
import { fitsInHeader } from "./credential";
import type { ConnectionOptions, ExecOptions } from "./options";
import { isPair, readCertificates, readPrivateKey } from "./pem";

const EXEC_GROUP = "client.authentication.k8s.io";
export const DEFAULT_EXEC_API_VERSION = `${EXEC_GROUP}/v1beta1`;
const RETIRED_EXEC_API_VERSION = `${EXEC_GROUP}/v1alpha1`;

function shapedLike(pattern: RegExp, example: string): v.GenericSchema<string> {
  return formatted({ pattern, advice: `It must look like ${example}.` });
}

export const EKS_ENTRIES = {
  name: shapedLike(/^[a-z\d][\w-]*$/i, "my-cluster: the cluster's name, not its ARN"),
  region: shapedLike(/^[a-z]+(-[a-z]+)+-\d+$/, "eu-west-1"),
  roleArn: v.optional(shapedLike(/^arn:[\w-]+:iam::\d{12}:role\/\S+$/, "arn:aws:iam::111122223333:role/deployer")),
  profile: v.optional(text),
};

export const CONNECTION_ENTRIES = {
  host: text,
  clusterCaCertificate: v.optional(text),
  exec: v.optional(
    options({
      command: text,
      args: v.optional(v.array(text)),
      env: v.optional(textMap),
      apiVersion: v.optional(v.picklist([`${EXEC_GROUP}/v1`, DEFAULT_EXEC_API_VERSION, RETIRED_EXEC_API_VERSION])),
    }),
  ),
  eks: v.optional(options(EKS_ENTRIES)),
  token: v.optional(text),
  clientCertificate: v.optional(text),
  clientKey: v.optional(text),
  tlsServerName: v.optional(shapedLike(/^[\w.:-]+$/, "kubernetes.default: a name, with no scheme")),
  proxyUrl: v.optional(text),
  insecure: v.optional(v.boolean()),
  namespace: v.optional(namespaceName),
};

function readToken(input: string): string {
  if (!fitsInHeader(input.trim()))
    throw new ManifestsError('holds a space or a special character. Give the token alone, without "Bearer".');
  return input.trim();
}

const READERS = {
  host: readHost,
  clusterCaCertificate: readCertificates,
  token: readToken,
  clientCertificate: readCertificates,
  clientKey: readPrivateKey,
  proxyUrl: readProxyUrl,
};

/** A connection whose values are all in their one standard form. */
export interface Connection extends ConnectionOptions {
  readonly namespace: string;
}

export interface CheckedConnection extends Findings {
  /** Only of use if there are no errors. */
  readonly connection: Connection;
}

/** Finds every problem of a connection at once. Values that are still placeholders are not judged. */
export function checkConnection(input: unknown): CheckedConnection {
  const findings: Findings = { errors: checkShape(options(CONNECTION_ENTRIES), input), warnings: [] };
  const given = isObject(input) ? input : {};
  const refuse = (message: string): void => void findings.errors.push({ message });

  const read: Partial<Record<keyof typeof READERS, string>> = {};
  for (const name of Object.keys(READERS) as (keyof typeof READERS)[]) {
    const value = given[name];
    if (typeof value !== "string" || value.trim() === "" || hasPlaceholder(value)) continue;
    try {
      read[name] = READERS[name](value);
    } catch (error) {
      refuse(`${name} ${messageOf(error)}`);
    }
  }
  if (isObject(input)) credentialProblems(given).forEach(refuse);
  if (read.clientCertificate && read.clientKey && !isPair(read.clientCertificate, read.clientKey)) {
    refuse("clientKey does not match clientCertificate. Give the key that the certificate was issued for.");
  }
  if (given.insecure === true && given.clusterCaCertificate !== undefined) {
    refuse(
      "insecure would leave clusterCaCertificate unused. Remove insecure, and set tlsServerName if the name differs.",
    );
  }

  const connection = { ...given, ...read, namespace: given.namespace ?? "default" } as unknown as Connection;
  return { ...findings, connection: { ...connection, exec: withCurrentApiVersion(connection.exec, findings) } };
}

function credentialProblems(given: Record<string, unknown>): string[] {
  const has = (name: string): boolean => given[name] !== undefined;
  const problems: string[] = [];
  const credentials = ["exec", "eks", "token"].filter(has);
  if (has("clientCertificate") || has("clientKey")) credentials.push("clientCertificate");
  if (credentials.length === 0) {
    problems.push(
      "There is no credential. Give exec, token, or clientCertificate with clientKey. No kubeconfig is ever read.",
    );
  }
  if (credentials.length > 1)
    problems.push(`There is more than one credential: ${credentials.join(" and ")}. Keep one.`);
  if (has("clientCertificate") !== has("clientKey"))
    problems.push("clientCertificate and clientKey go together. Give both.");
  // Unlike with other options, taking this as "not given" would change whom we trust.
  if ("clusterCaCertificate" in given && !has("clusterCaCertificate")) {
    problems.push(
      "clusterCaCertificate is undefined. Set the variable it comes from, or leave it out to trust the system's roots.",
    );
  }
  return problems;
}

function withCurrentApiVersion(exec: ExecOptions | undefined, { warnings }: Findings): ExecOptions | undefined {
  if (exec?.apiVersion !== RETIRED_EXEC_API_VERSION) return exec;
  warnings.push({
    message: `exec.apiVersion ${RETIRED_EXEC_API_VERSION} was removed in Kubernetes 1.24, so ${DEFAULT_EXEC_API_VERSION} is used. Change it to that.`,
  });
  return { ...exec, apiVersion: DEFAULT_EXEC_API_VERSION };
}

export function requireConnection(input: unknown): Connection {
  const { connection, errors } = checkConnection(input);
  refuseIfAny(errors);
  return connection;
}
