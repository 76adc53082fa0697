import { writeFileSync } from "node:fs";
import path from "node:path";
import { toJson } from "../src/common/json";
import type { KubeObject } from "../src/manifest/object";
import { folder } from "../test/support/programs";
import { Project, Workspace } from "../test/support/project";
import type { Access } from "./measure";

/** A way to put objects in a cluster from Terraform. All use server-side apply where they can, and none waits for readiness. */
export type Contender<Input = KubeObject[][]> = (access: Access) => {
  workspace: Workspace;
  declare(input: Input): void;
};

export function peer<Input = KubeObject[][]>(
  provider: Parameters<Workspace["withProviders"]>[0],
  configure: (access: object, input: Input) => object,
): Contender<Input> {
  return ({ host, clusterCaCertificate, exec: { apiVersion, ...exec } }) => {
    const workspace = new Workspace().withProviders(provider);
    const access = { host, cluster_ca_certificate: clusterCaCertificate, exec: { api_version: apiVersion, ...exec } };
    return {
      workspace,
      declare: (input) =>
        writeFileSync(path.join(workspace.root, "main.tf.json"), JSON.stringify(configure(access, input))),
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
  ours: (access) => {
    const workspace = new Project(access);
    const declare = (sets: KubeObject[][]): unknown =>
      workspace.sets(Object.fromEntries(sets.map((objects, index) => [`set${index}`, { objects, wait: false }])));
    return { workspace, declare };
  },
  kubectl_manifest: peer("kubectlProvider", (access, sets) => ({
    provider: { kubectl: { ...access, load_config_file: false } },
    resource: resources("kubectl_manifest", sets.flat(), (object) => ({
      yaml_body: literal(toJson(object)),
      server_side_apply: true,
      wait_for_rollout: false,
    })),
  })),
  kubernetes_manifest: peer("kubernetesProvider", (access, sets) => ({
    provider: { kubernetes: access },
    resource: resources("kubernetes_manifest", sets.flat(), (manifest) => ({ manifest })),
  })),
  helm_release: peer("helmProvider", (access, sets) => {
    const chart = folder({
      "Chart.yaml": "{apiVersion: v2, name: bench, version: 1.0.0}",
      "templates/all.yaml": sets.flat().map(toJson).join("\n---\n"),
    });
    return {
      provider: { helm: { kubernetes: access } },
      resource: { helm_release: { all: { name: "bench", chart, wait: false } } },
    };
  }),
} satisfies Record<string, Contender>;
