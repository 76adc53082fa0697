import { FIELD_MANAGER, type KubeClient } from "../../kube/client";
import { KubeError } from "../../kube/errors";
import { toJson } from "../../common/json";
import { sha256Of } from "../../common/sha256";
import { isSecret, type KubeObject } from "../../manifest/object";
import { additionsTo, differencesFrom } from "./differences";
import { type Difference, driftOf } from "./drift";
import { contentOf } from "./fields";
import { entriesOf } from "./managed-fields";
import { editorsOf, type EntryTest, isOurs, isUntracked } from "./managers";
import { prepareUpdate, type Update } from "./prepare";
import type { PlainApply } from "./send";
import type { Subject } from "./subject";

function digestOf({ live, type, ...rest }: Subject): string {
  const entries = entriesOf(live).filter(({ subresource }) => subresource !== "status");
  return sha256Of(toJson([live.metadata.uid, contentOf(live), entries, rest]));
}

/** Finds drift and works updates out. It remembers the server's answers while an object's content stays the same. */
export class Updater {
  private readonly prepared = new Map<string, Update>();
  private readonly readOnlyKinds = new Set<string>();

  /** @param plain Digests of the updates that are known to be a plain apply. It adds those that it finds. */
  constructor(private readonly plain: Set<string>) {}

  private async prepare(client: KubeClient, subject: Subject, key = digestOf(subject)): Promise<Update> {
    const update = this.prepared.get(key) ?? (await prepareUpdate(client, subject));
    this.prepared.set(key, update);
    if (update.method === "apply" && !isSecret(subject.body)) this.plain.add(key);
    return update;
  }

  /** As `prepare`, for a caller that can do without the result of a plain apply. */
  async methodFor(client: KubeClient, subject: Subject): Promise<Update | PlainApply> {
    const key = digestOf(subject);
    return this.prepared.get(key) ?? (this.plain.has(key) ? { method: "apply" } : this.prepare(client, subject, key));
  }

  /**
   * How a live object has moved away from the declaration that it was last written from. For an object that only we
   * and controllers have written, this asks the server nothing.
   * @param declared The body without its marks.
   */
  async driftOf(client: KubeClient, subject: Subject, declared: KubeObject): Promise<Difference[]> {
    const { live, body, isTakeover } = subject;
    const changes = driftOf(declared, live, FIELD_MANAGER);
    const isEditor = editorsOf(live, body, isTakeover);
    const isUnsure =
      isUntracked(live) ||
      changes.some(({ isReordered }) => isReordered) ||
      (entriesOf(live).some(isEditor) && additionsTo(declared, subject, isEditor).length > 0);
    if (!isUnsure) return changes;

    // What a person seems to have added may be a default that their client was credited with. A webhook may sort a list.
    const update = await this.tryToPrepare(client, subject);
    if (update && update.method !== "recreate") return differencesFrom(update.result, declared, subject);
    // An entry from before our last write is of a tool that the first release adopted the object from, defaults and all.
    const lastWrite = String(entriesOf(live).find(isOurs)?.time ?? "");
    const isRecent: EntryTest = (entry) => isEditor(entry) && String(entry.time) >= lastWrite;
    return [...changes, ...additionsTo(declared, subject, update ? isEditor : isRecent)];
  }

  /** Undefined if the server will not say, as to an identity that may only read. */
  private async tryToPrepare(client: KubeClient, subject: Subject): Promise<Update | undefined> {
    const { kind } = subject.type;
    if (this.readOnlyKinds.has(kind)) return undefined;
    try {
      return await this.prepare(client.with({ authUntil: 0, skipWebhooks: true }), subject);
    } catch (error) {
      if (!(error instanceof KubeError)) throw error;
      if (error.isAuthFailure) this.readOnlyKinds.add(kind);
      return undefined;
    }
  }
}
