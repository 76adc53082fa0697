import { type Agent, request, type RequestOptions } from "node:https";
import {
  type Channel,
  CONNECT_TIMEOUT_MS,
  type HttpRequest,
  type HttpResponse,
  noAnswer,
  SILENCE_TIMEOUT_MS,
} from "./http";

/** One kept connection for each request in flight. It is for proxies, and for servers that offer no HTTP/2. */
export class Http1Channel implements Channel {
  private hasAnswered = false;

  constructor(
    private readonly agent: Agent,
    private readonly options: RequestOptions,
  ) {}

  send({ method, path, headers, body, signal }: HttpRequest): Promise<HttpResponse> {
    // Without the protocol, the SOCKS agent does not recognise its own idle connections.
    const options = { ...this.options, protocol: "https:", agent: this.agent, method, path, headers, signal };
    return new Promise((resolve, reject) => {
      const outgoing = request(options, (response) => {
        this.hasAnswered = true;
        resolve(response);
      });
      const giveUp = (): void => {
        outgoing.destroy(noAnswer());
        // A request that still waits for its proxy has no socket, and so would report nothing.
        reject(noAnswer());
      };
      if (!this.hasAnswered) {
        const timer = setTimeout(giveUp, CONNECT_TIMEOUT_MS).unref();
        outgoing.once("finish", () => clearTimeout(timer)).once("close", () => clearTimeout(timer));
      }
      outgoing.setTimeout(SILENCE_TIMEOUT_MS, giveUp).on("error", reject).end(body);
    });
  }

  close(): void {
    this.agent.destroy();
  }
}
