import type { KubeClient, LiveObject } from "../../kube/client";
import { KubeError } from "../../kube/errors";
import { withoutNulls } from "../../kube/nulls";
import type { JsonObject } from "../../common/json";
import { isBuiltIn } from "../../manifest/kinds";
import { fixedAtCreation } from "./allocations";
import { contentOf, type Field, fieldTreeOf, isSame } from "./fields";
import { entriesOf } from "./managed-fields";
import { isOurs } from "./managers";
import { withOthersFields } from "./merge";
import { type Obstacle, obstacleAt, obstacleIn } from "./obstacle";
import { Search } from "./search";
import { holdersOf, type Subject } from "./subject";
import { accepted, Trials } from "./trials";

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

  const plain = accepted(applied);
  const search = new Search(trials, subject, { declared, wanted }, plain);
  const outcome = await (replaced instanceof KubeError ? search.afterRefusal(replaced) : search.from(replaced));
  if (outcome instanceof KubeError) return { method: "recreate", obstacle: await obstacleIn(client, subject, outcome) };
  return { method: plain && isSame(contentOf(plain), contentOf(outcome)) ? "apply" : "rewrite", result: outcome };
}

function isHeldByUsAlone(tree: Field, live: LiveObject): boolean {
  const isHeld = (field: Field): boolean => field.children?.every(isHeld) ?? field.holder === "us";
  return entriesOf(live).every(isOurs) && isHeld(tree);
}
