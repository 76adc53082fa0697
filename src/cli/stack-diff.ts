import { changesIn, type ObjectChange } from "../client/changes";
import { childOf, fromJson, listAt, stringAt } from "../common/json";
import { ManifestsError, type Problem, problemsOf, refuseIfAny } from "../common/problem";
import { requireConnection } from "../connection/check";
import { isPatch, isWrite, listInventories, type Plan, plan, planDestroy } from "../engine";
import { ignoring } from "../kube/errors";
import type { KubeObject } from "../manifest/object";
import { Redactor } from "../manifest/redact";
import { wholeBodyOf } from "../provider/declaration";
import { Values } from "../provider/references";
import { Call } from "../provider/resource";
import { configuredSet, goingSet } from "../provider/resources/set-context";
import { nameOf, type SetState } from "../provider/resources/set-state";
import { Session } from "../provider/session";
import { inertJson } from "../stack/entries";
import { PROVIDER, SET_RESOURCE } from "../stack/names";
import { type ConnectionFlags, connectionFrom } from "./connection-flags";
import { withReferencesHidden } from "./hide-references";
import type { SetChanges } from "./markdown";
import { printProblems } from "./output";
import { setsIn, type StackSet } from "./stack-sets";
import { SynthesizedStack } from "./synthesized-stack";

/** What the stack's next apply would change in its clusters. The provider's own code works that out. */
export async function diffStack(
  folder: string,
  only: string | undefined,
  flags: ConnectionFlags,
): Promise<SetChanges[]> {
  const stack = new SynthesizedStack(folder);
  // One host is not meant for all of several clusters.
  const aliases = (flags.cluster ?? flags.host) === undefined ? stack.aliases : [flags.cluster];
  const sessions = aliases.map((alias) => [alias ?? stack.aliases[0] ?? "", sessionFor(stack, alias, flags)] as const);
  // As under Terraform, the stack's files and its exec plugin are found from there.
  process.chdir(stack.folder);
  const problems: Problem[] = [];
  const found = await Promise.all(
    sessions.map(([alias, session]) => diffCluster(stack, alias, session, only, problems)),
  );
  refuseIfAny(problems);
  if (only !== undefined && found.flat().length === 0)
    throw new ManifestsError(
      `The stack has no set named ${only}. Leave the name out to see them all, or give files to compare.`,
    );
  return found.flat();
}

function sessionFor(stack: SynthesizedStack, alias: string | undefined, flags: ConnectionFlags): Session {
  const connection = requireConnection(connectionFrom({ ...flags, cluster: alias }, stack));
  const blocks = listAt(stack.configuration, ["provider", PROVIDER.localName]);
  const block = blocks.find((each) => (alias ?? childOf(each, "alias")) === childOf(each, "alias"));
  const [sets = "{}", others = null] = ["sets", "other_sets"].map((name) => stringAt(block, [name]));
  const session = new Session();
  session.configure(new Call(), {
    cluster: inertJson(connection),
    values: null,
    credentials: null,
    sets,
    other_sets: others,
  });
  return session;
}

async function diffCluster(
  stack: SynthesizedStack,
  alias: string,
  session: Session,
  only: string | undefined,
  problems: Problem[],
): Promise<SetChanges[]> {
  const client = session.forReading();
  const sets = setsIn(stack, alias, (message) => printProblems("warning", [{ message }]));
  const inventories = (await listInventories(client, session.namespace).catch(ignoring(403))) ?? [];
  // Where the state cannot be read, the cluster says which state applied these sets.
  const stateId =
    stringAt(stack.instancesOf("terraform_data", "cdktf_manifests"), [0, "id"]) ??
    inventories.find(({ name }) => sets.some(({ config }) => nameOf(config) === name))?.stack;

  async function compared(set: StackSet, makePlan: (call: Call) => Promise<Plan>): Promise<SetChanges[]> {
    const [name, call] = [nameOf(set.config), new Call()];
    if ((only ?? name) !== name) return [];
    try {
      return [{ name, changes: shownChanges(stack, set, await makePlan(call)) }];
    } catch (error) {
      problems.push(...problemsOf(error).map((problem) => call.redactor.problem({ where: name, ...problem })));
      return [];
    }
  }
  const declared = sets.map((set) =>
    compared(set, (call) => {
      const subject = configuredSet(session, call, { ...set.config, stack: stateId ?? null }, null);
      return plan({ ...subject, client }, { isFinal: false });
    }),
  );
  const removed = inventories
    .filter(
      (each) =>
        stateId && each.stack === stateId && !session.roster.entryOf(each) && !session.otherSets.includes(each.name),
    )
    .map(({ name, namespace }) => {
      const last = stack.instancesOf(SET_RESOURCE).find((each) => childOf(each, "name") === name) as
        Partial<SetState> | undefined;
      const config = { options: null, values: null, ...last, name, key: null, namespace, stack: stateId } as SetState;
      const set = { config, applied: {} };
      return compared(set, (call) => planDestroy({ ...goingSet(session, call, config), client }));
    });
  return (await Promise.all([...declared, ...removed])).flat();
}

function shownChanges(stack: SynthesizedStack, { config, applied }: StackSet, made: Plan): ObjectChange[] {
  const hidden = new Set(
    Object.keys({ ...applied, ...(config.values as object) }).filter((name) => !stack.isPublic(name)),
  );
  const redactor = new Redactor();
  for (const values of [applied, config.values as StackSet["applied"] | null]) {
    const entries = Object.entries(values ?? {}).filter(([name]) => hidden.has(name));
    redactor.hide(() => new Values(Object.fromEntries(entries)).labelled());
  }
  // A chart may compute anything from its values, so that no part of its objects is safe to show.
  const hasHiddenValues =
    hidden.size > 0 || Object.keys(config.secret_values ?? {}).some((name) => !stack.isPublic(name));
  return made.steps.flatMap((step) => {
    const source = isWrite(step) || isPatch(step) ? step.source : undefined;
    const entry = config[isPatch(step) ? "patches" : "objects"]?.[source?.declaredAs ?? ""];
    const template = entry ? (wholeBodyOf(entry) ?? (fromJson(entry) as KubeObject)) : source?.object;
    return changesIn({ ...made, steps: [step] }, !(source?.release && hasHiddenValues)).map((change) =>
      withReferencesHidden(change, template, hidden, redactor),
    );
  });
}
