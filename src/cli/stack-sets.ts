import { childOf, isObject, type Json, type JsonObject, stringAt, toJson, valueAt } from "../common/json";
import type { SetState } from "../provider/resources/set-state";
import { PROVIDER, SET_RESOURCE } from "../stack/names";
import type { SynthesizedStack } from "./synthesized-stack";

/** One instance of a `manifests_set`, with its references evaluated as far as they can be. */
export interface StackSet {
  readonly config: SetState;
  /** The `values` of its last apply. */
  readonly applied: Readonly<Record<string, string>>;
}

function entriesAt(root: Json | undefined, ...path: string[]): [string, Json][] {
  const map = valueAt(root, path);
  return Object.entries(isObject(map) ? map : {}) as [string, Json][];
}

/** Keys are templates to Terraform, so synth has escaped what would start an expression. */
function withKeysUnescaped(map: Json | undefined): JsonObject {
  return Object.fromEntries(entriesAt(map).map(([key, value]) => [key.replace(/\$\{"([$%]+)"\}/g, "$1"), value]));
}

/**
 * The sets of one of a stack's clusters.
 * @param warn Told what cannot be compared.
 */
export function setsIn(stack: SynthesizedStack, alias: string, warn: (message: string) => void): StackSet[] {
  const resources = entriesAt(stack.configuration, "resource", SET_RESOURCE);
  return resources
    .filter(([, block]) => childOf(block, "provider") === `${PROVIDER.localName}.${alias}`)
    .flatMap(([address, block]) => {
      const isRepeated = childOf(block, "key") !== undefined;
      const instances = stack.instancesOf(SET_RESOURCE, address);
      if (isRepeated)
        warn(
          `${stringAt(block, ["name"])} has count or forEach. Only the ${instances.length} instances in the state are compared.`,
        );
      return (isRepeated ? instances : [instances[0]]).map((instance) => evaluated(stack, block, instance, warn));
    });
}

function evaluated(
  stack: SynthesizedStack,
  block: Json,
  instance: Json | undefined,
  warn: (message: string) => void,
): StackSet {
  const applied = Object.fromEntries(entriesAt(instance, "values")) as Record<string, string>;
  const evaluate = (attribute: string): Record<string, string | null> =>
    Object.fromEntries(
      entriesAt(block, attribute).map(([name]) => {
        const value = stack.lookup(name);
        // An expression takes Terraform to evaluate, so it counts as what it was at the last apply.
        return [name, value === undefined ? (applied[name] ?? null) : toJson(value)];
      }),
    );
  const [values, secretValues] = [evaluate("values"), evaluate("secret_values")];
  const unknown = Object.entries({ ...values, ...secretValues }).flatMap(([name, value]) =>
    value === null ? [name] : [],
  );
  if (unknown.length > 0)
    warn(
      `${stringAt(block, ["name"])} uses ${unknown.join(", ")}, which only a plan can tell. A change that comes from there is not shown.`,
    );
  const config = {
    ...(block as JsonObject),
    key: childOf(instance, "key") ?? null,
    objects: withKeysUnescaped(childOf(block, "objects")),
    patches: withKeysUnescaped(childOf(block, "patches")),
    values,
    secret_values: secretValues,
  };
  return { config: config as unknown as SetState, applied };
}
