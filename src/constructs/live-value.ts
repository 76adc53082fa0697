import type { ObjectRef } from "../manifest/object";
import { inertJson } from "../stack/entries";
import type { Attributes } from "./attributes";
import type { TerraformReferences } from "./references";

// What `.status()` and `cluster.read()` have in common: both are a `manifests_status` resource.

/** Of a Secret, these paths reveal nothing. Annotations are not among them: kubectl keeps a whole copy in one. */
export function revealsSecret({ apiVersion, kind }: Pick<ObjectRef, "apiVersion" | "kind">, path: string): boolean {
  const isPublic = /^\{?\$?\.?(type|metadata\.(name|namespace|uid|resourceVersion))\}?$/.test(path);
  return apiVersion === "v1" && kind === "Secret" && !isPublic;
}

/** @param query With placeholders, which `references` knows. */
export function liveValueAttributes(
  query: Partial<ObjectRef> & { readonly path: string; readonly sensitive?: true },
  timeoutSeconds: number,
  references: TerraformReferences,
): Attributes {
  const text = inertJson(query);
  return { literal: { query: text, timeout: timeoutSeconds }, templates: { values: references.valuesFor([text]) } };
}
