import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { childOf, fromJson, type Json, type JsonObject, listAt, toJson, valueAt } from "../common/json";
import { fill, placeholdersIn } from "../common/placeholders";
import { ManifestsError } from "../common/problem";
import { FOLDER } from "../stack/names";

export const TERRAFORM = process.env.TERRAFORM_BINARY_NAME || "terraform";

/** The connection of a synthesized stack's cluster, with its placeholders. */
export function readStackConnection(folder: string, alias: string | undefined): JsonObject {
  const directory = path.join(folder, path.dirname(FOLDER.cluster("any")));
  const aliases = existsSync(directory) ? readdirSync(directory).map((file) => path.basename(file, ".json")) : [];
  if (aliases.length === 0)
    throw new ManifestsError(
      `${folder} is not a synthesized stack with a Cluster on the default engine. Give a folder such as cdktf.out/stacks/prod.`,
    );
  const chosen = alias ?? (aliases.length === 1 ? aliases[0] : undefined);
  if (!chosen || !aliases.includes(chosen))
    throw new ManifestsError(`Choose one of the stack's clusters with --cluster: ${aliases.join(", ")}.`);
  return fromJson(readFileSync(path.join(folder, FOLDER.cluster(chosen)), "utf8")) as JsonObject;
}

/** Resolves plain references from the state and from input variables. Reading the state takes no lock, so it works during an apply. */
export function resolveInStack(folder: string, connection: JsonObject): JsonObject {
  let state: Json | undefined;
  const lookup = (name: string): Json | undefined => {
    const steps = name.split(/[.[\]]+/).filter(Boolean);
    if (steps[0] === "var") return process.env[`TF_VAR_${steps[1]}`] ?? variableDefault(folder, steps[1] ?? "");
    const mode = steps[0] === "data" ? steps.shift() : "managed";
    const [type, resourceName, ...attribute] = steps;
    const isWanted = (resource: Json): boolean =>
      toJson(["mode", "type", "name", "module"].map((field) => childOf(resource, field))) ===
      toJson([mode, type, resourceName, null]);
    const attributes = valueAt(listAt((state ??= pullState(folder)), ["resources"]).find(isWanted), [
      "instances",
      0,
      "attributes",
    ]);
    // State wraps a value of any type, such as a remote state's outputs, together with that type.
    const unwrapped = (value: Json | undefined): Json | undefined =>
      (childOf(value, "type") && childOf(value, "value")) || value;
    return attribute.reduce((value, step) => unwrapped(childOf(value, step)), attributes);
  };
  for (const [option, value] of Object.entries(connection)) {
    const unknown = placeholdersIn(toJson(value)).find((name) => lookup(name) === undefined);
    if (unknown)
      throw new ManifestsError(
        `The cluster's ${option} comes from ${unknown}, which neither the state nor a TF_VAR_ variable has. Give it with a flag.`,
      );
  }
  return fill(connection, lookup);
}

function variableDefault(folder: string, name: string): Json | undefined {
  const file = path.join(folder, "cdk.tf.json");
  return existsSync(file) ? valueAt(fromJson(readFileSync(file, "utf8")), ["variable", name, "default"]) : undefined;
}

function pullState(folder: string): Json {
  try {
    return fromJson(
      execFileSync(TERRAFORM, ["state", "pull"], { cwd: folder, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity }),
    );
  } catch {
    return null;
  }
}
