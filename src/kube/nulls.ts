import { type FieldPath, isObject, type Json, withValueAt } from "../common/json";
import { isBuiltIn } from "../manifest/kinds";
import type { KubeObject } from "../manifest/object";
import { hasCode } from "./errors";

// In a manifest, `key:` with no value means "not given". Server-side apply disagrees: it stores a zero in a built-in
// kind's map, and refuses a custom resource. Null stays only where it is a value in its own right.

/** The places in built-in kinds that hold any JSON. */
const FREE_FORM = /^spec\.versions\.\d+\.schema\.openAPIV3Schema\.|\.opaque\.parameters\./;

function nullsIn(value: Json | undefined, path: (string | number)[] = [], found: FieldPath[] = []): FieldPath[] {
  if (typeof value !== "object" || value === null) return found;
  for (const [step, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    path.push(step);
    if (child === null && isObject(value)) found.push([...path]);
    else nullsIn(child, path, found);
    path.pop();
  }
  return found;
}

function without(object: KubeObject, paths: readonly FieldPath[]): KubeObject {
  return paths.reduce((rest, path) => withValueAt(rest, path, undefined), object);
}

/** Drops the nulls that are known to mean "not given". Those of a custom resource depend on its CRD. */
export function withoutNulls(object: KubeObject): KubeObject {
  const isOmitted = (path: FieldPath): boolean =>
    path[0] === "metadata" || (isBuiltIn(object.apiVersion) && !FREE_FORM.test(path.join(".")));
  return without(object, nullsIn(object).filter(isOmitted));
}

/** The server names the nulls that a CRD does not allow, so finding them takes no right to read the CRD. */
export async function sendOmittingNulls<T>(object: KubeObject, send: (body: KubeObject) => Promise<T>): Promise<T> {
  const body = withoutNulls(object);
  try {
    return await send(body);
  } catch (error) {
    if (!hasCode(error, 422)) throw error;
    const fields = new Set(error.causes.map(({ field = "" }) => field.replace(/\[(.*?)\]/g, ".$1")));
    const refused = nullsIn(body).filter((path) => fields.has(path.join(".")));
    if (refused.length === 0) throw error;
    return sendOmittingNulls(without(body, refused), send);
  }
}
