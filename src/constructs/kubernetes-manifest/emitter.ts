import { timeoutMs } from "../../engine";
import { isObject, type Json, type JsonObject } from "../../common/json";
import { CRD } from "../../manifest/kinds";
import { groupKindOf, isSecret, keyOf, type KubeObject, type Manifest, refOf } from "../../manifest/object";
import type { Findings } from "../../common/problem";
import { rolls } from "../../manifest/rolling";
import { matches } from "../../manifest/selector";
import { sha256Of } from "../../common/sha256";
import type { Attributes } from "../attributes";
import type { Emitter } from "../emitter";
import type { SetModel } from "../set-model";
import { toTerraformValue } from "./body";
import { edgesOf } from "./edges";
import { engineLimits } from "./limits";

const DEFAULT_CONDITIONS = new Map([
  ["Job.batch", "Complete"],
  [CRD, "Established"],
  ["APIService.apiregistration.k8s.io", "Available"],
]);

/** One `kubernetes_manifest` for each object. The set's own resource does nothing but wait for them all. */
export class KubernetesManifestEmitter implements Emitter {
  constructor(private readonly model: SetModel) {}

  check(): Findings {
    return engineLimits(this.model);
  }

  attributes(): Attributes {
    return { literal: {} };
  }

  dependsOn(): string[] {
    return this.model.loaded.manifests.map((manifest) => this.addressOf(manifest).join(".")).sort();
  }

  extraBlocks(dependsOn: readonly string[]): { resource: Record<string, object> } {
    const resource: Record<string, Record<string, object>> = {};
    for (const [manifest, needs] of edgesOf(this.model.loaded.manifests)) {
      const [type, name] = this.addressOf(manifest);
      const edges = [...dependsOn, ...needs.map((need) => this.addressOf(need).join(".")).sort()];
      (resource[type] ??= {})[name] = {
        ...(isSecret(manifest.object) ? this.secret(manifest.object) : this.manifest(manifest.object)),
        provider: this.model.binding?.officialProvider.fqn,
        depends_on: edges.length > 0 ? edges : undefined,
      };
    }
    return { resource };
  }

  files(): [] {
    return [];
  }

  /** From the cluster and the object's identity alone, so that renaming a set or a file replaces nothing. */
  private addressOf({ object }: Manifest): [type: string, name: string] {
    const ref = refOf(object);
    const readable = [this.model.binding?.alias, ref.kind, ref.namespace, ref.name]
      .filter(Boolean)
      .join("_")
      .replace(/[^\w-]+/g, "_");
    const hash = sha256Of(keyOf(ref)).slice(0, 8);
    return [isSecret(object) ? "kubernetes_secret_v1" : "kubernetes_manifest", `${readable.toLowerCase()}_${hash}`];
  }

  private manifest(object: KubeObject): object {
    const { references, applyOptions } = this.model;
    const limit = `${timeoutMs(applyOptions) / 1000}s`;
    return {
      manifest: toTerraformValue(object, references),
      // As with the default engine, an apply undoes what others have changed.
      field_manager: { force_conflicts: true },
      wait: this.waitOf(object),
      timeouts: applyOptions.timeout === undefined ? undefined : { create: limit, update: limit, delete: limit },
    };
  }

  private waitOf(object: KubeObject): object | undefined {
    const { wait = true, waitFor = [] } = this.model.applyOptions;
    const asked = waitFor.filter((each) => matches(each, refOf(object))).flatMap(({ condition }) => condition ?? []);
    if (asked.length === 0 && wait && rolls(object)) return { rollout: true };
    const conditions = asked.length > 0 || !wait ? asked : [DEFAULT_CONDITIONS.get(groupKindOf(object)) ?? []].flat();
    const blocks = conditions
      .map((condition) => condition.split("="))
      .map(([type, status = "True"]) => ({ type, status }));
    return blocks.length > 0 ? { condition: blocks } : undefined;
  }

  /** `kubernetes_manifest` prints a Secret's values in its `object` attribute, which nothing can mask. */
  private secret(object: KubeObject): object {
    const { metadata, data, stringData, type, immutable } = toTerraformValue(
      object,
      this.model.references,
    ) as JsonObject;
    const { name, namespace, labels, annotations } = metadata as JsonObject;
    const encoded = Object.entries(isObject(data) ? data : {}).filter(
      ([key]) => !(isObject(stringData) && key in stringData),
    );
    const binary = Object.fromEntries(
      encoded.map(([key, value]): [string, Json] => [key, String(value).replace(/[\r\n]/g, "")]),
    );
    return {
      metadata: { name, namespace, labels, annotations },
      type,
      immutable,
      data: stringData,
      binary_data: encoded.length > 0 ? binary : undefined,
    };
  }
}
