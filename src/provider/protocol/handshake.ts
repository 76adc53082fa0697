import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createSecureServer, createServer, type Http2SecureServer, type Http2Server } from "node:http2";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { issueCertificate } from "../../connection/issue-certificate";

const MAGIC_COOKIE = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const PROTOCOL_VERSION = 6;
/** A socket's path may have about a hundred bytes. */
const LONGEST_SOCKET_FOLDER = 70;
export const WINDOW_BYTES = 64 * 1024 * 1024;

export function isStartedByTerraform(): boolean {
  return process.env.TF_PLUGIN_MAGIC_COOKIE === MAGIC_COOKIE;
}

/** Listens where only the Terraform that started us can connect, and tells it where, as go-plugin expects. */
export async function listenForTerraform(prepare: (server: Http2Server | Http2SecureServer) => void): Promise<void> {
  const clientCertificate = process.env.PLUGIN_CLIENT_CERT;
  const own = clientCertificate ? issueCertificate({ commonName: "localhost", hosts: ["localhost"] }) : undefined;
  const tuning = { maxSessionMemory: 2048, settings: { initialWindowSize: WINDOW_BYTES } };
  const server = own
    ? createSecureServer({
        ...tuning,
        cert: own.certificate,
        key: own.key,
        ca: clientCertificate,
        requestCert: true,
        rejectUnauthorized: true,
      })
    : createServer(tuning);
  prepare(server);
  const socket = process.platform === "win32" ? undefined : privateSocketPath();
  await once(socket ? server.listen(socket) : server.listen(0, "127.0.0.1"), "listening");
  const address = socket ? `unix|${socket}` : `tcp|127.0.0.1:${(server.address() as AddressInfo).port}`;
  const certificate = own?.certificate.replace(/-.*-|[\n=]/g, "") ?? "";
  process.stdout.write(`1|${PROTOCOL_VERSION}|${address}|grpc|${certificate}\n`);
}

function privateSocketPath(): string {
  const parent = process.env.PLUGIN_UNIX_SOCKET_DIR || tmpdir();
  const folder = mkdtempSync(
    path.join(Buffer.byteLength(parent) > LONGEST_SOCKET_FOLDER ? "/tmp" : parent, "manifests-"),
  );
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  return path.join(folder, "plugin");
}
