import { isObject, type Json } from "../../common/json";
import { type Field, hasParts, isItem, isSame, partsIn, withParts } from "./fields";

type Value = Json | undefined;

const isWritten = ({ holder }: Field): boolean => holder === "us" || holder === "editor";

/** The declaration, with the fields of controllers and those that are left to others. */
export function withOthersFields(field: Field, declared: Value): Value {
  const given = declared ?? undefined;
  const isOthers = field.holder === "other";
  // A list item goes or stays as one. Half of it would not be valid.
  if (!hasParts(field, given) || (given === undefined && isItem(field)))
    return given ?? (isOthers ? field.value : declared);
  const wanted = partsIn(field, given);
  const parts = field.children.map((child, index) => withOthersFields(child, wanted[index]));
  return withParts(field, given, parts) ?? declared;
}

/** What was written to the live object, without what the server and admission made of it. */
export function asWritten(field: Field): Value {
  if (!field.children || (isItem(field) && !isWritten(field)))
    return field.holder === "nobody" ? undefined : field.value;
  const written = withParts(field, undefined, field.children.map(asWritten));
  return written ?? (isWritten(field) && !field.keyNames ? {} : undefined);
}

/** The live object without what people and former tools have added to it. */
export function withoutAdditions(field: Field, declared: Value): Value {
  const isDeclared = declared !== undefined && declared !== null;
  if (!isDeclared && field.holder === "editor" && (!field.children || isItem(field))) return undefined;
  if (!field.children || (!isDeclared && isItem(field) && field.holder === "other")) return field.value;
  const wanted = partsIn(field, declared);
  const parts = field.children.map((child, index) => withoutAdditions(child, wanted[index]));
  return withParts(field, isDeclared ? emptyLike(field) : undefined, parts);
}

const emptyLike = ({ keyNames }: Field): Json => (keyNames ? [] : {});

/** One place in each of the versions that an update is worked out from. */
export interface Versions {
  readonly declared: Value;
  /** What the server makes of the declaration when it replaces the live object. */
  readonly replaced: Value;
  /** What it makes of what was written before. A live value that this gives too is an old default. */
  readonly before?: Value;
  /** What it makes of the declaration as a new object. Some admission only acts then. */
  readonly created?: Value;
}

function versionsOfParts(field: Field, versions: Versions): Versions[] {
  const [declared, replaced, before, created] = [
    versions.declared,
    versions.replaced,
    versions.before,
    versions.created,
  ].map((version) => partsIn(field, version));
  return (field.children ?? []).map((_child, index) => ({
    declared: declared?.[index],
    replaced: replaced?.[index],
    before: before?.[index],
    created: created?.[index],
  }));
}

/** Whether the replacement might lose something that admission wrote, or keep something that creating would not give. */
export function isInDoubt(field: Field, versions: Versions): boolean {
  const { declared, replaced } = versions;
  if (field.holder === "us" && replaced === undefined && (isItem(field) || !field.children)) return false;
  if (hasParts(field, replaced)) {
    const parts = versionsOfParts(field, versions);
    return field.children.some((child, index) => isInDoubt(child, parts[index] ?? versions));
  }
  // What was declared as empty may have been filled in.
  const isGiven = declared !== undefined && !isSame(declared, {});
  if (isGiven || field.holder === "other") return false;
  return !isSame(field.value, replaced) || (declared === undefined && isWritten(field));
}

/** What a field should become: what creating it would give, and what admission and controllers have written to it. */
export function merge(field: Field, versions: Versions): Value {
  const { value, holder } = field;
  const { declared, replaced, before, created } = versions;
  if (replaced === undefined && isItem(field)) {
    if (holder === "other") return value;
    if (isWritten(field) && created === undefined) return undefined;
  }
  if (hasParts(field, replaced)) {
    const parts = versionsOfParts(field, versions);
    const merged = field.children.map((child, index) => {
      const part = parts[index] ?? versions;
      return merge(
        child,
        created !== undefined && isBesideEdit(child, field) ? { ...part, before: child.value } : part,
      );
    });
    const isInOrder = field.keyNames && isInDeclaredOrder(field, declared, replaced);
    return withParts(field, isInOrder ? undefined : replaced, merged) ?? (isInOrder ? replaced : undefined);
  }
  if (holder === "other" && declared === undefined) return replaced ?? value;
  if (isSame(value, created)) return value;
  if (declared !== undefined) return replaced;
  if (holder !== "nobody") return created ?? replaced;
  // The server records no owner for an empty keyed list.
  if (isSame(value, [])) return replaced;
  const isDefault = isSame(value, before) || (replaced !== undefined && isSame(replaced, created ?? before));
  return isDefault ? replaced : value;
}

/** A hand edit leaves the defaults beside it as they were, so what was written no longer explains them. */
function isBesideEdit(child: Field, { step, children = [] }: Field): boolean {
  const canBeDefault =
    child.holder === "nobody" && !child.keyNames && !isItem(child) && step !== "labels" && step !== "annotations";
  return canBeDefault && children.some(({ holder }) => holder === "editor");
}

/** If a list gains nothing and its declared items are in order, moving what was injected would only roll its Pods. */
function isInDeclaredOrder(field: Field, declared: Value, replaced: Value): boolean {
  const present = (list: Value): Value[] => partsIn(field, list).filter((item) => item !== undefined);
  return (
    present(replaced).length === (Array.isArray(replaced) ? replaced.length : 0) &&
    isSame(present(declared) as Json, declared ?? [])
  );
}

/** Adds the fields that only creating gives. List items are left out, since their names may be made up anew each time. */
export function withCreatedFields(field: Field, merged: Value, created: Value): Value {
  if (merged === undefined || created === undefined || !hasParts(field, merged)) return merged;
  const [mergedParts, createdParts] = [partsIn(field, merged), partsIn(field, created)];
  const parts = field.children.map((child, index) => withCreatedFields(child, mergedParts[index], createdParts[index]));
  return withParts(field, isObject(merged) && isObject(created) ? { ...created, ...merged } : merged, parts);
}
