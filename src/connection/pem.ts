import { createPrivateKey, X509Certificate } from "node:crypto";
import { ManifestsError } from "../common/problem";

// No message here quotes its input: it may be a private key.

const BEGIN = "-----BEGIN ";
const BLOCKS = /-----BEGIN ([A-Z\d ]+)-----([^-]*)-----END \1-----/g;

function fromBase64(text: string): string {
  return Buffer.from(text, "base64").toString();
}

/** The PEM blocks in PEM or in base64 of PEM, each in its standard layout. */
function blocksIn(input: string, wanted: string): { label: string; pem: string }[] {
  const text = input.includes(BEGIN) ? input : fromBase64(input);
  if (!text.includes(BEGIN)) {
    if (fromBase64(text).includes(BEGIN))
      throw new ManifestsError("is base64-encoded twice. Encode it once, or not at all.");
    if (/^\s*([.~/]|[a-z]:\\)|\.(pem|crt|cer|key)\s*$/i.test(input)) {
      throw new ManifestsError("looks like a file path. Give the file's contents.");
    }
    throw new ManifestsError(`is neither PEM nor base64 of PEM. Give ${wanted}.`);
  }
  if (text.includes("ENCRYPTED")) throw new ManifestsError("is an encrypted private key. Give it unencrypted.");
  // Variables and JSON files often carry PEM with its line breaks spelled out, or turned into spaces.
  const blocks = [...text.replace(/\\[rn]/g, "\n").matchAll(BLOCKS)].map(([, label = "", body = ""]) => {
    const lines = body.replace(/\s/g, "").replace(/.{1,64}/g, "$&\n");
    return { label, pem: `${BEGIN}${label}-----\n${lines}-----END ${label}-----\n` };
  });
  if (blocks.length < text.split(BEGIN).length - 1)
    throw new ManifestsError("is cut short: its END line is missing. Copy all of it.");
  return blocks;
}

export function readCertificates(input: string): string {
  const blocks = blocksIn(input, "a certificate");
  const certificates = blocks.filter(({ label }) => label === "CERTIFICATE").map(({ pem }) => pem);
  if (certificates.length === 0) {
    const found = blocks.some(({ label }) => label.endsWith("PRIVATE KEY")) ? "a private key" : "PEM";
    throw new ManifestsError(`is ${found}, not a certificate. Give the certificate.`);
  }
  try {
    certificates.forEach((pem) => new X509Certificate(pem));
  } catch {
    throw new ManifestsError("is cut short or damaged: it does not parse as a certificate. Copy it again.");
  }
  return certificates.join("");
}

export function readPrivateKey(input: string): string {
  const key = blocksIn(input, "a private key").find(({ label }) => label.endsWith("PRIVATE KEY"));
  if (!key) throw new ManifestsError("is not a private key. Give the key that belongs to clientCertificate.");
  try {
    createPrivateKey(key.pem);
  } catch {
    throw new ManifestsError("is cut short or damaged: it does not parse as a private key. Copy it again.");
  }
  return key.pem;
}

export function isPair(certificate: string, key: string): boolean {
  return new X509Certificate(certificate).checkPrivateKey(createPrivateKey(key));
}
