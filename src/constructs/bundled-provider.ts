import { TerraformProvider, Token } from "cdktf";
import type { Claims } from "../stack/claims";
import { inertJson } from "../stack/entries";
import type { StackFile } from "../stack/files";
import { launcherFiles } from "../stack/launchers";
import { FOLDER, PROVIDER } from "../stack/names";
import { type Attributes, hclAttributes, jsonAttributes } from "./attributes";
import type { Binding } from "./binding";
import { bundleFile } from "./stack-folder";
import { fitForTerrain } from "./terrain";

/** CDKTF rewrites every key in a provider block to snake case, also a map's, unless it is inside a token. */
function withKeysKept({ values, ...others }: Record<string, unknown>): Record<string, unknown> {
  return { ...others, values: values && Token.asAny(values) };
}

/** The provider block for one cluster in one stack. */
export class BundledProvider extends TerraformProvider {
  /** An expression for the id of the stack's state. */
  readonly stateId: string;

  constructor(private readonly binding: Binding) {
    super(binding.scope, "provider", {
      terraformResourceType: PROVIDER.localName,
      terraformProviderSource: PROVIDER.source,
      terraformGeneratorMetadata: { providerName: PROVIDER.localName, providerVersion: PROVIDER.version },
    });
    fitForTerrain(this);
    // Asked for even with no set, so that the id outlives the last one.
    this.stateId = binding.support.stateId;
    binding.support.contributions.push({ construct: this, files: () => this.files() });
  }

  override get alias(): string {
    return this.binding.alias;
  }

  protected override synthesizeAttributes(): Record<string, unknown> {
    return withKeysKept(jsonAttributes(this.attributes()));
  }

  protected override synthesizeHclAttributes(): Record<string, unknown> {
    return withKeysKept(hclAttributes(this.attributes()));
  }

  private attributes(): Attributes {
    const { binding } = this;
    binding.support.requireValid();
    const cluster = inertJson(binding.checked.connection);
    const claims: Claims = Object.fromEntries(binding.setsOnSameHost().map((set) => [set.name, set.claim()]));
    const others = binding.setsElsewhere().map(({ name }) => name);
    return {
      literal: { cluster, sets: inertJson(claims), other_sets: others.length > 0 ? inertJson(others) : undefined },
      templates: { values: binding.references.valuesFor([cluster]) },
    };
  }

  private files(): StackFile[] {
    const { connection } = this.binding.checked;
    const { eks, proxyUrl } = connection;
    const forCommandLine = { path: FOLDER.cluster(this.alias), content: inertJson(connection), mode: 0o600 };
    return [
      forCommandLine,
      ...launcherFiles(),
      bundleFile("provider"),
      ...(eks ? [bundleFile("eks-token")] : []),
      ...(proxyUrl ? [bundleFile("proxy-agent")] : []),
    ];
  }
}
