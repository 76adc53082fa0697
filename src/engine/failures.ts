import { CredentialError } from "../connection/credential";
import type { KubeClient } from "../kube/client";
import { ConnectionError, isMissingNamespace, KubeError } from "../kube/errors";
import { WEBHOOK_CONFIGURATIONS } from "../kube/types";
import { childOf, listAt } from "../common/json";
import { describe, type Manifest, refOf } from "../manifest/object";
import { abridge, ManifestsError, type Problem, problemsOf, refuseIfAny } from "../common/problem";

/** Collects the failures of work that runs side by side, so that they are all reported together. */
export class Failures {
  private readonly problems: Problem[];
  /** A failure that is about the run, and not about one object. */
  private general: unknown;
  private configurations: Promise<Map<unknown, string>> | undefined;

  constructor(
    private readonly client: KubeClient,
    earlier: readonly Problem[] = [],
  ) {
    this.problems = [...earlier];
  }

  /** Gives undefined if the work failed. */
  async guard<T>(subject: Manifest, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      const isGeneral =
        error instanceof ConnectionError || error instanceof CredentialError || !(error instanceof ManifestsError);
      if (isGeneral) this.general ??= error;
      else if (error instanceof KubeError) this.problems.push(await this.explain(subject, error));
      else this.problems.push(...problemsOf(error).map((problem) => ({ ...placeOf(subject), ...problem })));
      return undefined;
    }
  }

  throwIfAny(): void {
    this.client.patience.signal?.throwIfAborted();
    if (this.general) throw this.general;
    refuseIfAny(merged(this.problems));
  }

  private async explain(subject: Manifest, error: KubeError): Promise<Problem> {
    const field = error.causes[0]?.field ?? /: \.(\S+): /.exec(error.said)?.[1] ?? "";
    const path = field
      .split(/[.[\]]+/)
      .filter(Boolean)
      .map((step) => (/^\d+$/.test(step) ? Number(step) : step));
    return { ...placeOf(subject), where: subject.locate(path) || undefined, message: await this.messageFor(error) };
  }

  private async messageFor(error: KubeError): Promise<string> {
    if (isMissingNamespace(error)) return missingNamespace(error.details?.name ?? "");
    if (error.isSchemaMismatch) {
      const cause = error.said
        .replace(/^failed to .*?\)( to proper version)?: /, "")
        .replace(/&value\.\w+\{Value:(.*?)\}/g, "$1");
      return `The cluster's schema refuses it: ${cause}`;
    }
    if (!error.isWebhookFailure) return error.message;
    const said = error.said.replace(/^Internal error occurred: /, "");
    const advice = "The fault is the webhook's, not this object's: check the Pods and the Service behind it.";
    if (!error.failedWebhook)
      return `The conversion webhook that this kind's CRD names did not answer properly within the timeout.\n${advice}\n${said}`;
    const configuration = (await (this.configurations ??= this.findConfigurations())).get(error.failedWebhook);
    return `The webhook "${error.failedWebhook}"${configuration ? ` of ${configuration}` : ""} did not answer properly within the timeout.\n${advice}\n${said}`;
  }

  private async findConfigurations(): Promise<Map<unknown, string>> {
    const client = this.client.with({ authUntil: 0 });
    const lists = await Promise.all(WEBHOOK_CONFIGURATIONS.map((type) => client.list(type, {}).catch(() => undefined)));
    const all = lists.flatMap((list) => list?.items ?? []);
    return new Map(
      all.flatMap((each) =>
        listAt(each, ["webhooks"]).map((webhook) => [childOf(webhook, "name"), describe(refOf(each))]),
      ),
    );
  }
}

export function missingNamespace(name: string): string {
  return `The namespace ${name} does not exist. Set createNamespace or declare it, or put the set that makes it in dependsOn.`;
}

function placeOf({ object, locate }: Manifest): Pick<Problem, "where" | "object"> {
  return { where: locate() || undefined, object: describe(refOf(object)) };
}

/** One cause is one problem, however many objects it stops. */
function merged(problems: readonly Problem[]): Problem[] {
  const byMessage = new Map<string, Problem[]>();
  for (const problem of problems) byMessage.set(problem.message, [...(byMessage.get(problem.message) ?? []), problem]);
  return [...byMessage].map(([message, [first, ...rest]]) => {
    const others = rest.flatMap(({ object }) => object ?? []);
    return { ...first, message: others.length > 0 ? `${message}\nThe same goes for ${abridge(others)}.` : message };
  });
}
