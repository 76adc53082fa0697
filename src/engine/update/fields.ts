import type { V1ManagedFieldsEntry } from "@kubernetes/client-node";
import type { LiveObject } from "../../kube/client";
import { childOf, type FieldPath, isObject, isWithin, type Json, type JsonObject, toJson } from "../../common/json";
import type { KubeObject } from "../../manifest/object";
import { inheritedIn } from "./allocations";
import { entriesOf, type FieldSet, fieldsOf, isLeaf, itemFields, keyNamesOf, pairItems } from "./managed-fields";
import { type EntryTest, isOurs, isPatch } from "./managers";

/**
 * Who answers for a value. An `editor` is a person or a former tool, and `other` is a controller or whoever a field is
 * left to. `nobody` holds the server's defaults, what it allocated, and what admission wrote.
 */
export type Holder = "us" | "editor" | "other" | "nobody";

/** A part of a live object. */
export interface Field {
  /** Its key or index in its parent. */
  readonly step: string | number;
  readonly value: Json;
  readonly holder: Holder;
  /** Undefined for a value that only changes as a whole. */
  readonly children?: readonly Field[];
  /** What tells a list's items apart. Empty for a list of plain values. */
  readonly keyNames?: readonly string[];
}

export const WRITABLE_METADATA = ["labels", "annotations", "finalizers", "ownerReferences"];

/** The part of an object that a manifest can set. */
export function contentOf({ apiVersion, kind, status, metadata, ...rest }: KubeObject): JsonObject {
  const given = WRITABLE_METADATA.filter((name) => metadata[name] !== undefined);
  return { ...rest, metadata: Object.fromEntries(given.map((name) => [name, metadata[name]])) };
}

export function isSame(left: Json | undefined, right: Json | undefined): boolean {
  return left === right || (typeof left === "object" && typeof right === "object" && toJson(left) === toJson(right));
}

export interface Holders {
  readonly isEditor: EntryTest;
  /** The places in the live object that are left to others, whoever holds them. */
  readonly kept: readonly FieldPath[];
  /** Entries of another version of the object. They only tell how its lists are keyed. */
  readonly shapes?: readonly V1ManagedFieldsEntry[];
}

interface Share {
  readonly role: Holder | "patch" | "shape";
  readonly fields: FieldSet;
}

/** A live object's content, with who holds each part of it. */
export function fieldTreeOf(live: LiveObject, { isEditor, kept, shapes = [] }: Holders): Field {
  const entries = entriesOf(live);
  const inherited = inheritedIn(live);
  const roleOf = (entry: V1ManagedFieldsEntry): Share["role"] => {
    if (isOurs(entry)) return "us";
    if (isPatch(entry)) return "patch";
    return isEditor(entry) ? "editor" : "other";
  };

  function holderOf(shares: readonly Share[], path: FieldPath): Holder {
    const roles = shares.filter(({ fields }) => fields["."] ?? isLeaf(fields)).map(({ role }) => role);
    if (roles.includes("patch") || kept.some((place) => isWithin(path, place))) return "other";
    if (roles.includes("us")) return "us";
    if (roles.includes("other")) return "other";
    // With no record at all, anything could be a person's.
    const isEdit = roles.includes("editor") || entries.length === 0 || inherited.some((place) => isWithin(path, place));
    if (!isEdit) return "nobody";
    return kept.some((place) => isWithin(place, path)) ? "other" : "editor";
  }

  function build(value: Json, shares: readonly Share[], path: FieldPath): Field {
    const field = { step: path.at(-1) ?? "", value, holder: holderOf(shares, path) };
    const child = (item: Json, step: string | number, pick: (fields: FieldSet) => FieldSet | undefined): Field => {
      const within = shares
        .map(({ role, fields }) => ({ role, fields: pick(fields) }))
        .filter((share): share is Share => share.fields !== undefined);
      return build(item, within, [...path, step]);
    };
    if (Array.isArray(value)) {
      const keyNames = keyNamesOf(shares.map(({ fields }) => fields));
      if (!keyNames) return field;
      const children = value.map((item, index) => child(item, index, (fields) => itemFields(fields, item)));
      return { ...field, keyNames, children };
    }
    const held = shares.filter(({ role }) => role !== "shape");
    const isWhole = held.length > 0 && held.every(({ fields }) => isLeaf(fields));
    const hasKeptPart = kept.some((place) => place.length > path.length && isWithin(place, path));
    if (!isObject(value) || Object.keys(value).length === 0 || (isWhole && !hasKeptPart)) return field;
    const children = Object.entries(value).map(([key, item = null]) =>
      child(item, key, (fields) => (isWhole ? fields : fields[`f:${key}`])),
    );
    return { ...field, children };
  }

  const shares = [
    ...entries.map((entry) => ({ role: roleOf(entry), fields: fieldsOf(entry) })),
    ...shapes.map((entry) => ({ role: "shape" as const, fields: fieldsOf(entry) })),
  ];
  return build(
    contentOf(live),
    shares.filter(({ fields }) => !isLeaf(fields)),
    [],
  );
}

export function isItem({ step }: Field): boolean {
  return typeof step === "number";
}

/** Whether another version of a field can be compared with it part by part. */
export function hasParts(field: Field, other: Json | undefined): field is Field & { children: readonly Field[] } {
  if (!field.children) return false;
  return other === undefined || (field.keyNames ? Array.isArray(other) : isObject(other));
}

/** For each child, its key or index in another version of the field. */
export function stepsIn({ children = [], keyNames }: Field, other: Json | undefined): (string | number | undefined)[] {
  if (!keyNames) return children.map(({ step }) => (childOf(other, step) === undefined ? undefined : step));
  const items = children.map(({ value }) => value);
  return pairItems(items, Array.isArray(other) ? other : [], keyNames);
}

/** For each child, its value in another version of the field. */
export function partsIn(field: Field, other: Json | undefined): (Json | undefined)[] {
  return stepsIn(field, other).map((step) => (step === undefined ? undefined : childOf(other, step)));
}

/**
 * `other`, with each child's counterpart set to the part that is given for it. An item that `other` lacks keeps its
 * place after the item that it follows. Undefined if there is no `other` and no part.
 */
export function withParts(field: Field, other: Json | undefined, parts: (Json | undefined)[]): Json | undefined {
  if (other === undefined && parts.every((part) => part === undefined)) return undefined;
  if (!field.keyNames) {
    const given = (field.children ?? []).map(({ step }, index) => [step, parts[index]] as const);
    const entries = Object.entries({ ...(isObject(other) && other), ...Object.fromEntries(given) });
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }
  const slots: (Json | undefined)[][] = [[], ...(Array.isArray(other) ? other : []).map((item) => [item])];
  let current = 0;
  stepsIn(field, other).forEach((step, index) => {
    if (step === undefined) slots[current]?.push(parts[index]);
    else slots[(current = Number(step) + 1)] = [parts[index]];
  });
  return slots.flat().filter((item) => item !== undefined);
}
