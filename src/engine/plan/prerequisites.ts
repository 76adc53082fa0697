import type { KubeError } from "../../kube/errors";
import { childOf, listAt, stringAt } from "../../common/json";
import { CRD, definedKind } from "../../manifest/kinds";
import { groupKindOf, type KubeObject } from "../../manifest/object";
import { isWrite, type Settled, type Step } from "./steps";

/** Tells whether a refusal only means that an object waits for something else in the same run. */
export class Prerequisites {
  private readonly declared: readonly KubeObject[];
  private readonly written: readonly KubeObject[];
  private readonly newNamespaces: ReadonlySet<string>;
  private readonly writtenKinds: ReadonlySet<string>;

  constructor({ steps, settled }: { readonly steps: readonly Step[]; readonly settled: readonly Settled[] }) {
    const writes = steps.filter(isWrite);
    const hooks = steps.flatMap((step) => (step.action === "hook" && step.event.startsWith("pre-") ? [step] : []));
    this.written = [...writes.map(({ source }) => source.object), ...hooks.map(({ manifest }) => manifest.object)];
    this.declared = [...this.written, ...settled.map(({ source }) => source.object)];
    const created = [...writes.filter(({ action }) => action === "create"), ...hooks].filter(
      ({ ref }) => groupKindOf(ref) === "Namespace",
    );
    this.newNamespaces = new Set(created.map(({ ref }) => ref.name));
    this.writtenKinds = new Set(this.written.filter((object) => groupKindOf(object) === CRD).map(definedKind));
  }

  createsNamespace(name: string | undefined): boolean {
    return name !== undefined && this.newNamespaces.has(name);
  }

  writesDefinitionOf(object: KubeObject): boolean {
    return this.writtenKinds.has(groupKindOf(object));
  }

  /** Whether the webhook that failed is the set's own, so that this very run may bring it up. */
  runsWebhook(error: KubeError): boolean {
    const { failedWebhook, said } = error;
    return this.declared.some(
      (object) =>
        listAt(object, ["webhooks"]).some((webhook) => failedWebhook && childOf(webhook, "name") === failedWebhook) ||
        (object.kind === "Service" && said.includes(`//${object.metadata.name}.${object.metadata.namespace}.svc`)),
    );
  }

  mayCure(error: KubeError, object: KubeObject): boolean {
    if (this.writesDefinitionOf(object)) return true;
    if (error.isWebhookFailure) return this.runsWebhook(error);
    if (error.isSchemaMismatch || error.code === 422) return false;
    const others = this.written.filter((other) => other !== object);
    const writes = (kinds: RegExp): boolean => others.some(({ kind }) => kinds.test(kind));
    if (error.deniedUser !== undefined) return others.some((other) => grantsTo(other, error.deniedUser ?? ""));
    if (error.said.includes("attempting to grant RBAC permissions")) return writes(/Role(Binding)?$/);
    if (/quota|limit|usage per/i.test(error.said) && writes(/^(ResourceQuota|LimitRange)$/)) return true;
    if (error.said.includes("violates PodSecurity")) return writes(/^Namespace$/);
    const words = new Set(error.said.split(/[\s"'/,]+/).map((word) => word.replace(/[.:]$/, "")));
    const lacksSomething = /not found|was found|not exist|being terminated/.test(error.said);
    return lacksSomething && others.some(({ metadata }) => words.has(metadata.name));
  }
}

function grantsTo(binding: KubeObject, user: string): boolean {
  return listAt(binding, ["subjects"]).some((subject) => {
    const [kind, name, namespace] = ["kind", "name", "namespace"].map((field) => stringAt(subject, [field]));
    // The server's refusal does not say which groups the identity is in.
    return kind === "Group" || user === (kind === "User" ? name : `system:serviceaccount:${namespace}:${name}`);
  });
}
