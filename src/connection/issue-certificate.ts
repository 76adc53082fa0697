import { generateKeyPairSync, randomBytes, sign } from "node:crypto";
import { isIPv4 } from "node:net";

// Node.js cannot make certificates, and the libraries that can take longer to load than the provider takes to start.

export interface IssuedCertificate {
  readonly certificate: string;
  readonly key: string;
  /** The subject's encoded name, for the certificates that this one signs. */
  readonly subject: Buffer;
}

export interface CertificateRequest {
  readonly commonName: string;
  /** DNS names and IPv4 addresses. */
  readonly hosts?: readonly string[];
  /** Without one, the certificate signs itself and is an authority. */
  readonly issuer?: IssuedCertificate;
}

const DAY_MS = 86_400_000;

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const { length } = body;
  const header = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...header]), body]);
}

const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const oid = (hex: string): Buffer => der(0x06, Buffer.from(hex, "hex"));
const utcTime = (time: number): Buffer =>
  der(0x17, Buffer.from(new Date(time).toISOString().replace(/^\d\d|[-:T]|\.\d+/g, "")));
const extension = (id: Buffer, value: Buffer): Buffer => sequence(id, der(0x04, value));

const ECDSA_WITH_SHA256 = sequence(oid("2a8648ce3d040302"));
const COMMON_NAME = oid("550403");
const BASIC_CONSTRAINTS = oid("551d13");
const ALTERNATIVE_NAMES = oid("551d11");
const VERSION_3 = der(0xa0, der(0x02, Buffer.from([2])));
const TRUE = der(0x01, Buffer.from([0xff]));

/** A P-256 certificate that is good for 30 days, for servers and clients alike. */
export function issueCertificate({ commonName, hosts = [], issuer }: CertificateRequest): IssuedCertificate {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "prime256v1" });
  const subject = sequence(der(0x31, sequence(COMMON_NAME, der(0x0c, Buffer.from(commonName)))));
  const names = hosts.map((host) =>
    isIPv4(host) ? der(0x87, Buffer.from(host.split(".").map(Number))) : der(0x82, Buffer.from(host)),
  );
  const extensions = [extension(BASIC_CONSTRAINTS, issuer ? sequence() : sequence(TRUE))];
  if (names.length > 0) extensions.push(extension(ALTERNATIVE_NAMES, sequence(...names)));
  const unsigned = sequence(
    VERSION_3,
    der(0x02, Buffer.from([1]), randomBytes(15)),
    ECDSA_WITH_SHA256,
    issuer?.subject ?? subject,
    sequence(utcTime(Date.now() - DAY_MS), utcTime(Date.now() + 30 * DAY_MS)),
    subject,
    publicKey.export({ type: "spki", format: "der" }),
    der(0xa3, sequence(...extensions)),
  );
  const signature = der(0x03, Buffer.from([0]), sign("sha256", unsigned, issuer?.key ?? privateKey));
  const lines = sequence(unsigned, ECDSA_WITH_SHA256, signature)
    .toString("base64")
    .replace(/.{1,64}/g, "$&\n");
  return {
    certificate: `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`,
    key: privateKey.export({ type: "sec1", format: "pem" }).toString(),
    subject,
  };
}
