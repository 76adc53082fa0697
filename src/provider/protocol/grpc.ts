import type { ServerHttp2Stream } from "node:http2";

// Terraform starts the provider several times for each command, and a gRPC library takes longer to load than all the
// rest. A unary call is one length-prefixed message each way.

export type Method = (request: Uint8Array) => Promise<Uint8Array> | Uint8Array;

const HEADER_BYTES = 5;
const HEADERS = { ":status": 200, "content-type": "application/grpc" };
const UNIMPLEMENTED = 12;

/**
 * gRPC closes a channel that has had no open call for 30 minutes, and the provider would take that for Terraform's
 * end. Terraform opens this stream at the start, so it is left open.
 */
const BROKER_STREAM = "/plugin.GRPCBroker/StartStream";

export function answerCall(stream: ServerHttp2Stream, path: string, methods: ReadonlyMap<string, Method>): void {
  // The caller has gone, so there is nobody to tell.
  stream.on("error", () => undefined);
  if (path === BROKER_STREAM) return;
  const method = methods.get(path);
  if (!method) return stream.respond({ ...HEADERS, "grpc-status": UNIMPLEMENTED }, { endStream: true });
  const chunks: Buffer[] = [];
  stream.on("data", (chunk: Buffer) => chunks.push(chunk));
  stream.on("end", async () => {
    const message = await method(Buffer.concat(chunks).subarray(HEADER_BYTES));
    if (stream.destroyed || stream.closed) return;
    const header = Buffer.alloc(HEADER_BYTES);
    header.writeUInt32BE(message.length, 1);
    stream.respond(HEADERS, { waitForTrailers: true });
    stream.once("wantTrailers", () => stream.sendTrailers({ "grpc-status": 0 }));
    stream.end(Buffer.concat([header, message]));
  });
}
