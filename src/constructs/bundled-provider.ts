import { TerraformProvider, Token } from "cdktf";
import { literalCredentials, withCredentialsMasked } from "../stack/credentials";
import { inertJson } from "../stack/entries";
import type { StackFile } from "../stack/files";
import { launcherFiles } from "../stack/launchers";
import { FOLDER, PROVIDER, setAddress } from "../stack/names";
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
    const { connection } = binding.checked;
    const sets = binding.setsOnSameHost();
    const fixed = new Set(
      sets.filter((set) => !set.isRepeated).map(({ construct }) => setAddress(construct.friendlyUniqueId)),
    );
    const roster = Object.fromEntries(sets.map((set) => [set.name, set.rosterEntry(binding, fixed)]));
    const others = binding.setsElsewhere().map(({ name }) => name);
    return {
      literal: {
        cluster: inertJson(withCredentialsMasked(connection)),
        credentials: literalCredentials(connection).length > 0 ? FOLDER.cluster(this.alias) : undefined,
        sets: inertJson(roster),
        other_sets: others.length > 0 ? inertJson(others) : undefined,
      },
      templates: { values: binding.references.valuesFor([inertJson(connection)]) },
    };
  }

  private files(): StackFile[] {
    const { connection } = this.binding.checked;
    const { eks, proxyUrl } = connection;
    const whole = { path: FOLDER.cluster(this.alias), content: inertJson(connection), mode: 0o600 };
    return [
      whole,
      ...launcherFiles(),
      bundleFile("provider"),
      bundleFile("service"),
      ...(eks ? [bundleFile("eks-token")] : []),
      ...(proxyUrl ? [bundleFile("proxy-agent")] : []),
    ];
  }
}
