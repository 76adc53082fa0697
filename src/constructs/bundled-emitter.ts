import { toJson } from "../common/json";
import { keyOf, refOf } from "../manifest/object";
import type { Findings } from "../common/problem";
import { type Entries, inertJson, type StoredOptions, toEntries } from "../stack/entries";
import type { StackFile } from "../stack/files";
import { FOLDER } from "../stack/names";
import { RUN_TEMPLATE } from "../stack/review-names";
import type { Attributes } from "./attributes";
import type { BundledProvider } from "./bundled-provider";
import type { Emitter } from "./emitter";
import { instanceKeyOf, preventsDestroy } from "./meta-arguments";
import type { SetModel } from "./set-model";

/** One `manifests_set` resource, and the files that it reads. */
export class BundledEmitter implements Emitter {
  private sections: { readonly objects: Entries; readonly patches: Entries } | undefined;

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
    const values = references.valuesFor([
      options,
      ...[objects, patches].flatMap(({ entries, bodies }) => [...Object.values(entries), ...bodies.values()]),
    ]);
    return {
      literal: {
        name,
        address: construct.friendlyUniqueId,
        options,
        objects: objects.entries,
        patches: loaded.patches.length > 0 ? patches.entries : undefined,
      },
      templates: {
        key: instanceKey && `\${${instanceKey}}`,
        stack: this.provider.stateId,
        run: RUN_TEMPLATE,
        values,
        secret_values: references.valuesFor([this.secrets()], values),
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
    const secrets = this.secrets();
    return [
      // Not in the configuration, where moving a line would change the plan.
      { path: FOLDER.origins(address), content: toJson({ ...objects.origins, ...patches.origins }) },
      ...(secrets === "{}" ? [] : [{ path: FOLDER.secrets(address), content: secrets, mode: 0o600 }]),
      ...[...objects.bodies, ...patches.bodies].map(([sha256, content]) => ({ path: FOLDER.body(sha256), content })),
    ];
  }

  private entries(): { objects: Entries; patches: Entries } {
    const { manifests, patches } = this.model.loaded;
    return (this.sections ??= { objects: toEntries(manifests), patches: toEntries(patches) });
  }

  private secrets(): string {
    const { objects, patches } = this.entries();
    return toJson({ ...objects.secrets, ...patches.secrets });
  }
}
