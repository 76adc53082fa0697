import { readFileSync } from "node:fs";
import { assetPath } from "../../common/assets";

/** The part of OpenAPI that built-in kinds and CRDs are described with. */
export interface Schema {
  /** The name of a built-in type that stands for this schema. */
  readonly $ref?: string;
  readonly type?: string;
  readonly format?: string;
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly items?: Schema;
  readonly required?: readonly string[];
  readonly default?: unknown;
  readonly enum?: readonly unknown[];
  readonly pattern?: string;
  readonly minimum?: number;
  readonly maximum?: number;
  readonly minLength?: number;
  readonly maxLength?: number;
  readonly minItems?: number;
  readonly maxItems?: number;
  readonly "x-kubernetes-int-or-string"?: boolean;
  readonly "x-kubernetes-preserve-unknown-fields"?: boolean;
  readonly "x-kubernetes-embedded-resource"?: boolean;
}

interface BuiltInSchemas {
  /** Type names by `apiVersion` and then by kind. */
  readonly kinds: Readonly<Record<string, Readonly<Record<string, string>>>>;
  readonly types: Readonly<Record<string, Schema>>;
}

let loaded: BuiltInSchemas | undefined;

/** Kubernetes' own schemas, which the build takes from the kubernetes-models package. */
export function builtInSchemas(): BuiltInSchemas {
  return (loaded ??= JSON.parse(readFileSync(assetPath("schemas.json"), "utf8")) as BuiltInSchemas);
}

export function dereference(schema: Schema): Schema {
  return schema.$ref ? (builtInSchemas().types[schema.$ref] ?? {}) : schema;
}

export function builtInSchemaOf({ apiVersion, kind }: { apiVersion: string; kind: string }): Schema | undefined {
  const kinds = builtInSchemas().kinds[apiVersion];
  return kinds && Object.hasOwn(kinds, kind) ? { $ref: kinds[kind] } : undefined;
}

export function fieldSchema({ properties = {}, additionalProperties }: Schema, key: string): Schema | undefined {
  if (Object.hasOwn(properties, key)) return properties[key];
  return typeof additionalProperties === "object" ? additionalProperties : undefined;
}
