import type { V1ManagedFieldsEntry } from "@kubernetes/client-node";
import { FIELD_MANAGER, type LiveObject } from "../../kube/client";
import type { KubeObject } from "../../manifest/object";
import { OWNER } from "../ownership/mark";
import { countHeld, entriesOf, fieldsOf, isAppliedBy, ownersOf } from "./managed-fields";

// The cluster does not record whether a person or a program made a change, only the name of the client. What a person
// or a former tool wrote is undone. Any other name is taken for a controller's, whose fields are left alone.

/** Holds the fields that a rewrite changed, until they are recorded as applied a moment later. */
export const REWRITER = `${FIELD_MANAGER}-rewrite`;

/** The last is the server's name for whoever wrote an object whose `managedFields` were cleared. */
const COMMAND_LINES = /^(kubectl.*|oc|helm|curl|before-first-apply)(\.exe)?$/;
/** A browser calls itself Mozilla, and Lens goes by the name of its HTTP library. */
const DASHBOARDS =
  /^((kubernetes-)?dashboard(-api)?|k9s|headlamp.*|(free|open)?lens|node-fetch|Mozilla|GoogleCloudConsole|argocd-server|octant|portainer|kubenav|aptakube)(\.exe)?$/i;

/** Tools that apply manifests. While an object is ours, their fields are a deliberate addition, and stay. */
const DEPLOYERS =
  /^(kubectl(-client-side-apply|-last-applied)?|helm|Terraform|HashiCorp|terraform-provider-.*|pulumi-.*|kapp|argocd-.*|(kustomize|helm)-controller)$/;

export const isOurs = isAppliedBy(FIELD_MANAGER);

export function isDeployer({ manager = "" }: V1ManagedFieldsEntry): boolean {
  return DEPLOYERS.test(manager);
}

export function isPatch({ manager = "" }: V1ManagedFieldsEntry): boolean {
  return manager.startsWith(`${FIELD_MANAGER}-patch/`);
}

export type EntryTest = (entry: V1ManagedFieldsEntry) => boolean;

/** Tells the entries of people and of former tools. */
export function editorsOf(live: LiveObject, declared: KubeObject, isTakeover: boolean): EntryTest {
  // Whoever holds our mark has written a copy of the whole object, as a restore from a backup does.
  const copiers = ownersOf(live, ["metadata", "annotations", OWNER]).filter(({ manager }) => manager !== FIELD_MANAGER);
  const former = isTakeover ? [...entriesOf(live).filter(isDeployer), ...creatorOf(live, declared)] : [];
  const names = new Set([REWRITER, ...[...copiers, ...former].map(({ manager }) => manager)]);
  return (entry) => {
    const { manager = "", subresource = "scale" } = entry;
    const isPerson = COMMAND_LINES.test(manager) || DASHBOARDS.test(manager);
    return subresource === "scale" && !isOurs(entry) && (isPerson || names.has(manager));
  };
}

/** Whoever holds most of what is now declared, unless that is Kubernetes itself. */
function creatorOf(live: LiveObject, declared: KubeObject): V1ManagedFieldsEntry[] {
  const held = entriesOf(live)
    .filter(({ subresource }) => !subresource)
    .map((entry) => ({ entry, count: countHeld(fieldsOf(entry), declared) }))
    .sort((left, right) => right.count - left.count)[0];
  const isCreator = held && held.count > 0 && !isPatch(held.entry) && !held.entry.manager?.startsWith("kube-");
  return isCreator ? [held.entry] : [];
}

/** Whether `managedFields` fail to say which fields we applied: after a restore, a clearing or a rewrite cut short. */
export function isUntracked(live: LiveObject): boolean {
  const entries = entriesOf(live);
  return !entries.some(isOurs) || entries.some(({ manager }) => manager === REWRITER);
}
