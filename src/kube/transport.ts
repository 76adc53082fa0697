import { Agent } from "node:https";
import { isIP } from "node:net";
import { checkServerIdentity, type ConnectionOptions, createSecureContext } from "node:tls";
import { urlToHttpOptions } from "node:url";
import type { Connection } from "../connection/check";
import type { Credential } from "../connection/credential";
import { Login } from "../connection/login";
import { connectionError } from "./errors";
import type { Channel, HttpRequest, HttpResponse } from "./http";
import { Http1Channel } from "./http1";
import { Http2Channel } from "./http2";
import { Throttle } from "./throttle";

/** What a cluster's default priority level queues for one identity before it refuses any. */
const MOST_REQUESTS = 300;
/** Through a proxy, each request in flight takes a connection of its own. */
const MOST_TUNNELS = 48;

/** Sends single requests over connections that it keeps. It reads no kubeconfig, and follows no redirect. */
export class Transport {
  /** Whether the server has ever answered. */
  hasAnswered = false;
  readonly login: Login;
  readonly throttle: Throttle;
  private readonly prefix: string;
  /** By client certificate, since a connection keeps the identity of its handshake. */
  private readonly channels = new Map<string | undefined, Promise<Channel>>();

  constructor(readonly connection: Connection) {
    this.login = new Login(connection);
    this.throttle = new Throttle(connection.proxyUrl ? MOST_TUNNELS : MOST_REQUESTS);
    this.prefix = new URL(connection.host).pathname.replace(/\/$/, "");
  }

  async send(http: HttpRequest): Promise<HttpResponse> {
    const login = this.login.current(http.signal);
    // Most plugins give a token, for which the handshake need not wait.
    if (this.channels.size === 0 && this.login.canRefresh) void this.channelFor({}).catch(() => undefined);
    const credential = await login;
    const response = await this.sendAs(credential, http);
    if (response.statusCode !== 401 || !this.login.canRefresh) return response;
    response.resume();
    this.login.refused(credential);
    return this.sendAs(await this.login.current(http.signal), http);
  }

  close(): void {
    this.login.stop();
    for (const channel of this.channels.values())
      channel.then(
        (each) => each.close(),
        () => undefined,
      );
  }

  private async sendAs(credential: Credential, request: HttpRequest): Promise<HttpResponse> {
    const authorization = credential.token && { authorization: `Bearer ${credential.token}` };
    // Node.js frames the body of a DELETE only if it is told its length.
    const length = request.body !== undefined && { "content-length": String(Buffer.byteLength(request.body)) };
    const headers = { "user-agent": "cdktf-manifests", ...authorization, ...length, ...request.headers };
    const channel = await this.channelFor(credential);
    try {
      const response = await channel.send({ ...request, path: this.prefix + request.path, headers });
      this.hasAnswered = true;
      return response;
    } catch (error) {
      throw connectionError(error, this.connection);
    }
  }

  private channelFor(credential: Credential): Promise<Channel> {
    const channel = this.channels.get(credential.certificate) ?? this.openChannel(credential);
    this.channels.set(credential.certificate, channel);
    return channel;
  }

  private async openChannel(credential: Credential): Promise<Channel> {
    const { proxyUrl } = this.connection;
    const url = new URL(this.connection.host);
    const { hostname, port } = urlToHttpOptions(url);
    const options = { host: hostname ?? "", port: Number(port ?? 443), ...tlsOptions(this.connection, credential) };
    if (proxyUrl) return new Http1Channel((await import("./proxy-agent")).proxyAgent(proxyUrl), options);
    const channel = new Http2Channel(options, url.origin, new Http1Channel(new Agent({ keepAlive: true }), options));
    channel.warmUp();
    return channel;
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
