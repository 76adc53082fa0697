import type { Outgoing } from "./protobuf";

export interface Attribute {
  readonly type: "string" | "number" | "map";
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
    1: name,
    2: JSON.stringify(type === "map" ? ["map", "string"] : type),
    3: description,
    4: use === "required",
    5: use === "optional",
    6: use === "computed",
    7: sensitive,
    11: writeOnly,
  }));
  return { 1: version, 2: { 2: encoded } };
}
