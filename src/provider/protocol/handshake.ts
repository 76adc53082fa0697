import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createSecureServer, createServer, type ServerHttp2Session } from "node:http2";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import type { TLSSocket } from "node:tls";
import { issueCertificate } from "../../connection/issue-certificate";

const MAGIC_COOKIE = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const PROTOCOL_VERSION = 6;
/** A socket's path may have about a hundred bytes. */
const LONGEST_SOCKET_FOLDER = 70;
const WINDOW_BYTES = 64 * 1024 * 1024;

export function isStartedByTerraform(): boolean {
  return process.env.TF_PLUGIN_MAGIC_COOKIE === MAGIC_COOKIE;
}

/** Listens where only the Terraform that started us can connect, and tells it where, as go-plugin expects. */
export async function listenForTerraform(serve: (connection: ServerHttp2Session) => void): Promise<void> {
  const expected = process.env.PLUGIN_CLIENT_CERT;
  const own = expected ? issueCertificate({ commonName: "localhost", hosts: ["localhost"] }) : undefined;
  const tuning = { maxSessionMemory: 2048, settings: { initialWindowSize: WINDOW_BYTES } };
  // The client's certificate is compared whole. Giving it as a CA makes Node.js parse all the public roots, which is a third of our start-up.
  const server = own
    ? createSecureServer({
        ...tuning,
        cert: own.certificate,
        key: own.key,
        ca: [],
        requestCert: true,
        rejectUnauthorized: false,
      })
    : createServer(tuning);
  server.on("session", (connection: ServerHttp2Session) => {
    const presented = expected && (connection.socket as TLSSocket).getPeerX509Certificate()?.toString();
    if (expected && bodyOf(presented) !== bodyOf(expected)) return connection.destroy();
    connection.setLocalWindowSize(WINDOW_BYTES);
    serve(connection);
  });
  const socket = process.platform === "win32" ? undefined : privateSocketPath();
  await once(socket ? server.listen(socket) : server.listen(0, "127.0.0.1"), "listening");
  const address = socket ? `unix|${socket}` : `tcp|127.0.0.1:${(server.address() as AddressInfo).port}`;
  process.stdout.write(`1|${PROTOCOL_VERSION}|${address}|grpc|${bodyOf(own?.certificate)}\n`);
}

/** A certificate as base64 with no padding. */
function bodyOf(pem = ""): string {
  return pem.replace(/-.*-|[\s=]/g, "");
}

function privateSocketPath(): string {
  const parent = process.env.PLUGIN_UNIX_SOCKET_DIR || tmpdir();
  const folder = mkdtempSync(
    path.join(Buffer.byteLength(parent) > LONGEST_SOCKET_FOLDER ? "/tmp" : parent, "manifests-"),
  );
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  return path.join(folder, "plugin");
}
