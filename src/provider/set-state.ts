import type { Schema } from "./protocol/schema";
import type { Unknown } from "./protocol/values";
import type { ValueMap } from "./references";

export const ADDRESS_AND_STACK: Schema["attributes"] = {
  address: { type: "string", use: "required", description: "This resource's own name, which Terraform does not tell." },
  stack: { type: "string", use: "required", description: "Stands for this Terraform state." },
};

/** docs/formats.md describes this, and every later release must read it. */
export const SET_SCHEMA: Schema = {
  version: 1,
  attributes: {
    name: { type: "string", use: "required", description: "The set's name in the cluster." },
    ...ADDRESS_AND_STACK,
    objects: { type: "map", use: "required", description: "The objects by key, as JSON with placeholders." },
    patches: { type: "map", use: "optional", description: "The patches by key, as JSON with placeholders." },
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
  },
};

export type EntryMap = Readonly<Record<string, string>>;
export type Section = "objects" | "patches";

/** What is required is null after an import. */
export interface SetState {
  readonly name: string;
  readonly address: string | null;
  readonly stack: string | Unknown | null;
  readonly objects: EntryMap;
  readonly patches: EntryMap | null;
  readonly options: string | null;
  readonly values: ValueMap;
  readonly secret_values: ValueMap;
  readonly id: string | Unknown;
  readonly namespace: string | Unknown;
  /** Planned as unknown whenever there is something to write. That also covers what the other attributes cannot show. */
  readonly result: "applied" | "unfinished" | Unknown;
}

export interface SetPrivate {
  /** The entries that a refresh changed or dropped to show drift, as they were applied. */
  readonly applied?: Partial<Record<Section, EntryMap>>;
  /** Only planning a destroy sets this. Terraform also deletes a resource to replace it, and that must delete nothing. */
  readonly isDestroy?: true;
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
