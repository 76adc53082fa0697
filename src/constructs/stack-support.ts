import path from "node:path";
import { Aspects, type ISynthesisSession, TerraformResource, TerraformStack } from "cdktf";
import { Construct, type IConstruct } from "constructs";
import { type Findings, formatProblem, ManifestsError } from "../common/problem";
import { JSON_CONFIGURATION, type StackFile, writeFiles } from "../stack/files";
import { NO_WINDOWS } from "../stack/launchers";
import { dependsOnFor, isBlock, nodeDependencies } from "./dependencies";
import { EXTRA_BLOCKS_FILE, lockProviders, writeStackFiles } from "./stack-folder";
import { fitForTerrain } from "./terrain";
import { printWarnings, warn } from "./warnings";

/** What a construct of this library adds to its stack. */
export interface Contribution {
  readonly construct: IConstruct;
  check?(): Findings;
  files?(): StackFile[];
  /** Configuration that goes into the stack's JSON, and for HCL needs a file of its own. */
  extraBlocks?(): { resource?: Record<string, object>; removed?: object[] };
  /** Whether others can depend on it through `node.addDependency`. */
  readonly isSet?: boolean;
}

const ID = "cdktf-manifests";
const CUSTOM_SYNTHESIS = Symbol.for("cdktf/customSynthesis");

/** What the library needs once in each stack: one report of all problems, and the files in the stack's folder. */
export class StackSupport extends Construct {
  static of(construct: IConstruct): StackSupport {
    const stack = TerraformStack.of(construct);
    return (stack.node.tryFindChild(ID) as StackSupport | undefined) ?? new StackSupport(stack);
  }

  readonly contributions: Contribution[] = [];
  private identity: TerraformResource | undefined;
  private report: { readonly contributions: number; readonly errors: readonly string[] } | undefined;
  /** Aspects run again for each `Testing.synth`. */
  private readonly ordered = new Set<IConstruct>();

  private constructor(readonly stack: TerraformStack) {
    super(stack, ID);
    this.node.addValidation({ validate: () => [...this.errors()] });
    Object.defineProperty(this, CUSTOM_SYNTHESIS, {
      value: { onSynthesize: (session: ISynthesisSession) => this.writeFolder(session) },
    });
    // That hook runs before the configuration is final, and the lock file must follow the final one.
    const { synthesizer } = stack;
    stack.synthesizer = {
      synthesize: (session) => {
        synthesizer.synthesize(session);
        if (this.identity) this.finishFolder(session);
        printWarnings(stack);
      },
    };
    Aspects.of(stack).add({ visit: (construct) => this.orderAfterSets(construct) });
  }

  /**
   * A random id that lives in the Terraform state. When a set finds an object with another set's mark, this tells a
   * rename within the stack from another project's object, even if both stacks have the same name.
   */
  get stateId(): string {
    if (!this.identity) {
      this.identity = fitForTerrain(new TerraformResource(this, "state", { terraformResourceType: "terraform_data" }));
      this.identity.overrideLogicalId("cdktf_manifests");
      // Only a warning, since the stack may be applied elsewhere.
      if (process.platform === "win32") warn(this, NO_WINDOWS);
    }
    return this.identity.getStringAttribute("id");
  }

  /** CDKTF renders a stack before it validates it, and `Testing.synth` does not validate at all. */
  requireValid(): void {
    const errors = this.errors();
    if (errors.length > 0)
      throw new ManifestsError(`The stack ${this.stack.node.id} cannot be synthesized.\n\n${errors.join("\n\n")}`);
  }

  private errors(): readonly string[] {
    if (this.report?.contributions === this.contributions.length) return this.report.errors;
    const errors = this.contributions.flatMap(({ construct, check }) => {
      const found = check?.() ?? { errors: [], warnings: [] };
      for (const warning of found.warnings) warn(construct, formatProblem(warning));
      return found.errors.length > 0
        ? [`${construct.node.path}:\n${found.errors.map(formatProblem).join("\n").replace(/^/gm, "  ")}`]
        : [];
    });
    return (this.report = { contributions: this.contributions.length, errors }).errors;
  }

  private orderAfterSets(construct: IConstruct): void {
    if (!isBlock(construct) || this.ordered.has(construct)) return;
    const wanted = nodeDependencies(construct);
    if (wanted.length === 0) return;
    this.ordered.add(construct);
    const sets = this.contributions.filter(({ isSet }) => isSet).map((each) => each.construct);
    const awaited = sets.filter((set) => set.node.scopes.some((scope) => wanted.includes(scope)));
    if (awaited.length > 0 && !sets.includes(construct))
      construct.dependsOn = [...(construct.dependsOn ?? []), ...dependsOnFor(construct, awaited)];
  }

  private finishFolder({ outdir, manifest }: ISynthesisSession): void {
    const { workingDirectory, synthesizedStackPath } = manifest.forStack(this.stack);
    const folder = path.join(outdir, workingDirectory);
    if (!synthesizedStackPath.endsWith(".json"))
      writeFiles(folder, [{ path: JSON_CONFIGURATION, content: JSON.stringify(this.stack.toTerraform()) }]);
    lockProviders(folder);
  }

  private writeFolder({ outdir, manifest }: ISynthesisSession): void {
    this.requireValid();
    const { workingDirectory, synthesizedStackPath } = manifest.forStack(this.stack);
    const folder = path.join(outdir, workingDirectory);
    const files = this.contributions.flatMap((each) => each.files?.() ?? []);
    const extras = synthesizedStackPath.endsWith(".json")
      ? []
      : this.contributions.flatMap((each) => each.extraBlocks?.() ?? []);
    const blocks = {
      resource: extras.flatMap(({ resource }) => resource ?? []),
      removed: extras.flatMap(({ removed }) => removed ?? []),
    };
    const present = Object.entries(blocks).filter(([, list]) => list.length > 0);
    if (present.length > 0)
      files.push({ path: EXTRA_BLOCKS_FILE, content: JSON.stringify(Object.fromEntries(present), null, 2) });
    writeStackFiles(folder, files);
  }
}
