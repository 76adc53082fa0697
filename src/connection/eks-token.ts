// This file and the AWS SDK form a bundle of their own, which loads only when a cluster logs in to EKS.
import { GetCallerIdentityCommand, STSClient } from "@aws-sdk/client-sts";
import { fromTemporaryCredentials } from "@aws-sdk/credential-providers";
import { getEndpointFromInstructions } from "@smithy/core/endpoints";
import { SignatureV4 } from "@smithy/signature-v4";
import { awsIdentity } from "./aws-identity";
import type { Credential } from "./credential";
import type { EksLogin } from "./options";

/** EKS honours a token for 15 minutes, whatever its X-Amz-Expires says. */
const LIFETIME_MS = 14 * 60_000;

/** An EKS token is a presigned request for the caller's identity, which the cluster sends to STS. */
export async function signEksToken(login: EksLogin, now = new Date()): Promise<Credential> {
  const { name, region, roleArn } = login;
  const { credentials: own, clientConfig } = await awsIdentity(login);
  // The session name is that of `aws eks get-token`, which access entries may have as part of the user name.
  const params = { RoleArn: roleArn, RoleSessionName: "EKSGetTokenAuth" };
  const credentials = await (
    roleArn ? fromTemporaryCredentials({ masterCredentials: own, params, clientConfig }) : own
  )();

  const { config } = new STSClient({ ...clientConfig, credentials });
  const { url } = await getEndpointFromInstructions({}, GetCallerIdentityCommand, { ...config });
  const signer = new SignatureV4({ service: "sts", region, credentials, sha256: config.sha256, applyChecksum: false });
  const { query = {} } = await signer.presign(
    {
      method: "GET",
      protocol: url.protocol,
      hostname: url.hostname,
      path: "/",
      query: { Action: "GetCallerIdentity", Version: "2011-06-15" },
      headers: { host: url.host, "x-k8s-aws-id": name },
    },
    { expiresIn: 60, signingDate: now },
  );
  const presigned = `${url.origin}/?${new URLSearchParams(query as Record<string, string>)}`;
  return {
    token: `k8s-aws-v1.${Buffer.from(presigned).toString("base64url")}`,
    expiresAt: Math.min(now.getTime() + LIFETIME_MS, credentials.expiration?.getTime() ?? Infinity),
  };
}
