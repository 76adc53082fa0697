import type { LiveObject } from "../../kube/client";
import type { KubeError } from "../../kube/errors";
import { type Json, type JsonObject, valueAt, withValueAt } from "../../common/json";
import { contentOf, type Field, fieldTreeOf, type Holders, isSame } from "./fields";
import { entriesOf } from "./managed-fields";
import { isOurs, isUntracked } from "./managers";
import { asWritten, isInDoubt, merge, withCreatedFields } from "./merge";
import { pathOf } from "./obstacle";
import { holdersOf, type Subject } from "./subject";
import { accepted, type Outcome, type Trials } from "./trials";

interface Contents {
  readonly declared: JsonObject;
  /** The declaration with the fields of others. */
  readonly wanted: JsonObject;
}

/** Finds what an object should become, and has the server accept it. It asks only what is still in doubt. */
export class Search {
  private readonly current: LiveObject;
  private readonly holders: Holders;
  private readonly trees = new Map<LiveObject | undefined, Field>();

  /** @param applied What a plain apply would give, unless the server refuses one. */
  constructor(
    private readonly trials: Trials,
    subject: Subject,
    private readonly contents: Contents,
    private readonly applied: LiveObject | undefined,
  ) {
    const { live } = subject;
    // Fields may have other names in the version that we last applied. Only the server can follow them from there.
    const isOtherVersion = entriesOf(live).some((entry) => isOurs(entry) && entry.apiVersion !== live.apiVersion);
    this.current = (isOtherVersion && applied) || live;
    this.holders = holdersOf({ ...subject, live: this.current });
  }

  /** @param replacement What the server makes of the wanted content in place of the whole object. */
  async from(replacement: LiveObject): Promise<LiveObject> {
    const { trials, contents } = this;
    const [tree, replaced] = [this.tree(), contentOf(replacement)];
    const [old, created] = isInDoubt(tree, { declared: contents.declared, replaced })
      ? await Promise.all([trials.replace(asWritten(tree), { isQuiet: true }), trials.create(contents.wanted)])
      : [];
    // If the old version is no longer accepted, whatever creating would not give counts as a leftover of it.
    const merged = this.merged(replaced, created, accepted(old) ?? (created && this.current));
    if (isSame(merged, replaced)) return replacement;
    // Admission that only acts on creation has written to this object, and may have more to say to the new declaration.
    const completed = withCreatedFields(this.tree(created), merged, created && contentOf(created));
    const candidates = isSame(completed, merged) ? [merged] : [completed, merged];
    const outcomes = await Promise.all(candidates.map((content) => this.confirm(content)));
    return outcomes.map(accepted).find(Boolean) ?? replacement;
  }

  /** For an object with something that the server or admission once filled in and that cannot change, such as a claim. */
  async afterRefusal(refusal: KubeError): Promise<Outcome> {
    const { trials, current, applied } = this;
    const { declared, wanted } = this.contents;
    const isEdited = isUntracked(current) || entriesOf(current).some(this.holders.isEditor);
    if (applied && !isEdited && isSame(this.merged(wanted), contentOf(applied))) return applied;

    const created = await trials.create(wanted);
    // A controller's field gives way where the server says that it cannot stand beside the declaration.
    const reduced = refusal.causes
      .map(pathOf)
      .filter((path) => valueAt(declared, path) === undefined)
      .reduce((rest, path) => withValueAt(rest, path, undefined), wanted);
    const [asCreated, withAllUnheld, withoutRefused] = await Promise.all([
      created && this.confirm(this.merged(wanted, created, current)),
      this.confirm(this.merged(wanted, created)),
      reduced === wanted ? undefined : trials.replace(reduced),
    ]);
    return accepted(asCreated) ?? accepted(withAllUnheld) ?? accepted(withoutRefused) ?? withAllUnheld;
  }

  private tree(created?: LiveObject): Field {
    const shapes = [this.applied, created].flatMap((each) => (each ? entriesOf(each) : []));
    const tree = this.trees.get(created) ?? fieldTreeOf(this.current, { ...this.holders, shapes });
    this.trees.set(created, tree);
    return tree;
  }

  private merged(replaced: Json, created?: LiveObject, before?: LiveObject): Json | undefined {
    return merge(this.tree(created), {
      declared: this.contents.declared,
      replaced,
      before: before && contentOf(before),
      created: created && contentOf(created),
    });
  }

  private async confirm(content: Json | undefined): Promise<Outcome> {
    const { applied } = this;
    return applied && isSame(contentOf(applied), content) ? applied : this.trials.replace(content);
  }
}
