import { toJson } from "../common/json";
import { keyOf, refOf } from "../manifest/object";
import type { Findings } from "../common/problem";
import { type Entries, inertJson, type StoredOptions, toEntries } from "../stack/entries";
import type { StackFile } from "../stack/files";
import { FOLDER, RUN_TEMPLATE } from "../stack/names";
import type { Attributes } from "./attributes";
import type { BundledProvider } from "./bundled-provider";
import { toChartEntries } from "./chart-entries";
import type { Emitter } from "./emitter";
import { instanceKeyOf, preventsDestroy } from "./meta-arguments";
import type { SetModel } from "./set-model";

/** One `manifests_set` resource, and the files that it reads. */
export class BundledEmitter implements Emitter {
  private sections: { readonly objects: Entries; readonly patches: Entries } | undefined;
  private chartEntries: ReturnType<typeof toChartEntries> | undefined;

  constructor(
    private readonly model: SetModel,
    private readonly provider: BundledProvider,
  ) {}

  check(): Findings {
    return { errors: [], warnings: [] };
  }

  attributes(): Attributes {
    const { name, construct, references, loaded, applyOptions, settings } = this.model;
    const { objects, patches } = this.entries();
    const stored: StoredOptions = {
      ...applyOptions,
      sharedNamespace: loaded.sharedNamespace && keyOf(refOf(loaded.sharedNamespace.object)),
      migrating: settings.migrateFrom?.length ? true : undefined,
      preventDestroy: preventsDestroy(construct) || undefined,
    };
    const instanceKey = instanceKeyOf(construct);
    const options = inertJson(stored);
    const charts = this.charts();
    const values = references.valuesFor([
      options,
      ...Object.values(charts.entries),
      ...[objects, patches].flatMap(({ entries, bodies }) => [...Object.values(entries), ...bodies.values()]),
    ]);
    return {
      literal: {
        name,
        address: construct.friendlyUniqueId,
        options,
        objects: objects.entries,
        patches: loaded.patches.length > 0 ? patches.entries : undefined,
        charts: loaded.charts.length > 0 ? charts.entries : undefined,
      },
      templates: {
        key: instanceKey && `\${${instanceKey}}`,
        stack: this.provider.stateId,
        run: RUN_TEMPLATE,
        values,
        secret_values: references.valuesFor([this.secrets(), charts.inputs], values),
      },
    };
  }

  dependsOn(): string[] {
    return [this.model.binding?.cleanup?.address ?? []].flat();
  }

  extraBlocks(): { removed?: object[] } {
    // Terraform forgets the old resources and deletes nothing.
    return { removed: this.model.settings.migrateFrom?.map((from) => ({ from, lifecycle: { destroy: false } })) };
  }

  files(): StackFile[] {
    const address = this.model.construct.friendlyUniqueId;
    const { objects, patches } = this.entries();
    const secretFiles = {
      [FOLDER.secrets(address)]: this.secrets(),
      [FOLDER.chartInputs(address)]: this.charts().inputs,
    };
    return [
      // Not in the configuration, where moving a line would change the plan.
      { path: FOLDER.origins(address), content: toJson({ ...objects.origins, ...patches.origins }) },
      ...Object.entries(secretFiles).flatMap(([path, content]) =>
        content === "{}" ? [] : [{ path, content, mode: 0o600 }],
      ),
      // A chart's own values.yaml may hold a password too.
      ...this.model.loaded.charts.map(({ packed }) => ({
        path: FOLDER.chart(packed.digest),
        content: packed.archive(),
        mode: 0o600,
      })),
      ...[...objects.bodies, ...patches.bodies].map(([sha256, content]) => ({ path: FOLDER.body(sha256), content })),
    ];
  }

  private entries(): { objects: Entries; patches: Entries } {
    const { manifests, patches } = this.model.loaded;
    return (this.sections ??= { objects: toEntries(manifests), patches: toEntries(patches) });
  }

  private charts(): ReturnType<typeof toChartEntries> {
    return (this.chartEntries ??= toChartEntries(this.model.loaded.charts));
  }

  private secrets(): string {
    const { objects, patches } = this.entries();
    return toJson({ ...objects.secrets, ...patches.secrets });
  }
}
