import { type LiveObject } from "../../kube/client";
import { ignoring } from "../../kube/errors";
import { NAMESPACES } from "../../kube/types";
import { keyOf, type ObjectRef, refOf } from "../../manifest/object";
import { repeatedNameOf } from "../instance-name";
import { markOf } from "../ownership/mark";
import type { WriteFacts } from "../ownership/may-write";
import { type Context, type Declarer, labelOf, parseLabel } from "../set";
import type { Snapshot } from "./snapshot";

// What the rules on ownership need to know of other sets.

export async function holderOf(
  { client, policy }: Context,
  snapshot: Snapshot,
  live: LiveObject,
  { set, declaredAs }: { readonly set: string; readonly declaredAs?: string },
): Promise<NonNullable<WriteFacts["holder"]>> {
  const [holder, ref] = [parseLabel(set), refOf(live)];
  const isFormerSelf = policy.formerly !== undefined && labelOf(policy.formerly) === set;
  // A Namespace, a CRD or a claim that was spared keeps its mark, but leaves the inventory.
  const members = await snapshot.once(`members ${set}`, async () => {
    const inventory = await snapshot.inventoryOf(client, holder);
    return inventory === "unreadable" ? undefined : new Set(inventory?.members.map(keyOf));
  });
  return {
    // An imported set brings its old state's id along, but has no say over that state's other sets.
    declaresIt:
      !isFormerSelf && (markOf(live)?.stack !== policy.stateId || policy.neighbours.declares(holder, ref, declaredAs)),
    listsIt: members?.has(keyOf(ref)) ?? true,
  };
}

/** Whether the set, or another of its Terraform state, made this Namespace. */
export async function isOwnNamespace({ client, set, policy }: Context, name = ""): Promise<boolean> {
  const namespace = await client.with({ authUntil: 0 }).get(NAMESPACES, { name }).catch(ignoring(403));
  const mark = namespace && markOf(namespace);
  if (!mark || mark.adopted) return false;
  return mark.set === labelOf(set) || (mark.stack !== undefined && mark.stack === policy.stateId);
}

/**
 * The name of another set that is to take a departed member.
 * @param isJustDeparted Whether it leaves in this very run.
 */
export async function recipientOf(
  { client, set, policy }: Context,
  snapshot: Snapshot,
  { ref, declaredAs }: { readonly ref: ObjectRef; readonly declaredAs?: string },
  isJustDeparted: boolean,
): Promise<string | undefined> {
  const mayTake = async (declarer: Declarer): Promise<boolean> => {
    const { unresolvedKey, isRepeated } = declarer;
    if (unresolvedKey === undefined && !isRepeated) return true;
    const inventories = isRepeated
      ? (await snapshot.inventoriesIn(client, declarer.namespace)).filter(
          ({ name }) => repeatedNameOf(name) === declarer.name && name !== set.name,
        )
      : [(await snapshot.inventoryOf(client, declarer)) ?? []].flat();
    // It may have no instances at all, so it gets one apply in which to make them.
    if (isRepeated && inventories.length === 0) return isJustDeparted && repeatedNameOf(set.name) !== declarer.name;
    // A name that is still a reference could be this object's, until its set has applied it and shown otherwise.
    return !inventories.some((each) => each !== "unreadable" && each.resolved.includes(unresolvedKey ?? ""));
  };
  for (const declarer of policy.neighbours.declarersOf(ref, declaredAs))
    if (await mayTake(declarer)) return declarer.name;
  return undefined;
}
