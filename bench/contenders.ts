import { writeFileSync } from "node:fs";
import path from "node:path";
import { toJson } from "../src/common/json";
import type { KubeObject } from "../src/manifest/object";
import type { ControlPlane } from "../src/testing";
import { folder } from "../test/support/programs";
import { Project, Workspace } from "../test/support/project";

/** A way to put objects in a cluster from Terraform. All use server-side apply where they can, and none waits for readiness. */
export type Contender = (plane: ControlPlane) => { workspace: Workspace; declare(objects: KubeObject[]): void };

function peer(
  provider: Parameters<Workspace["withProviders"]>[0],
  configure: (access: object, objects: KubeObject[]) => object,
): Contender {
  return (plane) => {
    const workspace = new Workspace().withProviders(provider);
    const access = { host: plane.host, cluster_ca_certificate: plane.clusterCaCertificate, token: plane.token };
    return {
      workspace,
      declare: (objects) =>
        writeFileSync(path.join(workspace.root, "main.tf.json"), JSON.stringify(configure(access, objects))),
    };
  };
}

const literal = (text: string): string => text.replace(/([$%])\{/g, "$1$1{");
const isFoundation = ({ kind }: KubeObject): boolean => kind === "Namespace" || kind === "CustomResourceDefinition";

function resources(type: string, objects: KubeObject[], attributes: (object: KubeObject) => object): object {
  const first = objects.flatMap((object, index) => (isFoundation(object) ? [`${type}.o${index}`] : []));
  const entries = objects.map((object, index) => [
    `o${index}`,
    { ...attributes(object), depends_on: isFoundation(object) ? [] : first },
  ]);
  return { [type]: Object.fromEntries(entries) };
}

export const CONTENDERS = {
  ours: (plane) => {
    const workspace = new Project({
      host: plane.host,
      clusterCaCertificate: plane.clusterCaCertificate,
      token: plane.token,
    });
    return { workspace, declare: (objects) => workspace.set(objects, { wait: false }) };
  },
  kubectl_manifest: peer("kubectlProvider", (access, objects) => ({
    provider: { kubectl: { ...access, load_config_file: false } },
    resource: resources("kubectl_manifest", objects, (object) => ({
      yaml_body: literal(toJson(object)),
      server_side_apply: true,
      wait_for_rollout: false,
    })),
  })),
  kubernetes_manifest: peer("kubernetesProvider", (access, objects) => ({
    provider: { kubernetes: access },
    resource: resources("kubernetes_manifest", objects, (manifest) => ({ manifest })),
  })),
  helm_release: peer("helmProvider", (access, objects) => {
    const chart = folder({
      "Chart.yaml": "{apiVersion: v2, name: bench, version: 1.0.0}",
      "templates/all.yaml": objects.map(toJson).join("\n---\n"),
    });
    return {
      provider: { helm: { kubernetes: access } },
      resource: { helm_release: { all: { name: "bench", chart, wait: false } } },
    };
  }),
} satisfies Record<string, Contender>;
