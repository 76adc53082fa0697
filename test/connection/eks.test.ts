import { createServer as createHttpServer, type RequestListener } from "node:http";
import { createServer } from "node:https";
import path from "node:path";
import { text } from "node:stream/consumers";
import { SecretV1 } from "@cdktf/provider-kubernetes/lib/secret-v1";
import { App, LocalBackend, TerraformStack } from "cdktf";
import { afterEach, describe, expect, test, vi } from "vitest";
import { Cluster, Manifests } from "../../src";
import { signEksToken } from "../../src/connection/eks-token";
import { issueCertificate } from "../../src/connection/issue-certificate";
import { startAuthenticator } from "../support/authenticator";
import { useControlPlane } from "../support/cluster";
import { configMap, secret } from "../support/objects";
import { bareEnv, folder, program, run, succeeds } from "../support/programs";
import { listen } from "../support/proxy";
import { isSignedBy, urlIn } from "../support/sts";

const KEYS = { AWS_ACCESS_KEY_ID: "AKIDMADEUP", AWS_SECRET_ACCESS_KEY: "made/up+secret" };
const ROLE_KEYS = { id: "ASIAROLE", secret: "role-secret" };
const ROLE = "arn:aws:iam::111122223333:role/deployer";
const SECRETS = { [KEYS.AWS_ACCESS_KEY_ID]: KEYS.AWS_SECRET_ACCESS_KEY, [ROLE_KEYS.id]: ROLE_KEYS.secret };

/** Stands in for STS. It checks signatures on its own, with no code of the SDK's. */
const sts = {
  url: "",
  privateUrl: "",
  ca: "",
  proxyUrl: "",
  assumed: [] as Record<string, string>[],
  callers: new Set<string>(),
};

const cluster = useControlPlane(async () => {
  const answer: RequestListener = async (request, response) => {
    if (request.method === "POST") {
      const call = Object.fromEntries(new URLSearchParams(await text(request)));
      sts.assumed.push(call);
      const expiry = new Date(Date.now() + 3_600_000).toISOString();
      return response.end(
        `<${call.Action}Response><${call.Action}Result><Credentials><AccessKeyId>${ROLE_KEYS.id}</AccessKeyId><SecretAccessKey>${ROLE_KEYS.secret}</SecretAccessKey><SessionToken>a+b/c=</SessionToken><Expiration>${expiry}</Expiration></Credentials></${call.Action}Result></${call.Action}Response>`,
      );
    }
    const caller = isSignedBy(
      new URL(request.url!, String(request.headers["x-signed-for"])),
      String(request.headers["x-k8s-aws-id"]),
      SECRETS,
    );
    response.writeHead(caller ? 200 : 403).end(caller);
  };
  const service = createHttpServer(answer);
  sts.url = `http://127.0.0.1:${await listen(service)}`;

  // Nothing listens at this address, so only the proxy's tunnels reach the service. It has a CA of its own.
  const own = issueCertificate({ commonName: "sts", hosts: ["localhost"] });
  const hidden = createServer({ cert: own.certificate, key: own.key }, answer);
  const proxy = createHttpServer().on("connect", (_request, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    hidden.emit("connection", socket);
  });
  sts.privateUrl = "https://localhost:1";
  sts.ca = path.join(folder({ ca: own.certificate }), "ca");
  sts.proxyUrl = `http://127.0.0.1:${await listen(proxy)}`;

  const authenticator = await startAuthenticator(async ({ search, origin }) => {
    const verdict = await fetch(`${sts.url}/${search}`, {
      headers: { "x-k8s-aws-id": "prod", "x-signed-for": origin },
    });
    if (!verdict.ok) return undefined;
    const caller = await verdict.text();
    sts.callers.add(caller);
    return caller;
  });
  [service.unref(), proxy.unref(), authenticator].forEach(cluster.closeLater);
  return { controllers: false, apiServerFlags: authenticator.apiServerFlags };
});

afterEach(() => vi.unstubAllEnvs());

function useOnly(env: Record<string, string | undefined>) {
  for (const name of Object.keys(process.env).filter((each) => /^AWS_|_proxy$/i.test(each)))
    vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
}

const NO_KEYS = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
const PROFILES = {
  ".aws/credentials": "[work]\naws_access_key_id = AKIDWORK\naws_secret_access_key = work",
  ".aws/config": `[profile deployer]\nrole_arn = ${ROLE}\nsource_profile = work`,
};
const throughProxy = () => ({ AWS_ENDPOINT_URL_STS: sts.privateUrl, HTTPS_PROXY: sts.proxyUrl, AWS_CA_BUNDLE: sts.ca });
const webIdentity = () => ({
  AWS_ENDPOINT_URL_STS: sts.url,
  AWS_ROLE_ARN: ROLE,
  AWS_WEB_IDENTITY_TOKEN_FILE: path.join(folder({ token: "made-up" }), "token"),
});

test("a profile that does not exist is an error, and no other identity is tried", async () => {
  useOnly({ ...bareEnv(folder(PROFILES)), ...KEYS, AWS_PROFILE: "wrok" });
  await expect(signEksToken({ name: "prod", region: "eu-west-1" })).rejects.toThrow("profile wrok does not exist");
});

describe("the token is that of `aws eks get-token`, under the same keys and clock", () => {
  test.for<[string, object | (() => object), object]>([
    ["eu-west-1", {}, {}],
    ["us-east-1", { AWS_SESSION_TOKEN: "a+b/c=" }, {}],
    ["cn-north-1", {}, {}],
    ["us-gov-west-1", {}, { profile: "work" }],
    ["eu-west-1", {}, { roleArn: ROLE }],
    ["eu-west-1", { AWS_PROFILE: "work" }, {}],
    ["eu-west-1", { ...NO_KEYS, AWS_DEFAULT_PROFILE: "work" }, {}],
    ["eu-west-1", () => ({ ...NO_KEYS, ...webIdentity(), AWS_PROFILE: "work" }), {}],
    ["eu-west-1", throughProxy, { roleArn: ROLE }],
    ["eu-west-1", () => ({ ...NO_KEYS, ...throughProxy(), AWS_PROFILE: "deployer" }), {}],
    ["eu-west-1", () => ({ ...NO_KEYS, ...webIdentity(), ...throughProxy() }), {}],
  ])("%s %j %j", async ([region, extra, options]: [string, any, any]) => {
    const env = {
      ...bareEnv(folder(PROFILES)),
      ...KEYS,
      ...(options.roleArn && { AWS_ENDPOINT_URL_STS: sts.url }),
      ...(typeof extra === "function" ? extra() : extra),
    };
    const flags = [
      ...(options.profile ? ["--profile", options.profile] : []),
      ...(options.roleArn ? ["--role-arn", options.roleArn] : []),
    ];
    const args = ["-m", "awscli", "eks", "get-token", "--cluster-name", "prod", "--region", region, ...flags];
    const theirs = urlIn(
      JSON.parse((await succeeds(run(program("aws", "python"), args, { env }))).stdout).status.token,
    );

    useOnly(env);
    const clock = new Date(
      theirs.searchParams.get("X-Amz-Date")!.replace(/(....)(..)(..)T(..)(..)/, "$1-$2-$3T$4:$5:"),
    );
    const ours = urlIn((await signEksToken({ name: "prod", region, ...options }, clock)).token!);
    expect([ours.origin, Object.fromEntries(ours.searchParams)]).toEqual([
      theirs.origin,
      Object.fromEntries(theirs.searchParams),
    ]);
  });
});

test("Cluster.eks applies with no AWS CLI, also through the official provider and under a role", async () => {
  const box = await cluster.sandbox();
  const project = box.project.withProviders("kubernetesProvider");
  const synth = (name: string) => {
    const app = new App({ outdir: project.root });
    const stack = new TerraformStack(app, "test");
    new LocalBackend(stack, { path: project.statePath });
    const certificateAuthority = Buffer.from(box.plane.clusterCaCertificate).toString("base64");
    const eks = Cluster.eks(stack, "eks", {
      name,
      region: "eu-west-1",
      endpoint: box.plane.host,
      certificateAuthority,
      roleArn: ROLE,
      namespace: box.namespace,
    });
    new Manifests(stack, "app", { cluster: eks, objects: [configMap("a")] });
    new SecretV1(stack, "typed", {
      provider: eks.kubernetesProvider,
      metadata: { name: "typed", namespace: box.namespace },
    });
    app.synth();
    return project;
  };
  // Neither provider may count on a node from PATH, nor reach STS but through the proxy.
  Object.assign(project.env, throughProxy(), { PATH: folder(), CDKTF_MANIFESTS_NODE: process.execPath });
  expect((await synth("prod").planFails()).text).toContain("No token could be signed for the EKS cluster prod");

  Object.assign(project.env, KEYS);
  await project.apply();
  expect(await box.exist(configMap("a"), secret("typed", {}))).toEqual([true, true]);
  expect([...sts.callers]).toEqual([ROLE_KEYS.id]);
  expect(sts.assumed.at(-1)).toMatchObject({ RoleArn: ROLE, RoleSessionName: "EKSGetTokenAuth" });
  expect(project.stateText).not.toContain("k8s-aws-v1");
  expect((await synth("staging").planFails()).text).toContain("did not accept the credential (401)");
});
