import { createRequire } from "node:module";
import type { KubernetesProvider, KubernetesProviderExec } from "@cdktf/provider-kubernetes/lib/provider";
import { Lazy, Token } from "cdktf";
import { type Connection, DEFAULT_EXEC_API_VERSION } from "../connection/check";
import type { ExecOptions } from "../connection/options";
import { loadPeer } from "../common/optional-peer";
import { hasPlaceholder } from "../common/placeholders";
import { START_SCRIPT } from "../stack/launchers";
import { FOLDER } from "../stack/names";
import type { Binding } from "./binding";
import { CredentialFiles } from "./credential-files";
import { expressionFor, portableTemplate } from "./templates";
import { fitForTerrain } from "./terrain";

/** With no path of its own, the provider would read those in KUBE_CONFIG_PATHS. */
const EMPTY_KUBECONFIG = `${FOLDER.root}/empty-kubeconfig`;

/** The official provider on a cluster's connection. Every argument is set, so that no environment variable fills one. */
export function officialProvider(binding: Binding): KubernetesProvider {
  // Only those who use it pay for loading it.
  const bindings = loadPeer<{ KubernetesProvider: typeof KubernetesProvider }>(
    createRequire(__filename),
    "@cdktf/provider-kubernetes",
    "/lib/provider",
    `${binding.scope.node.path}: ${binding.engine === "bundled" ? "kubernetesProvider" : "the kubernetes_manifest engine"}`,
  );
  const credentials = new CredentialFiles(binding);
  const connection = (): Connection => {
    binding.support.requireValid();
    return credentials.connection;
  };
  const template = (text: string): string => portableTemplate(binding.references.partsOf(text));
  /** @param normalise Does in Terraform, to a value that is a reference, what synth has done to a literal. */
  const option = (
    name: "host" | "clusterCaCertificate" | "clientCertificate" | "clientKey" | "token" | "tlsServerName" | "proxyUrl",
    normalise = (value: string): string => value,
  ): string =>
    Lazy.stringValue({
      produce: () => {
        const value = connection()[name] ?? "";
        return hasPlaceholder(value)
          ? `\${${normalise(expressionFor(binding.references.partsOf(value)))}}`
          : template(value);
      },
    });
  const pem = (value: string): string => `try(base64decode(replace(${value}, "/\\\\s/", "")), ${value})`;
  const exec = (): KubernetesProviderExec | undefined => {
    const plugin = execOf(connection(), binding.engine === "bundled");
    return (
      plugin && {
        apiVersion: plugin.apiVersion ?? DEFAULT_EXEC_API_VERSION,
        command: template(plugin.command),
        args: plugin.args?.map(template),
        // Inside a token, CDKTF does not rewrite the names to snake case.
        env:
          plugin.env &&
          (Token.asAny(
            Object.fromEntries(Object.entries(plugin.env).map(([name, value]) => [name, template(value)])),
          ) as unknown as Record<string, string>),
      }
    );
  };

  class ConnectedProvider extends bindings.KubernetesProvider {
    protected override synthesizeAttributes(): Record<string, unknown> {
      return this.withExec(() => super.synthesizeAttributes());
    }

    protected override synthesizeHclAttributes(): Record<string, unknown> {
      return this.withExec(() => super.synthesizeHclAttributes());
    }

    // The HCL renderer cannot take a lazy block, so it is set at the last moment.
    private withExec(synthesize: () => Record<string, unknown>): Record<string, unknown> {
      this.insecure = connection().insecure ?? false;
      const plugin = exec();
      this.exec = plugin && [plugin];
      return synthesize();
    }
  }

  const provider = new ConnectedProvider(binding.scope, "kubernetes", {
    alias: binding.alias,
    host: option("host", (value) => `"https://\${replace(trimspace(${value}), "/(?i)^https:..|\\\\x2f+$/", "")}"`),
    clusterCaCertificate: option("clusterCaCertificate", pem),
    clientCertificate: option("clientCertificate", pem),
    clientKey: option("clientKey", pem),
    token: option("token", (value) => `trimspace(${value})`),
    tlsServerName: option("tlsServerName"),
    proxyUrl: option("proxyUrl"),
    configPath: EMPTY_KUBECONFIG,
    ...{ configContext: "", configContextAuthInfo: "", configContextCluster: "", username: "", password: "" },
  });
  binding.support.contributions.push({
    construct: provider,
    files: () => [{ path: EMPTY_KUBECONFIG, content: "" }, ...credentials.files],
  });
  return fitForTerrain(provider);
}

function execOf({ exec, eks }: Connection, hasNode: boolean): ExecOptions | undefined {
  if (!eks) return exec;
  const flags = [
    ...(eks.roleArn ? ["--role-arn", eks.roleArn] : []),
    ...(eks.profile ? ["--profile", eks.profile] : []),
  ];
  return hasNode
    ? { command: "/bin/sh", args: [START_SCRIPT, "eks-token", eks.name, eks.region, ...flags] }
    : {
        command: "aws",
        args: ["eks", "get-token", "--output", "json", "--cluster-name", eks.name, "--region", eks.region, ...flags],
      };
}
