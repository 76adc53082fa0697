import type { IncomingMessage } from "node:http";
import { Agent, request, type RequestOptions } from "node:https";
import { isIP } from "node:net";
import { checkServerIdentity, type ConnectionOptions, createSecureContext } from "node:tls";
import { urlToHttpOptions } from "node:url";
import type { Connection } from "../connection/check";
import type { Credential } from "../connection/credential";
import { Login } from "../connection/login";
import { connectionError } from "./errors";

export interface HttpRequest {
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** With its query, and without the host's prefix. */
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly signal?: AbortSignal;
}

const CONNECT_TIMEOUT_MS = 10_000;
/** Just over the minute after which the API server gives a request up. */
const SILENCE_TIMEOUT_MS = 70_000;

/** Sends single requests over connections that it keeps. It reads no kubeconfig, and follows no redirect. */
export class Transport {
  /** Whether the server has ever answered. */
  hasAnswered = false;
  readonly login: Login;
  private readonly prefix: string;
  private route: { readonly certificate?: string; readonly options: Promise<RequestOptions> } | undefined;
  private readonly agents: Agent[] = [];

  constructor(readonly connection: Connection) {
    this.login = new Login(connection);
    this.prefix = new URL(connection.host).pathname.replace(/\/$/, "");
  }

  async send(http: HttpRequest): Promise<IncomingMessage> {
    const credential = await this.login.current(http.signal);
    const response = await this.sendAs(credential, http);
    if (response.statusCode !== 401 || !this.login.canRefresh) return response;
    response.resume();
    this.login.refused(credential);
    return this.sendAs(await this.login.current(http.signal), http);
  }

  close(): void {
    this.login.stop();
    for (const agent of this.agents) agent.destroy();
  }

  private async sendAs(
    credential: Credential,
    { method, path, headers, body, signal }: HttpRequest,
  ): Promise<IncomingMessage> {
    // A connection keeps the identity of its handshake, so a new client certificate needs new connections.
    if (!this.route || this.route.certificate !== credential.certificate) {
      this.route = { certificate: credential.certificate, options: this.optionsFor(credential) };
    }
    const options = await this.route.options;
    const authorization = credential.token && { authorization: `Bearer ${credential.token}` };
    // Node.js frames the body of a DELETE only if it is told its length.
    const length = body !== undefined && { "content-length": Buffer.byteLength(body) };
    const allHeaders = { "user-agent": "cdktf-manifests", ...authorization, ...length, ...headers };

    return new Promise((resolve, reject) => {
      const outgoing = request(
        { ...options, method, path: this.prefix + path, headers: allHeaders, signal },
        (response) => {
          this.hasAnswered = true;
          resolve(response);
        },
      );
      const giveUp = (): void => {
        const error = new Error("it did not answer in time");
        outgoing.destroy(error);
        // A request that still waits for its proxy has no socket, and so would report nothing.
        reject(connectionError(error, this.connection));
      };
      if (!this.hasAnswered) {
        const timer = setTimeout(giveUp, CONNECT_TIMEOUT_MS).unref();
        outgoing.once("finish", () => clearTimeout(timer)).once("close", () => clearTimeout(timer));
      }
      outgoing.setTimeout(SILENCE_TIMEOUT_MS, giveUp);
      outgoing.on("error", (error) => reject(connectionError(error, this.connection)));
      outgoing.end(body);
    });
  }

  private async optionsFor(credential: Credential): Promise<RequestOptions> {
    const { host, proxyUrl } = this.connection;
    const agent = proxyUrl ? (await import("./proxy-agent")).proxyAgent(proxyUrl) : new Agent({ keepAlive: true });
    this.agents.push(agent);
    const { hostname, port } = urlToHttpOptions(new URL(host));
    // Without the protocol, the SOCKS agent does not recognise its own idle connections.
    return { protocol: "https:", hostname, port: port ?? 443, agent, ...tlsOptions(this.connection, credential) };
  }
}

function tlsOptions(
  { clusterCaCertificate, tlsServerName, insecure }: Connection,
  { certificate, key }: Credential,
): ConnectionOptions {
  return {
    // Go trusts any certificate that it is given, so an intermediate CA works with kubectl.
    secureContext: createSecureContext({
      ca: clusterCaCertificate,
      cert: certificate,
      key,
      allowPartialTrustChain: true,
    }),
    // Stated outright, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn it off.
    rejectUnauthorized: !insecure,
    ...(tlsServerName && {
      servername: isIP(tlsServerName) ? "" : tlsServerName,
      checkServerIdentity: (_host, peer) => checkServerIdentity(tlsServerName, peer),
    }),
  };
}
