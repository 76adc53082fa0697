import { type Json } from "../../common/json";
import { isBuiltIn } from "../../manifest/kinds";
import { keyOf, type Manifest, refOf } from "../../manifest/object";
import { explicitDependencies, isWorkload, stagesOf } from "../../manifest/order";

function stringsIn(value: Json | undefined): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/**
 * What each object waits for: its Namespace, what it names, and for what needs a controller, the workloads. Edges from
 * each stage to all of the one before would be quadratic, and Terraform is slow with those.
 */
export function edgesOf(manifests: readonly Manifest[]): Map<Manifest, Manifest[]> {
  const edges = new Map<Manifest, Manifest[]>();
  const byName = new Map<string, Manifest[]>();
  const byKey = new Map<string, Manifest>();
  const workloads: Manifest[] = [];
  for (const stage of stagesOf(manifests, "apply")) {
    for (const manifest of stage) {
      const { metadata, ...content } = manifest.object;
      const isInReach = ({ object }: Manifest): boolean =>
        !object.metadata.namespace || !metadata.namespace || object.metadata.namespace === metadata.namespace;
      const needsController = !isBuiltIn(content.apiVersion) || /WebhookConfiguration$|^APIService$/.test(content.kind);
      const needs = [
        ...[`Namespace ${metadata.namespace}`, ...explicitDependencies(manifest)].flatMap(
          (key) => byKey.get(key) ?? [],
        ),
        ...stringsIn(content)
          .flatMap((text) => byName.get(text) ?? [])
          .filter(isInReach),
        ...(needsController ? workloads : []),
      ];
      edges.set(manifest, [...new Set(needs)]);
    }
    for (const manifest of stage) {
      const { name } = manifest.object.metadata;
      byName.set(name, [...(byName.get(name) ?? []), manifest]);
      byKey.set(keyOf(refOf(manifest.object)), manifest);
      if (isWorkload(manifest.object)) workloads.push(manifest);
    }
  }
  return edges;
}
