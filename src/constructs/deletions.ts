import { DELETIONS_RESOURCE, RUN_TEMPLATE } from "../stack/names";
import type { Attributes } from "./attributes";
import type { Binding } from "./binding";
import type { BundledProvider } from "./bundled-provider";
import { Companion } from "./companion";
import { dependsOnFor } from "./dependencies";

/** Comes after all of a cluster's sets, and is replaced whenever one of them deletes or replaces an object. */
export class Deletions extends Companion {
  /** @param logicalId That of the cluster's clean-up resource. */
  constructor(
    private readonly binding: Binding,
    private readonly bundledProvider: BundledProvider,
    logicalId: string,
  ) {
    // Inside the `Cluster`, it would be among what a dependency on that construct waits for.
    super(binding.support, `deletions-${logicalId}`, {
      terraformResourceType: DELETIONS_RESOURCE,
      provider: bundledProvider,
    });
    this.overrideLogicalId(logicalId);
    this.importWhenAbsent();
  }

  /**
   * Only a resource that exists can be replaced, so it is imported whenever the state lacks it. `importFrom` would
   * also run Terraform at synth, to check its version, so this sets only what that method stores.
   */
  private importWhenAbsent(): void {
    Object.assign(this, { _imported: { id: this.friendlyUniqueId } });
  }

  override get terraformMetaArguments(): Record<string, unknown> {
    const sets = this.binding.sets.map(({ construct }) => construct);
    return { ...super.terraformMetaArguments, dependsOn: dependsOnFor(this, sets) };
  }

  protected override attributes(): Attributes {
    return {
      literal: { address: this.friendlyUniqueId },
      templates: { stack: this.bundledProvider.stateId, run: RUN_TEMPLATE },
    };
  }
}
