import type { IncomingHttpHeaders } from "node:http";
import type { Readable } from "node:stream";

export interface HttpRequest {
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** With its query, and without the host's prefix. */
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly signal?: AbortSignal;
}

/** A response whose body is still arriving. A body that is cut short ends with an error. */
export type HttpResponse = Readable & { readonly statusCode?: number; readonly headers: IncomingHttpHeaders };

/** Carries requests to one server, as one TLS identity. */
export interface Channel {
  send(request: HttpRequest): Promise<HttpResponse>;
  close(): void;
}

export const CONNECT_TIMEOUT_MS = 10_000;
/** Just over the minute after which the API server gives a request up. */
export const SILENCE_TIMEOUT_MS = 70_000;

export function noAnswer(): Error {
  return new Error("it did not answer in time");
}
