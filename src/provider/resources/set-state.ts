import { instanceName } from "../../engine";
import { setAddress } from "../../stack/names";
import type { Unknown } from "../protocol/values";
import type { ValueMap } from "../references";
import type { DestroyPrivate } from "../review/listing";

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
