import { CLEANUP_RESOURCE } from "../stack/names";
import type { Attributes } from "./attributes";
import type { Binding } from "./binding";
import type { BundledProvider } from "./bundled-provider";
import { Companion } from "./companion";
import { dependsOnFor } from "./dependencies";

/** All of a cluster's sets depend on this resource, so a destroy reaches it last, and even if no set ever got a state. */
export class Cleanup extends Companion {
  readonly address: string;

  /** @param position The cluster's among those of the stack. Its id would not do: renaming it would strand the resource. */
  constructor(
    private readonly binding: Binding,
    private readonly bundledProvider: BundledProvider,
    position: number,
  ) {
    super(binding.scope, "cleanup", { terraformResourceType: CLEANUP_RESOURCE, provider: bundledProvider });
    this.overrideLogicalId(`cluster_${position}`);
    this.address = `${CLEANUP_RESOURCE}.${this.friendlyUniqueId}`;
  }

  override get terraformMetaArguments(): Record<string, unknown> {
    const dependsOn = dependsOnFor(this, this.binding.settings.dependencies());
    return { ...super.terraformMetaArguments, dependsOn: dependsOn.length > 0 ? dependsOn : undefined };
  }

  protected override attributes(): Attributes {
    return { literal: { address: this.friendlyUniqueId }, templates: { stack: this.bundledProvider.stateId } };
  }
}
