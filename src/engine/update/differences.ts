import type { LiveObject } from "../../kube/client";
import { withoutNulls } from "../../kube/nulls";
import { childOf, type FieldPath, type Json } from "../../common/json";
import { LAST_APPLIED } from "../../manifest/normalize";
import { isSecret, type KubeObject } from "../../manifest/object";
import { STAMP } from "../../manifest/rolling";
import { OWNER, PART_OF } from "../ownership/mark";
import { type Difference, isAscending } from "./drift";
import { contentOf, type Field, fieldTreeOf, hasParts, isItem, isSame, partsIn, stepsIn } from "./fields";
import { entriesOf } from "./managed-fields";
import type { EntryTest } from "./managers";
import { withoutAdditions } from "./merge";
import { holdersOf, type Subject } from "./subject";

type Value = Json | undefined;

/** What people and former tools hold beyond the declaration, going by `managedFields` alone. */
export function additionsTo(declared: KubeObject, subject: Subject, isEditor: EntryTest): Difference[] {
  const tree = fieldTreeOf(subject.live, { ...holdersOf(subject), isEditor });
  const wanted = contentOf(withoutNulls(declared));
  return differencesOf(tree, wanted, withoutAdditions(tree, wanted)).filter(
    (each) => each.isAdded && isDrift(each, declared),
  );
}

/** Where the live object differs from what an update would make of it. */
export function differencesFrom(result: LiveObject, declared: KubeObject, subject: Subject): Difference[] {
  const tree = fieldTreeOf(subject.live, { ...holdersOf(subject), shapes: entriesOf(result) });
  return differencesOf(tree, contentOf(withoutNulls(declared)), contentOf(result)).filter((each) =>
    isDrift(each, declared),
  );
}

/** Our own marks, and those that Helm leaves on an object that was adopted from it. */
const MARKS = new Set([OWNER, PART_OF, STAMP.at(-1), "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"]);

function isDrift({ path, live }: Difference, declared: KubeObject): boolean {
  const name = String(path.at(-1));
  const isMark =
    MARKS.has(name) || (path[0] === "metadata" && name === "app.kubernetes.io/managed-by" && live === "Helm");
  // A Secret's values are compared on their own, so that none ends up in a difference.
  return !isMark && !(isSecret(declared) && (path[0] === "data" || name === LAST_APPLIED));
}

/** Where a live field differs from what it should be, as places in the declaration. */
function differencesOf(field: Field, declared: Value, target: Value, path: FieldPath = []): Difference[] {
  if (isSame(field.value, target)) return [];
  const isAdded = declared === undefined;
  const isWhole = isAdded && (isItem(field) || field.keyNames !== undefined);
  if (isWhole || !hasParts(field, declared) || !hasParts(field, target)) {
    // Of a list that is not declared, only the items that go are worth showing.
    const live = hasParts(field, target) && field.keyNames ? strayItems(field, target) : field.value;
    return [{ path, live, isAdded }];
  }

  const steps = stepsIn(field, declared);
  const targets = partsIn(field, target);
  const declaredSteps = Array.isArray(declared) ? [...declared.keys()] : Object.keys(declared ?? {});
  if (field.keyNames && !isAscending(steps)) return [{ path, live: inLiveOrder(field, declared) }];
  const missing = declaredSteps.filter(
    (step) => !steps.includes(step) && (field.keyNames !== undefined || childOf(target, step) !== undefined),
  );
  const inner = field.children.flatMap((child, index) => {
    const step = steps[index];
    const wanted = step === undefined ? undefined : childOf(declared, step);
    return differencesOf(child, wanted, targets[index], [
      ...path,
      step ?? (isItem(child) ? declaredSteps.length : child.step),
    ]);
  });
  return [...missing.map((step) => ({ path: [...path, step], live: undefined })), ...inner];
}

function strayItems(field: Field, target: Value): Json[] {
  const targets = partsIn(field, target);
  return (field.children ?? []).filter(({ value }, index) => !isSame(value, targets[index])).map(({ value }) => value);
}

/** The declared items have none of the server's defaults, which would bury the change of order. */
function inLiveOrder(field: Field, declared: Value): Json[] {
  const wanted = partsIn(field, declared);
  return (field.children ?? []).flatMap(({ value, holder }, index) => {
    const item = wanted[index] ?? (holder === "editor" ? value : undefined);
    return item === undefined ? [] : [item];
  });
}
