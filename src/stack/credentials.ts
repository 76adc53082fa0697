import { readFileSync } from "node:fs";
import { type FieldPath, fromJson, isObject, type Json, stringAt, valueAt, withValueAt } from "../common/json";
import { isWholePlaceholder } from "../common/placeholders";
import { ManifestsError } from "../common/problem";
import { MASK } from "../manifest/normalize";
import { inertJson } from "./entries";

// Like literal Secrets, literal credentials stay out of the configuration, and are read from a file of mode 0600.

/** The places in a connection that hold a credential of which some part is literal. */
export function literalCredentials(connection: object): FieldPath[] {
  const env = valueAt(connection, ["exec", "env"]);
  const paths = [
    ["token"],
    ["clientKey"],
    ...(stringAt(connection, ["proxyUrl"])?.includes("@") ? [["proxyUrl"]] : []),
    ...Object.keys(isObject(env) ? env : {}).map((name) => ["exec", "env", name]),
  ];
  return paths.filter((path) => stringAt(connection, path) && !isWholePlaceholder(stringAt(connection, path)));
}

export function withCredentialsMasked<T extends object>(connection: T): T {
  return literalCredentials(connection).reduce((masked, path) => withValueAt(masked, path, MASK), connection);
}

/**
 * Puts the credentials back.
 * @param cluster The masked connection, as JSON. It has to be that of the file, or a credential could go to another host.
 */
export function readCredentials(file: string, cluster: string): string {
  let whole: Json = null;
  try {
    whole = fromJson(readFileSync(file, "utf8"));
  } catch {
    // The parser's message would quote the file.
  }
  if (isObject(whole) && inertJson(withCredentialsMasked(whole)) === cluster) return inertJson(whole);
  throw new ManifestsError(
    `The credentials in ${file} are missing, or are for another connection. The stack was synthesized again after this plan was made, or its folder was not copied whole. Plan again.`,
  );
}
