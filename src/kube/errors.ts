import type { V1Status, V1StatusCause } from "@kubernetes/client-node";
import type { Connection } from "../connection/check";
import { CredentialError } from "../connection/credential";
import { ManifestsError, messageOf } from "../common/problem";

export type ConnectionFault = "lookup" | "network" | "authority" | "name" | "tls";

/** No answer came from the API server. */
export class ConnectionError extends ManifestsError {
  constructor(
    readonly fault: ConnectionFault,
    message: string,
  ) {
    super(message);
  }

  /** Whether waiting could help. A wrong certificate stays wrong. */
  get isTransient(): boolean {
    return this.fault === "lookup" || this.fault === "network";
  }
}

export function connectionError(error: unknown, { host, proxyUrl, clusterCaCertificate }: Connection): ConnectionError {
  const { code = "", reason, hostname } = error as NodeJS.ErrnoException & { reason?: string; hostname?: string };
  const detail = messageOf(error) || code;
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") {
    return new ConnectionError(
      "name",
      `The certificate of ${host} is for another host name: ${reason}.\nCorrect host, or behind a tunnel set tlsServerName to one of those names.`,
    );
  }
  if (/^CERT_(HAS_EXPIRED|NOT_YET_VALID)$/.test(code)) {
    return new ConnectionError(
      "tls",
      `The certificate of ${host} is not valid now: ${detail}. Check this machine's clock.`,
    );
  }
  if (/SELF_SIGNED|UNABLE_TO_(GET|VERIFY)|CERT_SIGNATURE|CERT_UNTRUSTED|INVALID_CA/.test(code)) {
    const trusted = clusterCaCertificate ? "the CA in clusterCaCertificate" : "a CA that this system trusts";
    return new ConnectionError(
      "authority",
      `The certificate of ${host} is not signed by ${trusted}. Set clusterCaCertificate to this cluster's CA.`,
    );
  }
  if (code === "EPROTO" || /^ERR_(SSL|OSSL)_/.test(code)) {
    const cause = /alert/i.test(detail) ? "It refused the client certificate" : "Check that the port serves https";
    return new ConnectionError("tls", `The TLS handshake with ${host} failed (${code}). ${cause}.`);
  }
  if (code === "ENOTFOUND" || code === "EAI_AGAIN") {
    return new ConnectionError(
      "lookup",
      `The name ${hostname ?? host} does not resolve (${code}). Check its spelling; a private endpoint resolves only inside its network.`,
    );
  }
  const route = proxyUrl ? ` through the proxy ${new URL(proxyUrl).host}` : "";
  return new ConnectionError(
    "network",
    `Cannot reach ${host}${route}: ${detail}. Check the address, and that this machine may connect to it.`,
  );
}

const MISSING_RIGHT =
  /User "(?<user>.*)" cannot (?<verb>\S+) resource "(?<resource>[^"]+)" in API group "(?<group>[^"]*)"(?: in the namespace "(?<namespace>[^"]+)")?/;
const WEBHOOK_FAILURE = /failed calling webhook "([^"]+)"|conversion webhook for .* failed/;
/** Refusals that only mean that a controller has not caught up with something made a moment ago. */
const NOT_CAUGHT_UP =
  /status unknown for quota|serviceaccount "default" not found|not yet ready to handle request|because it is being terminated|custom resource definition is terminating/;

/** The API server, or something in front of it, answered with a failure. */
export class KubeError extends ManifestsError {
  /** The server's own words, with no markup. */
  readonly said: string;
  readonly causes: readonly V1StatusCause[];
  readonly details: V1Status["details"];

  constructor(
    readonly code: number,
    body: string,
    readonly retryAfterMs?: number,
  ) {
    const status = statusIn(body);
    const said = plainText(status?.message ?? body);
    super(explain(code, said, status !== undefined));
    this.said = said;
    this.details = status?.details;
    this.causes = status?.details?.causes ?? [];
  }

  /** The identity that RBAC refused, if that is what happened. */
  get deniedUser(): string | undefined {
    return this.code === 403 ? MISSING_RIGHT.exec(this.said)?.groups?.user : undefined;
  }

  /** Whether the identity was refused, and not what it sent. */
  get isAuthFailure(): boolean {
    const isAdmission = /admission webhook|is forbidden: (?!User )/.test(this.said);
    return this.code === 401 || (this.code === 403 && !isAdmission);
  }

  get isWebhookFailure(): boolean {
    return WEBHOOK_FAILURE.test(this.said);
  }

  get failedWebhook(): string | undefined {
    return WEBHOOK_FAILURE.exec(this.said)?.[1];
  }

  /** Server-side apply reports a body that does not fit the schema as an internal error. */
  get isSchemaMismatch(): boolean {
    return /failed to create typed patch object|failed to convert new object|strict decoding error|cannot be handled as a|error decoding (YAML|patch)/.test(
      this.said,
    );
  }

  /** Server-side apply cannot read the live object, or cannot convert it to a version that its managers once used. */
  get isMergeFailure(): boolean {
    const failure = /field not declared in schema|failed to (create typed live object|prune fields|merge config)/;
    return this.code === 500 && failure.test(this.said) && !this.isWebhookFailure;
  }

  get isTransient(): boolean {
    if (
      this.isSchemaMismatch ||
      this.isMergeFailure ||
      this.said.includes("denied the request") ||
      /too large|larger than max/.test(this.said)
    )
      return false;
    return this.code === 429 || this.code >= 500 || this.isWebhookFailure || NOT_CAUGHT_UP.test(this.said);
  }
}

function statusIn(body: string): V1Status | undefined {
  try {
    const status = JSON.parse(body) as V1Status;
    return status.kind === "Status" && typeof status.message === "string" ? status : undefined;
  } catch {
    return undefined;
  }
}

const HTML_PAGE = /(<|\\u003c)(!doctype|html|head|body|h1)\b.*((<|\\u003c)\/\w+(>|\\u003e)|$)/is;

function plainText(text: string): string {
  return text.replace(HTML_PAGE, "(an HTML page)").trim();
}

function explain(code: number, said: string, isStatus: boolean): string {
  if (code === 401) {
    return "The cluster did not accept the credential (401). Check that it is current and meant for this cluster; on EKS, that the identity has an access entry.";
  }
  if (code >= 300 && code < 400) {
    return `The server answered with a redirect (${code}), and credentials never follow one. Set host to the API server itself.`;
  }
  const right = MISSING_RIGHT.exec(said)?.groups;
  if (right) {
    const resource = [right.resource, right.group].filter(Boolean).join(".");
    const place = right.namespace ? `in the namespace ${right.namespace}` : "at the cluster scope";
    return `${right.user} may not ${right.verb} ${resource} ${place} (403). Grant that right with a role and a binding.`;
  }
  if (!isStatus) return `The server answered ${code}: ${said.slice(0, 300) || "(nothing)"}`;
  return code === 429 || code > 500 ? `The server answered ${code}: ${said}` : said;
}

export function hasCode(error: unknown, ...codes: number[]): error is KubeError {
  return error instanceof KubeError && codes.includes(error.code);
}

export function isMissingNamespace(error: unknown): boolean {
  return hasCode(error, 404) && error.details?.kind === "namespaces";
}

/** For `.catch`: these answers mean "there is nothing", and every other failure stands. */
export function ignoring(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  };
}

/** Whether we never got as far as being someone whom the cluster would answer. */
export function isAccessFailure(error: unknown): boolean {
  return (
    error instanceof ConnectionError ||
    error instanceof CredentialError ||
    (error instanceof KubeError && error.isAuthFailure)
  );
}
