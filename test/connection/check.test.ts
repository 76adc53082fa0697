import { describe, expect, test } from "vitest";
import { checkConnection } from "../../src/connection/check";
import { issueCertificate } from "../../src/connection/issue-certificate";

const [first, second] = ["first", "second"].map((commonName) => issueCertificate({ commonName }));
const base = { host: "https://example.com", token: "secret" };
const base64 = (text: string) => Buffer.from(text).toString("base64");
const messages = (input: unknown) => checkConnection(input).errors.map(({ message }) => message);

describe("host", () => {
  test.for([
    ["HTTPS://ABC.Example.COM/", "https://abc.example.com"],
    ["  example.com:6443\n", "https://example.com:6443"],
    ["localhost:6443", "https://localhost:6443"],
    ["https://[::1]:6443", "https://[::1]:6443"],
    ["::1", "https://[::1]"],
    ["example.com/k8s/clusters/C-1/", "https://example.com/k8s/clusters/C-1"],
  ])("%j", ([host, expected]) =>
    expect(checkConnection({ ...base, host })).toMatchObject({ errors: [], connection: { host: expected } }),
  );

  test.for([
    ["http://example.com", "only ever travel over https"],
    ["https://user:hunter2@example.com", "may not hold a user name"],
    ["https://undefined", "a variable that is not set"],
    ["https://", "is not a URL"],
    ["https:example.com", "is not a URL"],
    [":6443", "is not a URL"],
    ["exam ple.com", "is not a URL"],
    ["${var.host}", "is not a URL"],
  ])("%j is refused", ([host, message]) => {
    expect(messages({ ...base, host })).toEqual([expect.stringContaining(message)]);
    expect(messages({ ...base, host }).join()).not.toContain("hunter2");
  });
});

describe("the CA", () => {
  const pem = first.certificate;

  test.for([
    pem,
    base64(pem),
    base64(pem).replace(/.{76}/g, "$&\n"),
    pem.replaceAll("\n", "\r\n"),
    `\ufeff  ${pem.replaceAll("\n", "\n  ")}`,
    pem.replaceAll("\n", "\\n"),
    `# our CA\n${pem}`,
  ])("form %#", (clusterCaCertificate) =>
    expect(checkConnection({ ...base, clusterCaCertificate })).toMatchObject({
      errors: [],
      connection: { clusterCaCertificate: pem },
    }),
  );

  test("a bundle keeps both", () => {
    const bundle = pem + second.certificate;
    expect(checkConnection({ ...base, clusterCaCertificate: base64(bundle) }).connection.clusterCaCertificate).toBe(
      bundle,
    );
  });

  test.for([
    [base64(base64(pem)), "encoded twice"],
    [pem.slice(0, 200), "cut short"],
    [base64(pem).slice(0, 300), "cut short"],
    [pem + second.certificate.slice(0, 200), "cut short"],
    [pem.replace(/\n.*\n/, "\n"), "cut short or damaged"],
    ["/etc/kubernetes/ca.crt", "looks like a file path"],
    ["ca.pem", "looks like a file path"],
    [first.key, "is a private key"],
    [base64(first.key), "is a private key"],
    ["something else", "neither PEM nor base64"],
  ])("mistake %#", ([clusterCaCertificate, message]) => {
    const found = messages({ ...base, clusterCaCertificate });
    expect(found).toEqual([expect.stringContaining(message)]);
    expect(found[0]).not.toMatch(/[\w+/]{30}/);
  });
});

describe("options", () => {
  const all = {
    ...base,
    clusterCaCertificate: first.certificate,
    tlsServerName: "a",
    proxyUrl: "http://a",
    insecure: false,
    namespace: "a",
  };

  test.for(Object.keys(all).flatMap((name) => [null, "", " ", 7, [], {}].map((value) => [name, value] as const)))(
    "%s: %j",
    ([name, value]) => {
      expect(messages({ ...all, [name]: value })).toEqual([expect.stringMatching(new RegExp(`^${name} `))]);
    },
  );

  test.for<[unknown, string]>([
    [undefined, "The options argument is missing"],
    [null, "must be an object"],
    [{ token: "a" }, "host is missing"],
    [{ host: "a" }, "There is no credential"],
    [{ ...base, exec: { command: "aws" } }, "more than one credential: exec and token"],
    [{ ...base, clusterCaCertificate: undefined }, "clusterCaCertificate is undefined"],
    [{ ...base, cluster_ca_certificate: "a" }, 'Did you mean "clusterCaCertificate"?'],
    [{ ...base, token: "Bearer abc" }, "without"],
    [{ ...base, insecure: true, clusterCaCertificate: first.certificate }, "would leave clusterCaCertificate unused"],
    [{ host: "a", exec: [{ command: "aws" }] }, "exec must be an object, but is a list"],
    [{ host: "a", exec: { command: "aws", args: ["--cluster-name", undefined] } }, "exec.args[1] is missing"],
    [{ host: "a", exec: { command: "aws", env: [{ name: "A", value: "b" }] } }, "exec.env must be an object"],
    [{ host: "a", exec: { command: "aws", apiVersion: "v1" } }, "exec.apiVersion must be"],
    [{ host: "a", clientKey: first.key }, "go together"],
    [{ host: "a", clientCertificate: first.certificate, clientKey: second.key }, "does not match"],
  ])("%j", ([input, message]) => expect(messages(input)).toEqual([expect.stringContaining(message)]));

  test("all problems come in one report", () => {
    expect(
      messages({ host: "http://a", clusterCaCertificate: "./ca.crt", insecure: "yes", proxyUrl: "ftp://a", tokn: "a" }),
    ).toHaveLength(6);
  });
});
