import { CLEANUP_RESOURCE, DELETIONS_RESOURCE, SET_RESOURCE, STATUS_RESOURCE } from "../stack/names";
import type { Attribute, Schema } from "./protocol/schema";

// docs/formats.md describes the state that these give, and every later release must read it.

export const PROVIDER_SCHEMA: Schema = {
  version: 0,
  attributes: {
    cluster: {
      type: "string",
      use: "required",
      sensitive: true,
      description: "The connection, as JSON with placeholders.",
    },
    values: { type: "map", use: "optional", sensitive: true, description: "The placeholders' values, each as JSON." },
    credentials: {
      type: "string",
      use: "optional",
      description: "The file with the connection's literal credentials, if it has any.",
    },
    sets: { type: "string", use: "required", description: "Which set declares which object, as JSON." },
    other_sets: {
      type: "string",
      use: "optional",
      description: "The names of the stack's sets on other hosts, as JSON.",
    },
  },
};

const ADDRESS_ATTRIBUTE: Attribute = {
  type: "string",
  use: "required",
  description: "This resource's own name, which Terraform does not tell.",
};

const STACK_ATTRIBUTE: Attribute = { type: "string", use: "required", description: "Stands for this Terraform state." };

const RUN_ATTRIBUTE: Attribute = {
  type: "string",
  use: "optional",
  writeOnly: true,
  description: "Whether Terraform is applying, and which plan this is.",
};

const ON_DESTROY_ATTRIBUTE: Attribute = {
  type: "list",
  use: "computed",
  description: "What a destroy would do, beyond deleting the objects shown. A refresh fills it in.",
};

const SET_SCHEMA: Schema = {
  version: 1,
  attributes: {
    name: { type: "string", use: "required", description: "The set's name in the cluster." },
    key: { type: "string", use: "optional", description: "The instance's key, under count or for_each." },
    address: ADDRESS_ATTRIBUTE,
    stack: STACK_ATTRIBUTE,
    run: RUN_ATTRIBUTE,
    objects: { type: "map", use: "required", description: "The objects by key, as JSON with placeholders." },
    patches: { type: "map", use: "optional", description: "The patches by key, as JSON with placeholders." },
    charts: { type: "map", use: "optional", description: "The Helm releases by name, as JSON with placeholders." },
    options: { type: "string", use: "required", description: "How the set is applied, as JSON with placeholders." },
    values: { type: "map", use: "optional", description: "The placeholders' values, each as JSON." },
    secret_values: {
      type: "map",
      use: "optional",
      sensitive: true,
      writeOnly: true,
      description: "The same, for those in Secrets.",
    },
    id: { type: "string", use: "computed", description: "Tells this instance from one that replaces it." },
    namespace: { type: "string", use: "computed", description: "Where the set's inventory is." },
    result: { type: "string", use: "computed", description: "How the last apply ended: applied, or unfinished." },
    steps: {
      type: "list",
      use: "computed",
      description: "What this plan deletes, replaces, releases or takes over, and which Secrets it changes.",
    },
    long_values: { type: "list", use: "computed", description: "What this plan changes inside abridged values." },
    chart_changes: {
      type: "list",
      use: "computed",
      description: "What this plan changes in a chart's objects, beyond what their preview shows.",
    },
    on_destroy: ON_DESTROY_ATTRIBUTE,
  },
};

const STATUS_SCHEMA: Schema = {
  version: 1,
  attributes: {
    query: { type: "string", use: "required", description: "The object and the path, as JSON with placeholders." },
    values: { type: "map", use: "optional", description: "The placeholders' values, each as JSON." },
    timeout: { type: "number", use: "required", description: "How many seconds to wait for a value." },
    value: { type: "string", use: "computed", description: "The live value." },
    sensitive_value: { type: "string", use: "computed", sensitive: true, description: "The same, if it is sensitive." },
  },
};

const CLEANUP_SCHEMA: Schema = {
  version: 1,
  attributes: { address: ADDRESS_ATTRIBUTE, stack: STACK_ATTRIBUTE, on_destroy: ON_DESTROY_ATTRIBUTE },
};

const DELETIONS_SCHEMA: Schema = {
  version: 1,
  attributes: {
    address: ADDRESS_ATTRIBUTE,
    stack: { type: "string", use: "optional", writeOnly: true, description: "Stands for this Terraform state." },
    run: RUN_ATTRIBUTE,
    steps: { type: "list", use: "computed", description: "What this plan deletes or replaces in the cluster." },
  },
};

export const RESOURCE_SCHEMAS = {
  [SET_RESOURCE]: SET_SCHEMA,
  [STATUS_RESOURCE]: STATUS_SCHEMA,
  [CLEANUP_RESOURCE]: CLEANUP_SCHEMA,
  [DELETIONS_RESOURCE]: DELETIONS_SCHEMA,
};
