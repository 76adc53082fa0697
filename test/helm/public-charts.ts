import path from "node:path";
import { NAMESPACES } from "../../src/kube/types";
import { startControlPlane } from "../../src/testing";
import { type HelmVersion, realHelm } from "../support/helm";
import { namespace as namespaceObject } from "../support/objects";
import { removeFolders } from "../support/programs";
import { byHelm, byUs, differences, observe, type Outcome, randomFields } from "./comparison";

// Compares us with real Helm on public charts, each on fresh control planes. docs/helm.md says how to run it.

const pods = { podAnnotations: { upgraded: "yes" } };

/** By the name of each chart's folder. */
const CHARTS: Record<string, { values?: object; upgrade: object; namespace?: string; needs?: string }> = {
  "aws-load-balancer-controller": { values: { clusterName: "prod" }, upgrade: pods },
  karpenter: { values: { settings: { clusterName: "prod" } }, upgrade: { ...pods, serviceMonitor: { enabled: true } } },
  "ingress-nginx": { upgrade: { controller: pods } },
  "cert-manager": { values: { crds: { enabled: true } }, upgrade: pods },
  "metrics-server": { upgrade: pods },
  "external-dns": { values: { policy: "upsert-only" }, upgrade: pods },
  "external-secrets": { upgrade: pods },
  "cluster-autoscaler": { values: { autoDiscovery: { clusterName: "prod" } }, upgrade: pods },
  "aws-ebs-csi-driver": { upgrade: { controller: pods } },
  "kube-prometheus-stack": { upgrade: { prometheusOperator: pods, nodeExporter: { enabled: false } } },
  grafana: { upgrade: pods },
  "argo-cd": { upgrade: { global: pods, dex: { enabled: false } } },
  "istio-base": { namespace: "istio-system", upgrade: { global: { imagePullSecrets: ["registry"] } } },
  istiod: { namespace: "istio-system", needs: "istio-base", upgrade: pods },
  keda: { upgrade: { podAnnotations: { keda: pods.podAnnotations } } },
  kyverno: { upgrade: { admissionController: pods } },
  postgresql: { upgrade: { primary: pods } },
  airflow: { upgrade: { web: pods } },
  kong: { values: { env: { database: "postgres", pg_host: "db.example.test" } }, upgrade: pods },
};

async function compare(folder: string, name: string, version: HelmVersion) {
  const { values = {}, upgrade, namespace = "addons", needs } = CHARTS[name];
  const subject = { chart: path.join(folder, name), releaseName: name, values, upgrade };
  const outcomes: Outcome[] = [];
  let random: Set<string> | undefined;
  for (const by of [byHelm, byUs]) {
    const plane = await startControlPlane();
    try {
      const place = { plane, namespace };
      await plane.client.apply(NAMESPACES, namespaceObject(namespace));
      if (needs) await realHelm(plane, namespace, version)(["install", needs, path.join(folder, needs)]);
      random ??= await randomFields(subject, place, version);
      outcomes.push(await observe(subject, place, by(subject, place, version), random));
    } finally {
      await plane.stop();
    }
  }
  const [helm, ours] = outcomes;
  const objects = Object.keys(helm.install.fields).filter((field) => field.endsWith("(identity)")).length;
  const jobs = Object.values(helm).map((stage) => stage.jobs.length);
  return { summary: `${objects} objects, ${jobs.join(" + ")} Jobs`, found: differences(helm, ours) };
}

async function main(names: string[]) {
  const folder = process.env.CDKTF_MANIFESTS_CHARTS;
  if (!folder) throw new Error("Set CDKTF_MANIFESTS_CHARTS to the folder that holds the charts.");
  for (const name of names.length > 0 ? names : Object.keys(CHARTS)) {
    const { summary, found } = await compare(folder, name, process.env.HELM_MAJOR === "3" ? "helm3" : "helm").catch(
      (error) => ({ summary: "failed", found: [String(error)] }),
    );
    console.log([`${name}: ${found.length > 0 ? "DIFFERS" : "same"} (${summary})`, ...found.slice(0, 30)].join("\n  "));
    if (found.length > 0) process.exitCode = 1;
    removeFolders();
  }
}

void main(process.argv.slice(2));
