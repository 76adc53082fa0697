import { setTimeout as delay } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { fromJson } from "../common/json";
import type { ObjectRef } from "../manifest/object";
import { ManifestsError, messageOf } from "../common/problem";
import { ConnectionError, connectionError, hasCode, KubeError } from "./errors";
import type { HttpRequest, HttpResponse } from "./http";
import type { Transport } from "./transport";

/** How long a piece of work goes on retrying. Times are in milliseconds since the epoch. */
export interface Patience {
  /** For passing faults: throttling, a restart, a webhook that is down. */
  readonly until: number;
  /** For a server that has never answered. */
  readonly firstContactUntil: number;
  /** For a refused identity, as on a cluster whose access entry is seconds old. */
  readonly authUntil?: number;
  /** Whether to report a failing webhook at once. */
  readonly skipWebhooks?: boolean;
  readonly signal?: AbortSignal;
  /** Awaited before each attempt to write. */
  readonly beforeWrite?: () => Promise<void> | undefined;
  /** Whether to go ahead of the requests that wait for their turn. */
  readonly urgent?: boolean;
  /** Told what the server warns of when it accepts a write or a dry run. */
  readonly onWarning?: (object: ObjectRef, text: string) => void;
  /** Told why, each time that work has to be tried again. */
  readonly onRetry?: (cause: string) => void;
}

export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await delay(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
}

export function backoffMs(attempt: number): number {
  return Math.min(2000, 50 * 2 ** attempt) * (0.5 + Math.random() / 2);
}

/** A header reads `299 - "text"`. Other codes come from caches on the way, and are not about the object. */
function warningsOf({ headers }: HttpResponse): string[] {
  const warnings = Buffer.from(headers.warning ?? "", "latin1").toString();
  return [...warnings.matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g)].map(([, text = ""]) => text.replace(/\\(.)/g, "$1"));
}

/** Sends requests a bounded number at a time, and retries those that waiting can cure. */
export class Requester {
  constructor(
    readonly transport: Transport,
    readonly patience: Patience,
  ) {}

  /** @param subject The object that the server's warnings would be about. */
  async json<T>(request: HttpRequest, subject?: ObjectRef): Promise<T> {
    const attempt = async (): Promise<string> => {
      const response = await this.send(request);
      if (subject) for (const text of warningsOf(response)) this.patience.onWarning?.(subject, text);
      return this.read(response);
    };
    const text = await this.retrying(() =>
      this.patience.urgent ? attempt() : this.transport.throttle.run(attempt, (error) => hasCode(error, 429)),
    );
    try {
      return fromJson(text) as T;
    } catch {
      throw new ManifestsError(
        `${this.transport.connection.host} did not answer with JSON. Check that it is a Kubernetes API server.`,
      );
    }
  }

  /** A response that goes on, and so takes no place in the queue. */
  stream(request: HttpRequest): Promise<HttpResponse> {
    return this.retrying(() => this.send(request));
  }

  private async send(request: HttpRequest): Promise<HttpResponse> {
    const { signal, beforeWrite } = this.patience;
    signal?.throwIfAborted();
    if (request.method !== "GET") await beforeWrite?.();
    const response = await this.transport.send({ ...request, signal });
    const { statusCode = 0, headers } = response;
    if (statusCode < 300) return response;
    throw new KubeError(statusCode, await this.read(response), Number(headers["retry-after"]) * 1000 || undefined);
  }

  private read(response: HttpResponse): Promise<string> {
    return new Promise<Buffer>((resolve, reject) => {
      const chunks: Buffer[] = [];
      // It may have failed before anyone listened.
      if (response.errored) reject(connectionError(response.errored, this.transport.connection));
      response.on("data", (chunk: Buffer) => chunks.push(chunk));
      response.on("end", () => resolve(Buffer.concat(chunks)));
      response.on("error", (error) => reject(connectionError(error, this.transport.connection)));
    }).then((body) => (response.headers["content-encoding"] === "gzip" ? gunzipSync(body) : body).toString());
  }

  private async retrying<T>(attempt: () => Promise<T>): Promise<T> {
    const { signal } = this.patience;
    for (let count = 0; ; count++) {
      try {
        return await attempt();
      } catch (error) {
        signal?.throwIfAborted();
        const remaining = this.retryUntil(error) - Date.now();
        if (remaining <= 0) throw error;
        this.patience.onRetry?.(messageOf(error));
        const asked = error instanceof KubeError ? error.retryAfterMs : undefined;
        await pause(Math.min(remaining, asked ?? backoffMs(count)), signal);
      }
    }
  }

  private retryUntil(error: unknown): number {
    const { until, firstContactUntil, authUntil = 0, skipWebhooks } = this.patience;
    if (error instanceof ConnectionError && error.isTransient)
      return this.transport.hasAnswered ? until : firstContactUntil;
    if (!(error instanceof KubeError)) return 0;
    if (error.isAuthFailure) return authUntil;
    return error.isTransient && !(skipWebhooks && error.isWebhookFailure) ? until : 0;
  }
}
