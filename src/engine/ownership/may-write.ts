import { FIELD_MANAGER, type KubeClient, type LiveObject } from "../../kube/client";
import { ignoring } from "../../kube/errors";
import { keyOf, refOf } from "../../manifest/object";
import { selects } from "../../manifest/selector";
import { readInventory } from "./inventory";
import { entriesOf, fieldsOf, isAppliedBy, ownershipPatch, unionOf } from "../update/managed-fields";
import { type Mark, MARK_VERSION, markOf, PART_OF, setOf } from "./mark";
import { type DeclaredSet, type Existing, labelOf } from "../set";

/** On what grounds a set may write an object that exists, or why it may not. */
export type Title =
  { readonly by: "mark" | "handover" | "adoption" | "migration" } | { readonly by: "nothing"; readonly reason: string };

/** The field managers of kubernetes_manifest, kubectl_manifest and k8s_manifest. */
const TERRAFORM_MANAGERS = /^(Terraform|HashiCorp|kubectl|terraform-provider-.*)$/;
const KUBECTL_MANAGERS = /^(kubectl|kubectl-client-side-apply|kubectl-last-applied|before-first-apply)$/;

/** Decides who may write objects that already exist. */
export class Ownership {
  private readonly membersOfOthers = new Map<string, Promise<ReadonlySet<string> | undefined>>();

  /** @param memberKeys What the inventory and the state list. */
  constructor(
    private readonly client: KubeClient,
    private readonly set: DeclaredSet,
    private readonly memberKeys: ReadonlySet<string>,
  ) {}

  async titleTo(live: LiveObject): Promise<Title> {
    const mark = markOf(live);
    const { terraform, options } = this.set;
    const ref = refOf(live);
    if (mark && mark.v !== MARK_VERSION) {
      return { by: "nothing", reason: "A newer release of cdktf-manifests wrote this object. Upgrade the package." };
    }
    if (mark?.set === labelOf(this.set)) return { by: "mark" };
    if (mark && this.isHandedOver(mark, live)) return { by: "handover" };
    if (mark && (await this.isStillHeld(mark, live))) {
      const reason = `This object belongs to the set ${mark.set}. Declare it in one set only. To move it between stacks, remove it there with retain, and then take it here with adopt.`;
      return { by: "nothing", reason };
    }
    // `kubectl replace` wipes the marks, but an object that someone else made would have no fields of ours.
    const hasLostMark = !mark && this.memberKeys.has(keyOf(ref)) && entriesOf(live).some(isAppliedBy(FIELD_MANAGER));
    if (hasLostMark && !selects(options.adopt, ref)) return { by: "mark" };

    const managers = [
      ...new Set(
        entriesOf(live)
          .filter(({ subresource }) => !subresource)
          .map(({ manager = "" }) => manager),
      ),
    ];
    const otherApplySet = mark ? undefined : live.metadata.labels?.[PART_OF];
    if (terraform?.isMigrating && !otherApplySet && managers.some((manager) => TERRAFORM_MANAGERS.test(manager)))
      return { by: "migration" };
    if (selects(options.adopt, ref)) return { by: "adoption" };
    const origin = mark ? `the set ${mark.set} left it behind` : `it belongs to no set${writtenBy(live, managers)}`;
    return {
      by: "nothing",
      reason: `This object already exists, and ${origin}. To take it over, set adopt. To change only some of its fields, use patches.`,
    };
  }

  private isHandedOver(mark: Mark, live: LiveObject): boolean {
    const { terraform, name } = this.set;
    if (!terraform || mark.stack !== terraform.stack) return false;
    const giver = setOf(mark).name;
    // Under our own name, it is this very set from before its bookkeeping moved.
    return giver === name || !terraform.neighbours.declares(giver, refOf(live), mark.declaredAs);
  }

  /** A Namespace, a CRD or a claim that was spared keeps its mark, but leaves the inventory. */
  private async isStillHeld(mark: Mark, live: LiveObject): Promise<boolean> {
    const read = (): Promise<ReadonlySet<string> | undefined> =>
      readInventory(this.client.with({ authUntil: 0 }), setOf(mark)).then(
        (inventory) => new Set(inventory?.members.map(keyOf)),
        ignoring(403),
      );
    const members = this.membersOfOthers.get(mark.set) ?? read();
    this.membersOfOthers.set(mark.set, members);
    return (await members)?.has(keyOf(refOf(live))) ?? true;
  }
}

function writtenBy(live: LiveObject, managers: readonly string[]): string {
  const release = live.metadata.annotations?.["meta.helm.sh/release-name"];
  if (release) return ` (it is part of the Helm release ${release})`;
  return managers.length > 0 ? ` (written by ${managers.join(", ")})` : "";
}

/** Makes the fields of the tool that had the object ours, so that those which the manifest lacks are removed. */
export async function inheritFields(client: KubeClient, { type, live }: Existing, title: Title): Promise<LiveObject> {
  const isPredecessor = (manager = ""): boolean =>
    KUBECTL_MANAGERS.test(manager) || (title.by === "migration" && TERRAFORM_MANAGERS.test(manager));
  const entries = entriesOf(live);
  const inherited = entries.filter(({ manager, subresource }) => !subresource && isPredecessor(manager));
  if (inherited.length === 0 || (title.by !== "adoption" && title.by !== "migration")) return live;
  const merged = [...inherited, ...entries.filter(isAppliedBy(FIELD_MANAGER))];
  const ours = {
    ...inherited[0],
    manager: FIELD_MANAGER,
    operation: "Apply",
    fieldsV1: merged.map(fieldsOf).reduce(unionOf),
  };
  return client.mergePatch(
    type,
    live.metadata,
    ownershipPatch(live, [...entries.filter((entry) => !merged.includes(entry)), ours]),
  );
}
