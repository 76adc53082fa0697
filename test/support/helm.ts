import path from "node:path";
import type { ControlPlane } from "../../src/testing";
import type { Sandbox } from "./cluster";
import { bareEnv, folder, program, run, succeeds } from "./programs";
import type { Project } from "./project";

export type HelmVersion = "helm" | "helm3" | "tooOldHelm";

/** A PATH with this Helm first. CDKTF asks Terraform for its version at synth, if a stack has `terraform_data`. */
export const pathWith = (version: HelmVersion = "helm") =>
  `${path.dirname(program(version, "helm"))}:${path.dirname(program("terraform"))}:${bareEnv("").PATH}`;

/** Synth is synchronous, so tests that run side by side can each have their own Helm. */
export function withPath<T>(value: string, work: () => T): T {
  const before = process.env.PATH;
  process.env.PATH = value;
  try {
    return work();
  } finally {
    process.env.PATH = before;
  }
}

/** A chart's folder. Objects become one template, in which their strings are rendered. */
export function chart(templates: (object | string)[], files: Record<string, string> = {}) {
  const texts = templates.map((each) => (typeof each === "string" ? each : JSON.stringify(each)));
  return folder({
    "Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
    "templates/all.yaml": texts.join("\n---\n"),
    ...files,
  });
}

export const when = (condition: string, object: object) =>
  `{{ if ${condition} }}\n${JSON.stringify(object)}\n{{ end }}`;

export function annotated(object: any, annotations: Record<string, string>) {
  return {
    ...object,
    metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...annotations } },
  };
}

export function hook(events: string, object: object, { weight, policy }: { weight?: number; policy?: string } = {}) {
  return annotated(object, {
    "helm.sh/hook": events,
    ...(weight !== undefined && { "helm.sh/hook-weight": String(weight) }),
    ...(policy && { "helm.sh/hook-delete-policy": policy }),
  });
}

/** Real Helm, as an administrator. */
export function realHelm(plane: ControlPlane, namespace: string, version: HelmVersion = "helm") {
  const env = { ...bareEnv(folder()), KUBECONFIG: plane.kubeconfig };
  return (args: string[], values?: object) =>
    succeeds(
      run(program(version, "helm"), [...args, `--namespace=${namespace}`, ...(values ? ["--values=-"] : [])], {
        env,
        input: JSON.stringify(values),
      }),
    );
}

/** A sandbox whose project has Helm, at synth and in Terraform. */
export function chartBox<Box extends Sandbox>(box: Box, version: HelmVersion = "helm") {
  const { project, plane, namespace } = box;
  project.env.PATH = pathWith(version);
  const sets = (all: Record<string, object>) => withPath(pathWith(version), () => project.sets(all));
  return Object.assign(box, {
    sets,
    helm: realHelm(plane, namespace, version),
    synth: (...args: Parameters<Project["synth"]>) => withPath(pathWith(version), () => project.synth(...args)),
    /** One set with one release, `web`. */
    release: (location: string, values: object, props = {}) =>
      sets({ app: { helm: [{ chart: location, releaseName: "web", values }], ...props } }),
    /** As `helm history` tells it. */
    async history(): Promise<string[]> {
      const { stdout } = await this.helm(["history", "web", "--output=json"]).catch((error) => {
        if (!String(error).includes("release: not found")) throw error;
        return { stdout: "[]" };
      });
      return JSON.parse(stdout).map(({ revision, status }: any) => `${revision} ${status}`);
    },
  });
}
