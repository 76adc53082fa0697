import { TerraformResource, type TerraformResourceConfig } from "cdktf";
import type { Construct } from "constructs";
import { type Attributes, hclAttributes, jsonAttributes } from "./attributes";
import { fitForTerrain } from "./terrain";

/** A resource that the library adds beside the sets. It gives its attributes once, for JSON and HCL alike. */
export abstract class Companion extends TerraformResource {
  constructor(scope: Construct, id: string, config: TerraformResourceConfig) {
    super(scope, id, config);
    fitForTerrain(this);
  }

  protected abstract attributes(): Attributes;

  protected override synthesizeAttributes(): Record<string, unknown> {
    return jsonAttributes(this.attributes());
  }

  protected override synthesizeHclAttributes(): Record<string, unknown> {
    return hclAttributes(this.attributes());
  }
}
