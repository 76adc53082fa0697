import { addAbortListener, once } from "node:events";
import { type ClientHttp2Session, type ClientHttp2Stream, connect, constants } from "node:http2";
import { isIP } from "node:net";
import { PassThrough } from "node:stream";
import { type ConnectionOptions, connect as connectTls, type TLSSocket } from "node:tls";
import {
  type Channel,
  CONNECT_TIMEOUT_MS,
  type HttpRequest,
  type HttpResponse,
  noAnswer,
  SILENCE_TIMEOUT_MS,
} from "./http";

/** What kube-apiserver allows on one connection by default. */
const STREAMS_PER_CONNECTION = 100;
/** With the default 64 KiB, a large list would take one round trip for each window. */
const WINDOW_BYTES = 16 * 1024 * 1024;
/** A load balancer forgets an idle connection without telling either end. */
const IDLE_MS = 60_000;

interface Connection {
  /** Undefined if the server chose HTTP/1.1. */
  readonly session: Promise<ClientHttp2Session | undefined>;
  readonly socket: TLSSocket;
  /** The session, once it is there. */
  ready?: ClientHttp2Session;
  requests: number;
}

/** Many requests on each connection, so that a burst to a distant server costs one handshake and not one each. */
export class Http2Channel implements Channel {
  private readonly usable = new Set<Connection>();
  private readonly sockets = new Set<TLSSocket>();
  private hasHttp2 = true;

  constructor(
    private readonly options: ConnectionOptions & { readonly host: string },
    private readonly origin: string,
    private readonly http1: Channel,
  ) {}

  /** Starts the handshake, so that it runs beside whatever the first request still waits for. */
  warmUp(): void {
    if (this.hasHttp2 && this.usable.size === 0) this.open().socket.unref();
  }

  async send(request: HttpRequest): Promise<HttpResponse> {
    if (!this.hasHttp2) return this.http1.send(request);
    const connection = [...this.usable].find(({ requests }) => requests < STREAMS_PER_CONNECTION) ?? this.open();
    // An idle connection must not keep a program from ending.
    if (connection.requests++ === 0) connection.socket.ref();
    const done = (): void => void (--connection.requests === 0 && connection.socket.unref());
    let stream: ClientHttp2Stream | undefined;
    try {
      const session = (connection.ready ??= await unlessAborted(connection.session, request.signal));
      if (!session || session.closed) return await this.send(request);
      const { method, path, headers, body, signal } = request;
      stream = session.request(
        { ":method": method, ":path": path, ...headers },
        { signal, endStream: body === undefined },
      );
      stream.once("close", done).setTimeout(SILENCE_TIMEOUT_MS, () => session.destroy(noAnswer()));
      if (body !== undefined) stream.end(body);
      return await responseOn(stream);
    } catch (error) {
      // After a GOAWAY the server says which requests it never began, and those are safe to send again.
      if (stream?.rstCode === constants.NGHTTP2_REFUSED_STREAM && !this.usable.has(connection))
        return await this.send(request);
      throw error;
    } finally {
      if (!stream) done();
    }
  }

  close(): void {
    for (const socket of this.sockets) socket.destroy();
    this.http1.close();
  }

  private open(): Connection {
    const { host } = this.options;
    const socket = connectTls({
      servername: isIP(host) ? "" : host,
      ...this.options,
      ALPNProtocols: ["h2", "http/1.1"],
    });
    const retire = (): void => void this.usable.delete(connection);
    const timer = setTimeout(() => socket.destroy(noAnswer()), CONNECT_TIMEOUT_MS).unref();
    socket
      .setNoDelay()
      .on("error", retire)
      .once("close", () => (retire(), this.sockets.delete(socket)));
    const start = async (): Promise<ClientHttp2Session | undefined> => {
      await once(socket, "secureConnect").finally(() => clearTimeout(timer));
      if (socket.alpnProtocol !== "h2") {
        this.hasHttp2 = false;
        return void socket.end().resume();
      }
      const settings = { initialWindowSize: WINDOW_BYTES };
      const session = connect(this.origin, { createConnection: () => socket, settings, maxSessionMemory: 1024 });
      session.on("error", retire).on("goaway", retire).once("close", retire);
      session.setTimeout(IDLE_MS, () => (retire(), session.close()));
      return session.once("connect", () => session.destroyed || session.setLocalWindowSize(WINDOW_BYTES));
    };
    const connection: Connection = { session: start(), socket, requests: 0 };
    connection.session.catch(retire);
    this.usable.add(connection);
    this.sockets.add(socket);
    return connection;
  }
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const listener = signal && addAbortListener(signal, () => reject(signal.reason));
    void work.then(resolve, reject).finally(() => listener?.[Symbol.dispose]());
  });
}

/** A stream whose connection is lost ends as if its body were complete. Only its reset code tells the difference. */
function responseOn(stream: ClientHttp2Stream): Promise<HttpResponse> {
  return new Promise((resolve, reject) => {
    let body: PassThrough | undefined;
    const fail = (error: Error): void => (body ? void body.destroy(error) : reject(error));
    const lost = (): void => fail(new Error("the connection was lost"));
    stream.on("error", fail).once("close", () => body?.writableEnded || lost());
    stream.once("response", (headers) => {
      const passing = (body = new PassThrough());
      // Nobody reads a response that was only a refusal, and nobody is left to hear of its end.
      passing.on("error", () => undefined).once("close", () => stream.closed || stream.close(constants.NGHTTP2_CANCEL));
      stream.once("end", () => (stream.rstCode ? lost() : passing.end())).pipe(passing, { end: false });
      resolve(Object.assign(passing, { statusCode: headers[":status"], headers }));
    });
  });
}
