import type { KubeClient, LiveObject } from "../../kube/client";
import { KubeError } from "../../kube/errors";
import { withoutNulls } from "../../kube/nulls";
import { type Json, type JsonObject, valueAt, withValueAt } from "../../common/json";
import { isBuiltIn } from "../../manifest/kinds";
import { fixedAtCreation } from "./allocations";
import { contentOf, type Field, fieldTreeOf, isSame } from "./fields";
import { entriesOf } from "./managed-fields";
import { isOurs, isUntracked } from "./managers";
import { asWritten, isInDoubt, merge, withOthersFields } from "./merge";
import { type Obstacle, obstacleAt, obstacleIn, pathOf } from "./obstacle";
import { holdersOf, type Subject } from "./subject";
import { accepted, type Outcome, Trials } from "./trials";

// Server-side apply keeps every field that it does not own: old defaults, hand edits, a former tool's fields. So the
// server is also asked what it would make of the declaration in place of the whole object. Mostly the two agree, and
// a plain apply is right. Where they do not, more dry runs tell old defaults from what admission wrote.

/** How an object gets to be as declared. */
export type Update = InPlace | { readonly method: "recreate"; readonly obstacle: Obstacle };

export interface InPlace {
  /** `rewrite` sets the whole content of `result`, where an apply would give something else. */
  readonly method: "apply" | "rewrite";
  readonly result: LiveObject;
}

/** Works an update out by dry runs. Throws if the declaration itself is refused. */
export async function prepareUpdate(client: KubeClient, subject: Subject): Promise<Update> {
  const { live, body } = subject;
  const fixed = fixedAtCreation(body, live);
  if (fixed) return { method: "recreate", obstacle: obstacleAt(fixed) };

  const trials = new Trials(client, subject);
  const declared = contentOf(withoutNulls(body));
  const tree = fieldTreeOf(live, holdersOf(subject));
  const wanted = withOthersFields(tree, declared) as JsonObject;
  const isOnlyOurs = isBuiltIn(body.apiVersion) && isHeldByUsAlone(tree, live);
  const [applied, early] = await Promise.all([trials.apply(), isOnlyOurs ? undefined : trials.replace(wanted)]);
  if (applied instanceof KubeError && applied.isSchemaMismatch && !accepted(early)) throw applied;
  const replaced = early ?? accepted(applied) ?? (await trials.replace(wanted));

  const outcome = await settle({ trials, subject, declared, wanted, applied: accepted(applied), replaced });
  if (outcome instanceof KubeError) return { method: "recreate", obstacle: await obstacleIn(client, subject, outcome) };
  const plain = accepted(applied);
  return { method: plain && isSame(contentOf(plain), contentOf(outcome)) ? "apply" : "rewrite", result: outcome };
}

function isHeldByUsAlone(tree: Field, live: LiveObject): boolean {
  const isHeld = (field: Field): boolean => field.children?.every(isHeld) ?? field.holder === "us";
  return entriesOf(live).every(isOurs) && isHeld(tree);
}

interface FirstAnswers {
  readonly trials: Trials;
  readonly subject: Subject;
  readonly declared: JsonObject;
  /** The declaration with the fields of others. */
  readonly wanted: JsonObject;
  readonly applied: LiveObject | undefined;
  readonly replaced: Outcome;
}

/** What the object should become, as the server has accepted it. */
async function settle({ trials, subject, declared, wanted, applied, replaced }: FirstAnswers): Promise<Outcome> {
  const { live } = subject;
  // Fields may have other names in the version that we last applied. Only the server can follow them from there.
  const isOtherVersion = entriesOf(live).some((entry) => isOurs(entry) && entry.apiVersion !== live.apiVersion);
  const current = (isOtherVersion && applied) || live;
  const holders = holdersOf({ ...subject, live: current });
  const treeWith = (created?: LiveObject): Field =>
    fieldTreeOf(current, { ...holders, shapes: [applied, created].flatMap((each) => (each ? entriesOf(each) : [])) });
  const tryMerge = (base: Json, before?: LiveObject, created?: LiveObject): Outcome | Promise<Outcome> => {
    const versions = {
      declared,
      replaced: base,
      before: before && contentOf(before),
      created: created && contentOf(created),
    };
    const merged = merge(treeWith(created), versions);
    return (
      [applied, accepted(replaced)].find((known) => known && isSame(contentOf(known), merged)) ?? trials.replace(merged)
    );
  };

  if (replaced instanceof KubeError) {
    // Such as a Job or a claim, where what the server once filled in cannot change. All of that stays.
    const isEdited = isUntracked(current) || entriesOf(current).some(holders.isEditor);
    const outcome = await tryMerge(wanted, undefined, isEdited || !applied ? await trials.create(wanted) : undefined);
    const reduced = withoutRefused(wanted, declared, replaced);
    if (accepted(outcome) || reduced === wanted) return outcome;
    return accepted(await trials.replace(reduced)) ?? outcome;
  }

  const tree = treeWith();
  const [old, created] = isInDoubt(tree, { declared, replaced: contentOf(replaced) })
    ? await Promise.all([trials.replace(asWritten(tree), { isQuiet: true }), trials.create(wanted)])
    : [];
  // If the old version is no longer accepted, whatever creating would not give counts as a leftover of it.
  const before = accepted(old) ?? (created && current);
  return accepted(await tryMerge(contentOf(replaced), before, created)) ?? replaced;
}

/** A controller's field gives way where the server says that it cannot stand beside the declaration. */
function withoutRefused(wanted: JsonObject, declared: JsonObject, { causes }: KubeError): JsonObject {
  return causes
    .map(pathOf)
    .filter((path) => valueAt(declared, path) === undefined)
    .reduce((rest, path) => withValueAt(rest, path, undefined), wanted);
}
