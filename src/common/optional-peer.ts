import { ManifestsError } from "./problem";

/**
 * Loads a module of a package that only some users need, and that npm therefore does not install with this one.
 * @param neededBy What to name in the error if it is missing.
 */
export function loadPeer<T>(load: NodeJS.Require, name: string, subpath: string, neededBy: string): T {
  try {
    load.resolve(name + subpath);
  } catch {
    throw new ManifestsError(`${neededBy} needs the package ${name}. Install it: npm install ${name}`);
  }
  return load(name + subpath) as T;
}
