export const DELETIONS_RESOURCE = "manifests_deletions";

/** Within a stack's folder, and outside the part that each synth replaces. */
export const PLANS_FOLDER = "cdktf-manifests-plans";

/** Tells the provider whether Terraform is applying, and which plan. */
export const RUN_TEMPLATE = "${terraform.applying} ${plantimestamp()} ${terraform.workspace}";
