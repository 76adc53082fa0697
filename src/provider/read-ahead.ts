import { hasPlaceholder } from "../common/placeholders";
import { listInventories, repeatedNameOf, type Target } from "../engine";
import { STABLE_TYPES } from "../kube/stable-types";
import { groupKindOf } from "../manifest/object";
import type { Session } from "./session";

/** Only in a refresh are the sets likely to exist. */
type Occasion = "refresh" | "first plan" | "first apply";

/**
 * Starts to read the sets behind a clean-up resource. Terraform comes to them only after it, and then to ten at a time.
 * It never fails, since each set's own step reports what is wrong.
 */
export async function readAhead(session: Session, cleanup: string, occasion: Occasion): Promise<void> {
  if (!session.isConnected) return;
  const client = session.forReading().with({ until: 0, firstContactUntil: 0 });
  const areNew = occasion !== "refresh";
  // During an apply, a set has to see what its dependencies have done.
  const sets = session.roster
    .setsAfter(cleanup)
    .filter(({ set }) => occasion !== "first apply" || !session.roster.entryOf(set)?.hasDependencies);
  const plain = sets
    .filter(({ set }) => !set.isRepeated)
    .map(({ set, objects }) => ({
      set,
      targets: objects.flatMap((each) => (hasPlaceholder(each.key) ? [] : withoutDiscovery(each.groupKind, each))),
    }));
  session.reads.readAhead(client, plain, areNew);

  // Only the cluster knows which instances `count` and `forEach` have made.
  const repeated = new Set(sets.flatMap(({ set }) => (set.isRepeated ? [set.name] : [])));
  if (areNew || repeated.size === 0 || session.namespace === undefined) return;
  const inventories = await listInventories(client, session.namespace).catch(() => []);
  const instances = inventories
    .filter(({ name }) => repeated.has(repeatedNameOf(name) ?? ""))
    .map((set) => ({ set, targets: set.members.flatMap((ref) => withoutDiscovery(groupKindOf(ref), ref)) }));
  session.reads.readAhead(client, instances, false);
}

/** The object, if every cluster serves its kind. */
function withoutDiscovery(groupKind: string, { namespace, name }: Pick<Target["ref"], "namespace" | "name">): Target[] {
  const type = STABLE_TYPES.get(groupKind);
  return type ? [{ type, ref: { apiVersion: type.apiVersion, kind: type.kind, namespace, name } }] : [];
}
