import { type TerraformResource, TerraformStack } from "cdktf";
import { checkSelectors, pickApplyOptions } from "../engine/check-options";
import type { ApplyOptions } from "../engine/options";
import { stringAt } from "../common/json";
import { describe, keyOf, type Manifest, refOf } from "../manifest/object";
import { type Findings, mergeFindings, type Problem } from "../common/problem";
import { sha256Of } from "../common/sha256";
import { type LoadedSet, loadSet } from "../sources/load";
import { type Claim, claimedObjects } from "../stack/claims";
import { setAddress } from "../stack/names";
import type { Binding } from "./binding";
import { dependsOnFor, nodeDependencies } from "./dependencies";
import { checkProps, type ManifestsProps } from "./props";
import { TerraformReferences } from "./references";

const NOTHING: LoadedSet = { manifests: [], patches: [], errors: [], warnings: [] };
const LONGEST_DEFAULT_NAME = 80;

/** What a `Manifests` construct declares, whichever engine applies it. Its sources are read once, when first needed. */
export class SetModel {
  readonly references: TerraformReferences;
  private checkedProps: ReturnType<typeof checkProps> | undefined;
  private result: LoadedSet | undefined;
  private byKey: Map<string, Manifest> | undefined;

  /** @param binding Undefined if the `cluster` option is not a cluster. */
  constructor(
    readonly construct: TerraformResource,
    private readonly props: ManifestsProps,
    readonly binding: Binding | undefined,
  ) {
    this.references = new TerraformReferences(TerraformStack.of(construct));
    binding?.add(this);
  }

  /** The options, with placeholders. None if their shape is wrong. */
  get settings(): Partial<ManifestsProps> {
    const { encoded, problems } = (this.checkedProps ??= checkProps(this.props, this.references));
    return problems.length > 0 ? {} : encoded;
  }

  get name(): string {
    return this.settings.name ?? defaultName(this.construct.node.path);
  }

  get applyOptions(): ApplyOptions {
    return pickApplyOptions(this.settings);
  }

  get loaded(): LoadedSet {
    if (!this.settings.cluster || !this.binding) return NOTHING;
    return (this.result ??= loadSet(this.props, {
      namespace: stringAt(this.binding.settings.connection, ["namespace"]) || "default",
      references: this.references,
      ignoreFields: this.props.ignoreFields,
      // The stock resource refuses a namespace on a cluster-scoped kind, and cannot be asked which those are.
      leaveUnknownScopes: this.binding.engine === "kubernetes_manifest" && this.props.namespace === undefined,
    }));
  }

  /** The addresses of what the user has put before the set. */
  dependsOn(): string[] {
    const { construct, settings, binding } = this;
    const entries = dependsOnFor(construct, [
      ...(settings.dependsOn ?? []),
      ...nodeDependencies(construct),
      ...(binding?.settings.dependencies() ?? []),
    ]);
    return [
      ...new Set([...entries, ...(construct.dependsOn ?? [])].map((each) => String(this.references.resolve(each)))),
    ];
  }

  claim(): Claim {
    const { construct, binding } = this;
    const dependsOn = this.dependsOn();
    const isOrdered = dependsOn.length > 0 || "depends_on" in overridesOf(construct);
    const earlier = (binding?.setsOnSameHost() ?? [])
      .filter((set) => !isCounted(set.construct))
      .map((set) => setAddress(set.construct.friendlyUniqueId))
      .filter((address) => dependsOn.includes(address));
    return {
      address: construct.friendlyUniqueId,
      hasDependencies: isOrdered || this.references.mayWaitForResources || undefined,
      cleanup: binding?.cleanup?.address,
      after: earlier.length > 0 ? earlier : undefined,
      forceDestroy: this.applyOptions.forceDestroy,
      objects: claimedObjects(this.loaded.manifests.map(({ object }) => refOf(object))),
    };
  }

  check(): Findings {
    const { loaded, binding } = this;
    if (loaded === NOTHING || !binding) return { errors: this.checkedProps?.problems ?? [], warnings: [] };
    const all = [loaded, binding.schemas.check(loaded), { errors: this.clashes(binding), warnings: [] }];
    if (loaded.errors.length === 0)
      all.push(checkSelectors(this.applyOptions, [...loaded.manifests, ...loaded.patches]));
    return mergeFindings(all);
  }

  /** What this set declares for itself alone. */
  private get exclusive(): Map<string, Manifest> {
    const { manifests, sharedNamespace } = this.loaded;
    return (this.byKey ??= new Map(
      manifests.filter((each) => each !== sharedNamespace).map((each) => [keyOf(refOf(each.object)), each]),
    ));
  }

  private clashes(binding: Binding): Problem[] {
    const sets = binding.setsOnSameHost();
    return sets.slice(0, sets.indexOf(this)).flatMap((other) => {
      const { path } = other.construct.node;
      if (other.name === this.name)
        return [{ message: `${path} has the same name, ${this.name}. Give each set its own.` }];
      return [...this.exclusive].flatMap(([key, { object, locate }]) => {
        const twin = other.exclusive.get(key);
        const message = `${path} declares this object too, at ${twin?.locate()}. An object can be in one set only.`;
        return twin ? [{ where: locate(), object: describe(refOf(object)), message }] : [];
      });
    });
  }
}

function overridesOf(construct: TerraformResource): object {
  return (construct as unknown as { rawOverrides: object }).rawOverrides;
}

/** Such a resource can be destroyed while what depends on it stays. */
function isCounted(construct: TerraformResource): boolean {
  const overrides = overridesOf(construct);
  return (construct.count ?? construct.forEach) !== undefined || "count" in overrides || "for_each" in overrides;
}

/** `prod.shop` for `prod/shop`. Where a path has to be altered to be a name, a hash of it keeps the name unique. */
function defaultName(path: string): string {
  const parts = path.split("/").map((id) =>
    id
      .toLowerCase()
      .replace(/[^a-z\d]+/g, "-")
      .replace(/^-|-$/g, ""),
  );
  const name = parts.filter(Boolean).join(".");
  if (parts.join("/") === path && name.length <= LONGEST_DEFAULT_NAME) return name;
  const hash = sha256Of(path).slice(0, 8);
  return [name.slice(0, LONGEST_DEFAULT_NAME).replace(/[-.]$/, ""), hash].filter(Boolean).join("-");
}
