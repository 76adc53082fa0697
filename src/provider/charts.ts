import { readFileSync } from "node:fs";
import { fromJson, type Json, toJson } from "../common/json";
import { ManifestsError } from "../common/problem";
import type { Declared, DeclaredChart } from "../engine";
import { chartLabel, type PackedChart, releaseAsManifest, releaseRef } from "../helm/chart";
import { keyOf, type ObjectRef } from "../manifest/object";
import type { ChartEntry, ChartInputsFile } from "../stack/charts";
import { FOLDER } from "../stack/names";
import type { Values } from "./references";
import type { Call } from "./resource";
import type { EntryMap } from "./resources/set-state";

export const STALE_PLAN =
  "The stack was synthesized again after this plan was made, or its folder was not copied whole. Plan again.";

/** A set's `charts` attribute. */
export class ChartEntries {
  private readonly entries: readonly (readonly [name: string, entry: ChartEntry])[];
  private readonly roles = new Map<string, Partial<Declared>>();

  constructor(
    attribute: EntryMap | null,
    private readonly values: Values,
  ) {
    this.entries = Object.entries(attribute ?? {}).map(([name, text]) => [
      name,
      fromJson(text) as unknown as ChartEntry,
    ]);
    for (const [release, { crds = [], subcharts = {}, preview = [] }] of this.entries) {
      for (const key of crds) {
        const name = subcharts[key];
        this.roles.set(key, { isShared: true, isChartCrd: true, subchart: name ? { release, name } : undefined });
      }
      for (const key of preview) this.roles.set(key, { release });
    }
  }

  /** What an entry of `objects` is to a chart, if anything. */
  roleOf(key: string): Partial<Declared> | undefined {
    return this.roles.get(key);
  }

  refs(): ObjectRef[] {
    return this.placed().map(([name, { namespace }]) => releaseRef({ name, namespace: this.filled(namespace) }));
  }

  /** The releases whose namespace is not known yet. */
  unnamed(): Declared[] {
    return this.entries
      .filter(([, { namespace }]) => this.values.missingIn(namespace).length > 0)
      .map(([name, { namespace }]) => {
        const id = { name, namespace };
        return { ...releaseAsManifest(id), declaredAs: keyOf(releaseRef(id)), lacks: "values" };
      });
  }

  /** @param inputs Reads their file. Of a state, the values are not to be had. */
  read(call: Call, inputs: (() => ChartInputsFile) | undefined): DeclaredChart[] {
    return this.placed().map(([name, entry]) => ({
      name,
      namespace: this.filled(entry.namespace),
      declaredAs: keyOf(releaseRef({ name, namespace: entry.namespace })),
      ...(inputs ? this.packed(name, entry, inputs()[name]) : { packed: "as applied" }),
      hooks: entry.hooks,
      onRendered: (objects) => call.redactor.hideSecrets(objects),
    }));
  }

  private placed(): typeof this.entries {
    return this.entries.filter(([, { namespace }]) => this.values.missingIn(namespace).length === 0);
  }

  private filled(text: string): string {
    return String(this.values.fill<Json>(text, text));
  }

  private packed(
    name: string,
    { digest, stamp }: ChartEntry,
    stored?: ChartInputsFile[string],
  ): Pick<DeclaredChart, "packed" | "trials"> {
    const stale = (what: string): ManifestsError =>
      new ManifestsError([{ where: chartLabel(name), message: `${what} ${STALE_PLAN}` }]);
    const text = toJson(stored);
    const missing = this.values.missingIn(text);
    if (stored?.stamp !== stamp || missing.some((each) => !this.values.has(each)))
      throw stale(`Its values in ${FOLDER.root}/secrets are missing, or are not those of this plan.`);
    const { values, ...rest } = stored;
    const archive = (): Buffer => {
      try {
        return readFileSync(FOLDER.chart(digest));
      } catch {
        throw stale(`Its archive is no longer in ${FOLDER.charts}.`);
      }
    };
    // No place in a chart's values takes only text.
    const filled = (known: Values): PackedChart => ({
      ...known.fill(text, rest),
      values: known.fill(text, values, () => false),
      digest,
      archive,
    });
    if (missing.length === 0) return { packed: filled(this.values) };
    const trial = (guess: Json): PackedChart | undefined => {
      try {
        return filled(this.values.withGuess(guess));
      } catch {
        // A null cannot stand inside text.
        return undefined;
      }
    };
    return { packed: "unknown", trials: [trial(null) ?? trial(""), trial("unknown")].flatMap((each) => each ?? []) };
  }
}
