import { readFileSync } from "node:fs";
import type { STSClientConfig } from "@aws-sdk/client-sts";
import { createCredentialChain, fromEnv, fromNodeProviderChain, fromTokenFile } from "@aws-sdk/credential-providers";
import { parseKnownFiles } from "@smithy/core/config";
import { ProxyAgent } from "proxy-agent";
import { awsProxyFor } from "./aws-proxy";
import type { EksLogin } from "./options";

export interface AwsIdentity {
  readonly credentials: ReturnType<typeof fromEnv>;
  /** For every AWS client on the way to a token. */
  readonly clientConfig: Pick<STSClientConfig, "region" | "profile" | "requestHandler">;
}

const ignore = (): void => undefined;
const SILENT = { debug: ignore, info: ignore, warn: ignore, error: ignore };
const TIMEOUT_MS = 30_000;

/** Who the AWS CLI would be in this environment, and how it would reach AWS. The SDK's own choices differ. */
export async function awsIdentity({ region, profile: chosen }: EksLogin): Promise<AwsIdentity> {
  const { env } = process;
  const profile = chosen || env.AWS_PROFILE || env.AWS_DEFAULT_PROFILE || undefined;
  const settings = (await parseKnownFiles({ ignoreCache: true }))[profile ?? "default"];
  // The SDK would go on to the machine's own role, which is someone else.
  if (profile && !settings) throw new Error(`The AWS profile ${profile} does not exist.`);

  const caBundle = env.AWS_CA_BUNDLE || settings?.ca_bundle;
  const trust = caBundle ? { ca: readFileSync(caBundle) } : {};
  const agent = new ProxyAgent({ ...trust, getProxyForUrl: (url) => awsProxyFor(url, env) });
  const requestHandler = {
    httpAgent: agent,
    httpsAgent: agent,
    requestTimeout: TIMEOUT_MS,
    throwOnRequestTimeout: true,
  };
  const clientConfig = { region, profile, requestHandler };

  // Keys and a web identity in the environment beat a profile that the environment names, but not the profile option.
  const init = {
    profile,
    // A region given here would also replace that of single sign-on.
    clientConfig: { profile, requestHandler },
    parentClientConfig: { region: async () => region },
    logger: SILENT,
    ignoreCache: true,
  };
  const credentials = createCredentialChain(
    ...(chosen ? [] : [fromEnv()]),
    ...(chosen || settings?.role_arn ? [] : [fromTokenFile(init)]),
    fromNodeProviderChain({ ...init, webIdentityTokenFile: "" }),
  );
  return { credentials, clientConfig };
}
