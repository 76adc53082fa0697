// What synth and the provider must agree on. Stored state refers to these names, so they never change.

export const PROVIDER = {
  localName: "manifests",
  /** No registry can ever serve something else under a reserved host. */
  source: "bundled.invalid/cdktf/manifests",
  /** The launcher's version, not the library's: the lock file stays valid across upgrades. */
  version: "1.0.0",
} as const;

export const SET_RESOURCE = "manifests_set";
export const STATUS_RESOURCE = "manifests_status";
export const CLEANUP_RESOURCE = "manifests_cleanup";
export const DELETIONS_RESOURCE = "manifests_deletions";

/** Tells the provider whether Terraform is applying, and which plan. */
export const RUN_TEMPLATE = "${terraform.applying} ${plantimestamp()} ${terraform.workspace}";

/** Within a stack's folder, and outside the part that each synth replaces. */
export const PLANS_FOLDER = "cdktf-manifests-plans";

export function setAddress(logicalId: string): string {
  return `${SET_RESOURCE}.${logicalId}`;
}

/** Paths within a stack's folder. */
export const FOLDER = {
  root: "cdktf-manifests",
  mirror: "terraform.d/plugins",
  bundle: (name: string): string => `cdktf-manifests/provider/${name}.cjs`,
  body: (sha256: string): string => `cdktf-manifests/bodies/${sha256}.json`,
  charts: "cdktf-manifests/charts",
  chart: (digest: string): string => `cdktf-manifests/charts/${digest}.tgz`,
  chartInputs: (address: string): string => `cdktf-manifests/secrets/${address}.charts.json`,
  cluster: (alias: string): string => `cdktf-manifests/clusters/${alias}.json`,
  origins: (address: string): string => `cdktf-manifests/origins/${address}.json`,
  secrets: (address: string): string => `cdktf-manifests/secrets/${address}.json`,
} as const;
