import { randomUUID } from "node:crypto";
import { labelOf, parseLabel, readInventory } from "../../engine";
import { isRelease } from "../../helm/chart";
import { keyOf, type ObjectRef } from "../../manifest/object";
import { ManifestsError } from "../../common/problem";
import { inertJson } from "../../stack/entries";
import type { Session } from "../session";
import type { EntryMap, SetState } from "./set-state";

/** The inventory has identities and no bodies, so the next plan shows each body as added. */
function entriesFor(refs: readonly ObjectRef[]): EntryMap {
  const entry = ({ apiVersion, kind, ...metadata }: ObjectRef): string => inertJson({ apiVersion, kind, metadata });
  return Object.fromEntries(refs.map((ref) => [keyOf(ref), entry(ref)]));
}

/** @param id The set's name, or `namespace/name`. */
export async function importSet(session: Session, id: string): Promise<SetState> {
  const { name, namespace } = parseLabel(id, session.namespace);
  const inventory = await readInventory(session.forReading(), { name, namespace });
  if (!inventory)
    throw new ManifestsError(
      `The cluster has no set ${labelOf({ name, namespace })}. \`cdktf-manifests status\` lists its sets.`,
    );
  return {
    name,
    namespace,
    id: inventory.instance ?? randomUUID(),
    stack: inventory.stack ?? null,
    objects: entriesFor(inventory.members.filter((ref) => !isRelease(ref))),
    patches: inventory.patches.length > 0 ? entriesFor(inventory.patches) : null,
    result: inventory.state === "applied" ? "applied" : "unfinished",
    key: null,
    run: null,
    steps: null,
    long_values: null,
    charts: null,
    chart_changes: null,
    on_destroy: null,
    address: null,
    options: null,
    values: null,
    secret_values: null,
  };
}
