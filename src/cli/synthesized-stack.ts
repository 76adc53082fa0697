import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { childOf, fromJson, type Json, type JsonObject, listAt, toJson, valueAt } from "../common/json";
import { fill, type Lookup, placeholdersIn } from "../common/placeholders";
import { ManifestsError } from "../common/problem";
import { readConfiguration } from "../stack/files";
import { FOLDER } from "../stack/names";

export const TERRAFORM = process.env.TERRAFORM_BINARY_NAME || "terraform";

/** A stack's folder, and as much as can be known of its references without a plan. */
export class SynthesizedStack {
  readonly folder: string;
  /** Those of its clusters. */
  readonly aliases: readonly string[];
  readonly configuration: Json;
  private pulled: Json | undefined;

  constructor(folder: string) {
    this.folder = path.resolve(folder);
    const directory = path.join(folder, path.dirname(FOLDER.cluster("any")));
    this.aliases = existsSync(directory) ? readdirSync(directory).map((file) => path.basename(file, ".json")) : [];
    if (this.aliases.length === 0)
      throw new ManifestsError(
        `${folder} is not a synthesized stack with a Cluster on the default engine. Give a folder such as cdktf.out/stacks/prod.`,
      );
    this.configuration = readConfiguration(folder);
  }

  /** The connection of one of its clusters, with placeholders. */
  connectionOf(alias = this.aliases.length === 1 ? this.aliases[0] : undefined): JsonObject {
    if (!alias || !this.aliases.includes(alias))
      throw new ManifestsError(`Choose one of the stack's clusters with --cluster: ${this.aliases.join(", ")}.`);
    return fromJson(readFileSync(path.join(this.folder, FOLDER.cluster(alias)), "utf8")) as JsonObject;
  }

  resolveConnection(connection: JsonObject): JsonObject {
    for (const [option, value] of Object.entries(connection)) {
      const unknown = placeholdersIn(toJson(value)).find((name) => this.lookup(name) === undefined);
      if (unknown)
        throw new ManifestsError(
          `The cluster's ${option} comes from ${unknown}, which neither the state nor a TF_VAR_ variable has. Give it with a flag.`,
        );
    }
    return fill(connection, this.lookup);
  }

  /** Resolves plain references from the state and from input variables. */
  readonly lookup: Lookup = (name) => {
    const steps = name.split(/[.[\]]+/).filter(Boolean);
    const mode = steps[0] === "data" ? steps.shift() : "managed";
    const [type = "", resourceName = "", ...attribute] = steps;
    const root = type === "var" ? this.variable(resourceName) : this.instancesOf(type, resourceName, mode)[0];
    // State wraps a value of any type, such as a remote state's outputs, together with that type.
    const unwrapped = (value: Json | undefined): Json | undefined =>
      type !== "var" && childOf(value, "type") && childOf(value, "value") !== undefined
        ? childOf(value, "value")
        : value;
    return attribute.reduce((value, step) => unwrapped(childOf(value, step)), root);
  };

  /** Whether a reference is known not to be sensitive. That can only be told of input variables. */
  isPublic(name: string): boolean {
    const declaration = valueAt(this.configuration, ["variable", /^var\.([\w-]+)/.exec(name)?.[1] ?? ""]);
    return declaration !== undefined && !childOf(declaration, "sensitive") && !childOf(declaration, "ephemeral");
  }

  /** The attributes that the state has for the resources of a type, or for one of them. */
  instancesOf(type: string, name?: string, mode = "managed"): Json[] {
    const isWanted = (resource: Json): boolean =>
      Object.entries({ mode, type, module: undefined, ...(name !== undefined && { name }) }).every(
        ([field, value]) => childOf(resource, field) === value,
      );
    return listAt(this.state, ["resources"])
      .filter(isWanted)
      .flatMap((resource) =>
        listAt(resource, ["instances"]).map((instance) => childOf(instance, "attributes") ?? null),
      );
  }

  private variable(name: string): Json | undefined {
    const declaration = valueAt(this.configuration, ["variable", name]);
    const given = process.env[`TF_VAR_${name}`];
    if (given === undefined) return childOf(declaration, "default");
    if (["string", undefined].includes(childOf(declaration, "type") as string | undefined)) return given;
    try {
      return fromJson(given);
    } catch {
      // Terraform also takes HCL here, which we do not read.
      return undefined;
    }
  }

  /** Null if it cannot be had. Reading it takes no lock, so it works during an apply. */
  private get state(): Json {
    if (this.pulled !== undefined) return this.pulled;
    try {
      const options = { cwd: this.folder, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity } as const;
      return (this.pulled = fromJson(execFileSync(TERRAFORM, ["state", "pull"], options)));
    } catch {
      return (this.pulled = null);
    }
  }
}
