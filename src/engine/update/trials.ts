import { randomBytes } from "node:crypto";
import type { KubeClient, LiveObject } from "../../kube/client";
import { KubeError } from "../../kube/errors";
import { childOf, type FieldPath, fromJson, type Json, type JsonObject, toJson } from "../../common/json";
import type { KubeObject } from "../../manifest/object";
import { withLiveAllocations } from "./allocations";
import { contentOf, WRITABLE_METADATA } from "./fields";
import { REWRITER } from "./managers";
import type { Subject } from "./subject";

/** What the server would store, or why it would not. */
export type Outcome = LiveObject | KubeError;

export function accepted(outcome: Outcome | undefined): LiveObject | undefined {
  return outcome instanceof KubeError ? undefined : outcome;
}

/** The fields to set, so that a live object has this content and no other. */
export function fieldsToReplace(live: LiveObject, content: Json | undefined): [FieldPath, Json | undefined][] {
  const names = new Set([...Object.keys(contentOf(live)), ...Object.keys(content ?? {})]);
  names.delete("metadata");
  return [
    ...[...names].map((name): [FieldPath, Json | undefined] => [[name], childOf(content, name)]),
    ...WRITABLE_METADATA.map((name): [FieldPath, Json | undefined] => [
      ["metadata", name],
      childOf(childOf(content, "metadata"), name),
    ]),
  ];
}

/** Dry runs that ask the server what it would make of one object. */
export class Trials {
  /** For versions that nobody declared, whose warnings would only confuse. */
  private readonly quiet: KubeClient;

  constructor(
    private readonly client: KubeClient,
    private readonly subject: Subject,
  ) {
    this.quiet = client.with({ onWarning: undefined });
  }

  apply(): Promise<Outcome> {
    return this.outcomeOf(this.client.apply(this.subject.type, this.subject.body, { dryRun: true }));
  }

  replace(content: Json | undefined, { isQuiet = false } = {}): Promise<Outcome> {
    const { type, live } = this.subject;
    const options = { dryRun: true, fieldManager: REWRITER };
    const client = isQuiet ? this.quiet : this.client;
    return this.outcomeOf(client.replaceFields(type, live.metadata, fieldsToReplace(live, content), options));
  }

  /** The server tells nothing about a create under a name that is taken, so this uses another and then puts it right. */
  async create(content: JsonObject): Promise<LiveObject | undefined> {
    const { type, body, live } = this.subject;
    const { name, namespace } = live.metadata;
    const alias = `${name.slice(0, 40).replace(/[.-]+$/, "")}-${randomBytes(4).toString("hex")}`;
    const metadata = { ...(content.metadata as JsonObject), name: alias, namespace };
    const object: KubeObject = { ...content, apiVersion: body.apiVersion, kind: body.kind, metadata };
    try {
      const created = await this.quiet
        .with({ authUntil: 0, skipWebhooks: true })
        .create(type, object, { dryRun: true });
      return withLiveAllocations(fromJson(toJson(created).replaceAll(alias, name)) as LiveObject, body, live);
    } catch (error) {
      if (error instanceof KubeError) return undefined;
      throw error;
    }
  }

  private async outcomeOf(trial: Promise<LiveObject>): Promise<Outcome> {
    try {
      return withLiveAllocations(await trial, this.subject.body, this.subject.live);
    } catch (error) {
      const isAboutContent =
        error instanceof KubeError && !error.isAuthFailure && !error.isTransient && ![404, 409].includes(error.code);
      if (isAboutContent) return error;
      throw error;
    }
  }
}
