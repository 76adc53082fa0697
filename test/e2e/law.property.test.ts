import { writeFileSync } from "node:fs";
import { TerraformIterator } from "cdktf";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Manifests } from "../../src";
import { type Sandbox, useControlPlane } from "../support/cluster";
import { claim, configMap, ownedBy, secret } from "../support/objects";
import { eventually } from "../support/programs";
import type { Project } from "../support/project";
import { status } from "../support/proxy";
import { seeded } from "../support/seeded";

const cluster = useControlPlane();
const NAMES = ["c0", "c1", "c2", "s3", "s4"];
/** `each` has one instance for each of its ConfigMaps. */
const SETS = ["one", "two", "each"];

const [name, set, state] = [fc.constantFrom(...NAMES), fc.constantFrom(...SETS), fc.constantFrom(0, 0, 1)];
const edit = fc.oneof(
  fc.record({ do: fc.constant("declare"), name, set }),
  fc.record({ do: fc.constant("drop"), name }),
  fc.record({ do: fc.constant("change name"), set }),
  fc.record({ do: fc.constantFrom("take over", "restore", "force") }),
  fc.record({ do: fc.constant("own a claim"), name }),
);
const round = fc.record({
  state,
  edits: fc.array(edit, { minLength: 1, maxLength: 3 }),
  run: fc.constantFrom("apply", "apply", "apply", "apply", "fail", "destroy"),
  afterWrites: fc.nat(5),
});
const objectFor = (each: string) => (each.startsWith("s") ? secret(each, { value: "x" }) : configMap(each));

/** One Terraform state, and the code that it is run with. */
class Team {
  readonly declared = new Map<string, string>();
  readonly renamed = new Set<string>();
  readonly savedStates: string[] = [];
  takeOver: string[] = [];
  forceDestroy = false;

  constructor(readonly project: Project) {}

  synth() {
    return this.project.synth((stack, cluster) => {
      for (const id of SETS) {
        const names = [...this.declared].filter(([, each]) => each === id).map(([key]) => key);
        if (names.length === 0) continue;
        const { takeOver, forceDestroy } = this;
        const common = { cluster, takeOver, forceDestroy, name: this.renamed.has(id) ? `${id}-renamed` : id };
        const forEach = id === "each" ? TerraformIterator.fromList(names) : undefined;
        new Manifests(stack, id, {
          ...common,
          forEach,
          objects: forEach ? [configMap(forEach.key)] : names.map(objectFor),
        });
      }
    });
  }

  get stateId() {
    return this.project.state.resources.find(({ type }: any) => type === "terraform_data")?.instances[0]?.attributes.id;
  }
}

async function observe(box: Sandbox) {
  const { items } = JSON.parse((await box.kubectl("get configmaps,secrets,persistentvolumeclaims -o json")).stdout);
  const present = items.filter(({ metadata }: any) => !metadata.deletionTimestamp);
  const entries = present.map(({ kind, metadata: { name, uid, annotations } }: any) => {
    const { set, stack } = JSON.parse(annotations?.["cdktf-manifests/owner"] ?? "{}");
    return [`${kind} ${box.namespace}/${name}`, { uid, set, stack }];
  });
  return new Map<string, any>(entries);
}

/** The collector works through deletions in order, so once this one is done the earlier ones are too. */
async function afterCollection(box: Sandbox) {
  const absent = { ...configMap(""), metadata: { name: "absent", uid: crypto.randomUUID() } };
  await box.create(ownedBy(absent, configMap("witness")));
  await eventually(async () => !(await box.get(configMap("witness"))));
}

/** What a reader of the saved plan is told goes, and what changes hands. */
function listedIn({ changes, steps }: Awaited<ReturnType<Project["savePlan"]>>) {
  const named = (verbs: string) =>
    steps.flatMap((line) => new RegExp(`^(?:may )?(?:${verbs}) ([^:]+)`).exec(line)?.[1] ?? []);
  const destroyed = changes.flatMap(({ type, change: { before, after } }: any) =>
    type === "manifests_set" && !after
      ? Object.keys(before.objects).map((key) => key.replace("⟦each.key⟧", before.key))
      : [],
  );
  return { going: [...named("delete|replace"), ...destroyed], moving: named("take over|release") };
}

test(
  "whatever vanishes or changes hands in an apply was listed in its saved plan, and was not another's",
  { timeout: 0 },
  async () => {
    let changesSeen = 0;
    const property = fc.asyncProperty(fc.noBias(fc.array(round, { minLength: 9, maxLength: 12 })), async (rounds) => {
      const box = await cluster.proxied();
      const teams = [new Team(box.project), new Team(box.newProject())];
      teams[1].project.connection.host = box.proxy.host;
      for (const [index, each] of NAMES.entries())
        teams[0].declared.set(
          each,
          SETS[(index + 2) % 3] === "each" && each.startsWith("s") ? "one" : SETS[(index + 2) % 3],
        );
      teams[1].declared.set("c1", "one");
      await teams[0].synth().apply();
      let claims = 0;

      for (const { state, edits, run, afterWrites } of rounds) {
        const team = teams[state];
        const { project } = team;
        team.takeOver = [];
        if (project.stateText) team.savedStates.push(project.stateText);
        for (const each of edits as any[]) {
          if (each.do === "declare")
            team.declared.set(each.name, each.set === "each" && each.name.startsWith("s") ? "two" : each.set);
          if (each.do === "drop") team.declared.delete(each.name);
          if (each.do === "change name" && !team.renamed.delete(each.set)) team.renamed.add(each.set);
          if (each.do === "force") team.forceDestroy = !team.forceDestroy;
          if (each.do === "restore" && team.savedStates.length > 1)
            writeFileSync(project.statePath, team.savedStates.at(-2)!);
          if (each.do === "take over")
            team.takeOver = [...new Set([...(await observe(box)).values()].flatMap(({ set }) => set ?? []))];
          const owner = each.do === "own a claim" && (await box.get(objectFor(each.name)));
          if (owner) await box.create(ownedBy(owner, claim(`data-${claims++}`)));
        }

        const [before, stateId] = [await observe(box), team.stateId];
        const plan = await team
          .synth()
          .savePlan(...(run === "destroy" ? ["-destroy"] : []))
          .catch((error) => {
            const refusal = /already has a set named|belongs to the set|left it behind/;
            expect(error.message.replace(/\s+/g, " ")).toMatch(refusal);
          });
        if (!plan) continue;
        let writes = 0;
        box.proxy.intercept = ({ isWrite, url }) =>
          run === "fail" && isWrite && !url.includes("leases") && writes++ >= afterWrites && status(400, "injected");
        const { code, text } = await project.terraform("apply", "saved");
        box.proxy.intercept = () => undefined;
        expect(text).not.toContain("bug in the provider");
        if (run !== "fail") expect(code, text).toBe(0);
        if (claims > 0) await afterCollection(box);

        const [after, { going, moving }] = [await observe(box), listedIn(plan)];
        for (const [key, was] of before) {
          const now = after.get(key);
          if (
            key.includes("/cdktf-manifests.") ||
            (now?.uid === was.uid && now.set === was.set && now.stack === was.stack)
          )
            continue;
          changesSeen++;
          expect(now?.uid === was.uid ? moving : going, `${key} in:\n${text}`).toContain(key);
          if (now?.uid !== was.uid) expect(plan.destroys).toBeGreaterThan(0);
          if (now?.uid !== was.uid && was.set) expect(was.stack, `${key} was another's`).toBe(stateId);
        }
      }
    });
    await fc.assert(property, { ...seeded(3), endOnFailure: true });
    expect(changesSeen).toBeGreaterThan(10);
  },
);
