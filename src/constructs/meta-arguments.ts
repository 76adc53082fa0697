import type { TerraformMetaArguments, TerraformResource } from "cdktf";
import * as v from "valibot";
import { valueAt } from "../common/json";
import type { Problem } from "../common/problem";
import { options } from "../common/shape";

// Terraform's meta-arguments reach a resource as props, as properties and as overrides. These read the outcome.

/** Terraform's meta-arguments. The `kubernetes_manifest` engine refuses `count`, `forEach` and `preventDestroy`. */
export interface MetaArguments {
  /**
   * Makes this many sets, named `NAME--0` and so on. Let each object's name or namespace depend on the index.
   * @default - one set
   */
  readonly count?: TerraformMetaArguments["count"];
  /**
   * Makes one set for each key, named `NAME--KEY`. Let each object's name or namespace depend on the iterator.
   * @example TerraformIterator.fromList(["red", "blue"])
   * @default - one set
   */
  readonly forEach?: TerraformMetaArguments["forEach"];
  /**
   * As on any resource. `preventDestroy` also fails a plan that would delete or replace any object of the set.
   * `ignoreChanges` is refused: use `ignoreFields`.
   * @default - none
   */
  readonly lifecycle?: TerraformMetaArguments["lifecycle"];
  /** Provisioners, as on any resource. @default - none */
  readonly provisioners?: TerraformMetaArguments["provisioners"];
  /** The SSH or WinRM connection for `provisioners`. It has nothing to do with the cluster. @default - none */
  readonly connection?: TerraformMetaArguments["connection"];
}

const anything = v.optional(v.unknown());
const literalBoolean = v.optional(v.boolean());
const isIterator = (value: unknown): boolean =>
  typeof value === "object" && value !== null && "_getForEachExpression" in value;

export const META_ENTRIES = {
  count: v.optional(
    v.custom(
      (value) => typeof value === "number" || (typeof value === "object" && value !== null),
      "must be a number.",
    ),
  ),
  forEach: v.optional(v.custom(isIterator, "must be a TerraformIterator, such as TerraformIterator.fromList([…]).")),
  lifecycle: v.optional(
    options({
      createBeforeDestroy: literalBoolean,
      preventDestroy: literalBoolean,
      ignoreChanges: anything,
      replaceTriggeredBy: v.optional(v.array(v.unknown())),
      precondition: v.optional(v.array(v.unknown())),
      postcondition: v.optional(v.array(v.unknown())),
    }),
  ),
  provisioners: v.optional(v.array(v.looseObject({ type: v.string() }))),
  connection: anything,
} satisfies Record<keyof MetaArguments, v.GenericSchema>;

/** Those that are well formed. The others are reported with the set's other problems. */
export function metaArgumentsOf(props: MetaArguments | undefined): MetaArguments {
  const names = Object.keys(META_ENTRIES) as (keyof MetaArguments)[];
  return Object.fromEntries(
    names.filter((name) => v.is(META_ENTRIES[name], props?.[name])).map((name) => [name, props?.[name]]),
  );
}

function overrideAt(construct: TerraformResource, ...path: string[]): unknown {
  return valueAt((construct as unknown as { rawOverrides: object }).rawOverrides, path) ?? undefined;
}

export function hasDependsOnOverride(construct: TerraformResource): boolean {
  return overrideAt(construct, "depends_on") !== undefined;
}

/** The expression for an instance's key, if the resource has instances. */
export function instanceKeyOf(construct: TerraformResource): "each.key" | "count.index" | undefined {
  if ((overrideAt(construct, "for_each") ?? construct.forEach) !== undefined) return "each.key";
  return (overrideAt(construct, "count") ?? construct.count) === undefined ? undefined : "count.index";
}

export function preventsDestroy(construct: TerraformResource): boolean {
  return Boolean(overrideAt(construct, "lifecycle", "prevent_destroy") ?? construct.lifecycle?.preventDestroy);
}

/** After `moveTo` or `moveToId`, all that is left of a construct is a `moved` block. */
export function hasMovedAway(construct: TerraformResource): boolean {
  return (construct as unknown as { _hasMoved: boolean })._hasMoved;
}

export function metaArgumentProblems(construct: TerraformResource): Problem[] {
  const ignored = overrideAt(construct, "lifecycle", "ignore_changes") ?? construct.lifecycle?.ignoreChanges ?? [];
  const problems: Problem[] = [];
  // Terraform leaves such changes out of the plan, and still sends them to the apply.
  if (!Array.isArray(ignored) || ignored.length > 0)
    problems.push({
      message:
        "lifecycle.ignoreChanges cannot be honoured: the apply would differ from its plan. Remove it, and name the fields to leave alone in ignoreFields.",
    });
  if (construct.count !== undefined && construct.forEach)
    problems.push({ message: "count and forEach exclude each other. Keep one." });
  return problems;
}
