import { sha256Of } from "../common/sha256";

/** A name that comes from a construct's path never has this. */
const SEPARATOR = "--";
const LONGEST_KEY = 24;

/** Lower case letters and digits, with single dashes between. */
export function slugOf(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "-")
    .replace(/^-|-$/g, "");
}

/** The name of one instance of a set with `count` or `forEach`: `prod.shop--red`. A hash keeps altered keys apart. */
export function instanceName(setName: string, key: string): string {
  const slug = slugOf(key.slice(0, LONGEST_KEY));
  const parts = slug === key && key !== "" ? [slug] : [slug, sha256Of(key).slice(0, 8)];
  return setName + SEPARATOR + parts.filter(Boolean).join("-");
}

/** The name of the repeated set that a name would be an instance of. */
export function repeatedNameOf(name: string): string | undefined {
  return name.includes(SEPARATOR) ? name.slice(0, name.lastIndexOf(SEPARATOR)) : undefined;
}
