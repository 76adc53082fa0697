import { ATTRIBUTE, BLOCK, SCHEMA } from "./messages";
import type { Outgoing } from "./protobuf";

export interface Attribute {
  readonly type: "string" | "number" | "map" | "list";
  readonly use: "required" | "optional" | "computed";
  readonly description: string;
  readonly sensitive?: true;
  readonly writeOnly?: true;
}

export interface Schema {
  /** Goes up when stored state needs a migration. */
  readonly version: number;
  readonly attributes: Readonly<Record<string, Attribute>>;
}

export function schemaMessage({ version, attributes }: Schema): Outgoing {
  const encoded = Object.entries(attributes).map(([name, { type, use, description, sensitive, writeOnly }]) => ({
    [ATTRIBUTE.name]: name,
    [ATTRIBUTE.type]: JSON.stringify(type === "map" || type === "list" ? [type, "string"] : type),
    [ATTRIBUTE.description]: description,
    [ATTRIBUTE.required]: use === "required",
    [ATTRIBUTE.optional]: use === "optional",
    [ATTRIBUTE.computed]: use === "computed",
    [ATTRIBUTE.sensitive]: sensitive,
    [ATTRIBUTE.writeOnly]: writeOnly,
  }));
  return { [SCHEMA.version]: version, [SCHEMA.block]: { [BLOCK.attributes]: encoded } };
}
