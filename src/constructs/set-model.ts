import { type TerraformResource, TerraformStack } from "cdktf";
import { type ApplyOptions, checkSelectors, pickApplyOptions, slugOf } from "../engine";
import { stringAt } from "../common/json";
import { describe, keyOf, type Manifest, refOf } from "../manifest/object";
import { type Findings, mergeFindings, type Problem } from "../common/problem";
import { sha256Of } from "../common/sha256";
import { type LoadedSet, loadSet, releasesIn } from "../sources/load";
import { autoscaledBy, type RosterEntry, rosterObjects } from "../stack/roster";
import type { Binding } from "./binding";
import { dependsOnFor, nodeDependencies } from "./dependencies";
import { hasDependsOnOverride, instanceKeyOf, metaArgumentProblems } from "./meta-arguments";
import { checkProps, type ManifestsProps } from "./props";
import { TerraformReferences } from "./references";

const NOTHING: LoadedSet = { manifests: [], patches: [], charts: [], errors: [], warnings: [] };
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
      // `kubernetes_manifest` refuses a namespace on a cluster-scoped kind, and cannot be asked which those are.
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

  /**
   * @param reader The cluster whose provider will read it.
   * @param fixedSets The addresses of the sets that have no instances.
   */
  rosterEntry(reader: Binding, fixedSets: ReadonlySet<string>): RosterEntry {
    const { construct, binding } = this;
    const dependsOn = this.dependsOn();
    const isOrdered = dependsOn.length > 0 || hasDependsOnOverride(construct);
    const earlier = dependsOn.filter((address) => fixedSets.has(address));
    const namespace = binding?.checked.connection.namespace;
    return {
      address: construct.friendlyUniqueId,
      namespace: namespace === reader.checked.connection.namespace ? undefined : namespace,
      isRepeated: this.isRepeated || undefined,
      hasDependencies: isOrdered || this.references.mayWaitForResources || undefined,
      cleanup: binding?.cleanup?.address,
      after: earlier.length > 0 ? earlier : undefined,
      forceDestroy: this.applyOptions.forceDestroy,
      autoscales: autoscaledBy(this.loaded.manifests),
      objects: rosterObjects([...this.loaded.manifests, ...releasesIn(this.loaded)].map(({ object }) => refOf(object))),
    };
  }

  /** Whether it has `count` or `forEach`. An instance can be destroyed while what depends on the set stays. */
  get isRepeated(): boolean {
    return instanceKeyOf(this.construct) !== undefined;
  }

  check(): Findings {
    const { loaded, binding } = this;
    if (loaded === NOTHING || !binding) return { errors: this.checkedProps?.problems ?? [], warnings: [] };
    const all = [
      loaded,
      binding.schemas.check(loaded),
      { errors: [...this.clashes(binding), ...metaArgumentProblems(this.construct)], warnings: [] },
    ];
    if (loaded.errors.length === 0)
      all.push(checkSelectors(this.applyOptions, [...loaded.manifests, ...loaded.patches, ...releasesIn(loaded)]));
    return mergeFindings(all);
  }

  /** What this set declares for itself alone. A name that depends on the instance is only known at plan. */
  private get exclusive(): Map<string, Manifest> {
    const { manifests, sharedNamespace, charts } = this.loaded;
    const shared = new Set(
      [sharedNamespace, ...charts.flatMap(({ crds }) => crds)].map((each) => each && keyOf(refOf(each.object))),
    );
    return (this.byKey ??= new Map(
      [...manifests, ...releasesIn(this.loaded)]
        .map((each) => [keyOf(refOf(each.object)), each] as const)
        .filter(([key]) => !shared.has(key) && !this.references.dependsOnInstance(key)),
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

/** `prod.shop` for `prod/shop`. Where a path has to be altered to be a name, a hash of it keeps the name unique. */
function defaultName(path: string): string {
  const parts = path.split("/").map(slugOf);
  const name = parts.filter(Boolean).join(".");
  if (parts.join("/") === path && name.length <= LONGEST_DEFAULT_NAME) return name;
  const hash = sha256Of(path).slice(0, 8);
  return [name.slice(0, LONGEST_DEFAULT_NAME).replace(/[-.]$/, ""), hash].filter(Boolean).join("-");
}
