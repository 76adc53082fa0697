import {
  dependable,
  type ITerraformDependable,
  TerraformDataSource,
  TerraformElement,
  TerraformResource,
  TerraformStack,
} from "cdktf";
import { Construct, type IConstruct } from "constructs";
import * as v from "valibot";

/** Anything that Terraform can wait for, or a construct that holds such things. */
export type Dependency = ITerraformDependable | IConstruct;

export type Block = IConstruct & ITerraformDependable & { dependsOn?: string[] };

/** Modules have no symbol to know them by, and `instanceof` fails on those of another copy of CDKTF. */
function isModule(construct: IConstruct): boolean {
  return (
    TerraformElement.isTerraformElement(construct) && "source" in construct && "interpolationForOutput" in construct
  );
}

export function isBlock(construct: IConstruct): construct is Block {
  return (
    TerraformResource.isTerraformResource(construct) ||
    TerraformDataSource.isTerraformDataSource(construct) ||
    isModule(construct)
  );
}

function isDependency(value: unknown): boolean {
  return typeof value === "object" && value !== null && (Construct.isConstruct(value) || "fqn" in value);
}

export const dependsOnEntry = v.optional(
  v.array(v.custom<Dependency>(isDependency, "must be a Terraform resource, a module or a construct.")),
);

/** What `node.addDependency` has added to a construct or to one above it. CDKTF itself ignores those. */
export function nodeDependencies(construct: IConstruct): IConstruct[] {
  return construct.node.scopes.flatMap(({ node }) => node.dependencies);
}

/** Entries for `depends_on`. What is in another stack becomes a dependency of the stack instead. */
export function dependsOnFor(dependent: IConstruct, dependencies: readonly Dependency[]): string[] {
  const stack = TerraformStack.of(dependent);
  const blocks = dependencies.flatMap((dependency): ITerraformDependable[] => {
    if (!Construct.isConstruct(dependency)) return [dependency];
    if (TerraformStack.of(dependency) === stack)
      return isBlock(dependency) ? [dependency] : dependency.node.findAll().filter(isBlock);
    stack.addDependency(TerraformStack.of(dependency));
    return [];
  });
  return [...new Set(blocks)].filter((block) => block !== (dependent as unknown)).map(dependable);
}
