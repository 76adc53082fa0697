import type { ChartInputs } from "../helm/chart";

/** What a set's `charts` attribute holds for one release. docs/formats.md describes it. */
export interface ChartEntry {
  /** Its name and version, for whoever reads the plan. */
  readonly chart: string;
  readonly namespace: string;
  /** Names its archive in the stack's folder. */
  readonly digest: string;
  /** Ties a saved plan to the values that it was made with, and allows no guessing of them. */
  readonly stamp: string;
  /** The keys of its entries in `objects`. */
  readonly crds?: readonly string[];
  readonly preview?: readonly string[];
  /** By the key of a CRD, the subchart that it is from, where a reference may turn that off. */
  readonly subcharts?: Readonly<Record<string, string>>;
  /** Its hooks by event, as the preview has them. */
  readonly hooks?: Readonly<Record<string, readonly string[]>>;
}

/** By release. Any value may be a password, so they live in a file of their own and never in the configuration. */
export type ChartInputsFile = Record<string, Omit<ChartInputs, "digest"> & Pick<ChartEntry, "stamp">>;
