import { TerraformResource } from "cdktf";
import type { Construct } from "constructs";
import { toJson } from "../common/json";
import { type Findings, mergeFindings } from "../common/problem";
import type { Selector } from "../manifest/selector";
import { sha256Of } from "../common/sha256";
import { SET_RESOURCE } from "../stack/names";
import { hclAttributes, jsonAttributes } from "./attributes";
import { BundledEmitter } from "./bundled-emitter";
import { isCluster } from "./cluster-symbol";
import type { Emitter } from "./emitter";
import { hasMovedAway, metaArgumentsOf } from "./meta-arguments";
import type { ManifestsProps } from "./props";
import { SetModel } from "./set-model";
import { StackSupport } from "./stack-support";
import { Status } from "./status";
import { KubernetesManifestEmitter } from "./kubernetes-manifest/emitter";
import { fitForTerrain } from "./terrain";

/** A set of Kubernetes objects that are applied, pruned and destroyed together. */
export class Manifests extends TerraformResource {
  private readonly model: SetModel;
  private readonly support: StackSupport;
  private readonly emitter: Emitter;

  constructor(scope: Construct, id: string, props: ManifestsProps) {
    const binding = isCluster(props?.cluster) ? props.cluster.bindingFor(scope) : undefined;
    const provider = binding?.bundledProvider;
    super(scope, id, {
      ...metaArgumentsOf(props),
      terraformResourceType: provider ? SET_RESOURCE : "terraform_data",
      provider,
    });
    fitForTerrain(this);
    const model = (this.model = new SetModel(this, props, binding));
    this.emitter = provider ? new BundledEmitter(model, provider) : new KubernetesManifestEmitter(model);
    this.support = StackSupport.of(this);
    this.support.contributions.push({
      construct: this,
      isSet: true,
      check: () => (hasMovedAway(this) ? mergeFindings([]) : this.check()),
      files: () => (hasMovedAway(this) ? [] : this.emitter.files()),
      extraBlocks: () => (hasMovedAway(this) ? {} : this.extraBlocks()),
    });
  }

  /** The set's name in the cluster, which `terraform import` and the command line take. An instance's has `--KEY` after it. */
  get setName(): string {
    return this.model.name;
  }

  /**
   * A live value of one of the set's objects, as a reference. The apply waits until there is one.
   * @param path A kubectl JSONPath, such as `.status.loadBalancer.ingress[0].hostname`.
   */
  status(selector: Selector, path: string): string {
    const question = toJson(this.model.references.encodeAll([selector, path]));
    const id = `status-${sha256Of(question).slice(0, 8)}`;
    const status = (this.node.tryFindChild(id) as Status | undefined) ?? new Status(this.model, id, selector, path);
    return status.getStringAttribute("value");
  }

  /** @internal For the testing helpers. */
  checkedManifests(): SetModel {
    this.support.requireValid();
    return this.model;
  }

  override toTerraform(): object {
    const own = super.toTerraform() as { resource?: object };
    if (hasMovedAway(this)) return own;
    const { resource, removed } = this.extraBlocks();
    return { ...own, resource: { ...own.resource, ...resource }, removed };
  }

  protected override synthesizeAttributes(): Record<string, unknown> {
    this.support.requireValid();
    return jsonAttributes(this.emitter.attributes());
  }

  protected override synthesizeHclAttributes(): Record<string, unknown> {
    this.support.requireValid();
    return hclAttributes(this.emitter.attributes());
  }

  override get terraformMetaArguments(): Record<string, unknown> {
    const dependsOn = [...this.model.dependsOn(), ...this.emitter.dependsOn()];
    return { ...super.terraformMetaArguments, dependsOn: dependsOn.length > 0 ? dependsOn : undefined };
  }

  private extraBlocks(): ReturnType<Emitter["extraBlocks"]> {
    return this.emitter.extraBlocks(this.model.dependsOn());
  }

  private check(): Findings {
    return mergeFindings([this.model.check(), this.emitter.check()]);
  }
}
