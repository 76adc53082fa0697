import { createHash, createHmac } from "node:crypto";

export const urlIn = (token: string) => new URL(Buffer.from(token.replace("k8s-aws-v1.", ""), "base64url").toString());

/** The access key that presigned a request with Signature Version 4, if the signature is right. */
export function isSignedBy(url: URL, clusterName: string, secrets: Record<string, string>) {
  const query = Object.fromEntries(url.searchParams);
  const { "X-Amz-Signature": signature, ...signed } = query;
  const [keyId, ...scope] = (query["X-Amz-Credential"] ?? "").split("/");
  const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");
  const canonicalQuery = Object.keys(signed)
    .sort()
    .map((name) => `${name}=${encodeURIComponent(signed[name])}`)
    .join("&");
  const request = [
    "GET",
    "/",
    canonicalQuery,
    `host:${url.host}`,
    `x-k8s-aws-id:${clusterName}`,
    "",
    "host;x-k8s-aws-id",
    sha256(""),
  ].join("\n");
  const toSign = ["AWS4-HMAC-SHA256", query["X-Amz-Date"], scope.join("/"), sha256(request)].join("\n");
  const expected = [...scope, toSign].reduce(
    (key, part) => createHmac("sha256", key).update(part).digest(),
    Buffer.from(`AWS4${secrets[keyId]}`),
  );
  return expected.toString("hex") === signature ? keyId : undefined;
}
