import { instanceName } from "../../engine";
import { setAddress } from "../../stack/names";
import type { Schema } from "../protocol/schema";
import type { Unknown } from "../protocol/values";
import type { ValueMap } from "../references";
import { type DestroyPrivate, ON_DESTROY_ATTRIBUTE } from "../review/listing";
import { RUN_ATTRIBUTE } from "../review/record";

export const ADDRESS_AND_STACK: Schema["attributes"] = {
  address: { type: "string", use: "required", description: "This resource's own name, which Terraform does not tell." },
  stack: { type: "string", use: "required", description: "Stands for this Terraform state." },
};

/** docs/formats.md describes this, and every later release must read it. */
export const SET_SCHEMA: Schema = {
  version: 1,
  attributes: {
    name: { type: "string", use: "required", description: "The set's name in the cluster." },
    key: { type: "string", use: "optional", description: "The instance's key, under count or for_each." },
    ...ADDRESS_AND_STACK,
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

export type EntryMap = Readonly<Record<string, string>>;
export type Section = "objects" | "patches";

/** What is required is null after an import. */
export interface SetState {
  readonly name: string;
  readonly key: string | null;
  readonly run: string | Unknown | null;
  readonly address: string | null;
  readonly stack: string | Unknown | null;
  readonly objects: EntryMap;
  readonly patches: EntryMap | null;
  readonly charts: EntryMap | null;
  readonly options: string | null;
  readonly values: ValueMap;
  readonly secret_values: ValueMap;
  readonly id: string | Unknown;
  readonly namespace: string | Unknown;
  /** Planned as unknown whenever there is something to write. That also covers what the other attributes cannot show. */
  readonly result: "applied" | "unfinished" | Unknown;
  readonly steps: readonly string[] | null;
  readonly long_values: readonly string[] | null;
  readonly chart_changes: readonly string[] | null;
  readonly on_destroy: readonly string[] | null;
}

export interface SetPrivate extends DestroyPrivate {
  /** The entries that a refresh changed or dropped to show drift, as they were applied. */
  readonly applied?: Partial<Record<Section, EntryMap>>;
}

/** The state as it was applied, without the drift that a refresh has drawn into it. */
export function withoutDrift(state: SetState, { applied }: SetPrivate): SetState {
  if (!applied) return state;
  return {
    ...state,
    objects: { ...state.objects, ...applied.objects },
    patches: state.patches && { ...state.patches, ...applied.patches },
  };
}

/** The set's name in the cluster. */
export function nameOf({ name, key }: SetState): string {
  return key === null ? name : instanceName(name, key);
}

/** The resource's address, as a shell takes it. */
export function addressOf({ address, key }: SetState): string {
  if (address === null) return "ADDRESS";
  if (key === null) return setAddress(address);
  const index = /^\d+$/.test(key) ? key : JSON.stringify(key);
  return `'${setAddress(address)}[${index.replaceAll("'", "'\\''")}]'`;
}
