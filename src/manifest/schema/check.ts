import { type FieldPath, formatPath, listAt, stringAt, valueAt } from "../../common/json";
import { definitionsIn, isBuiltIn } from "../kinds";
import { describe, groupKindOf, groupOf, isSecret, type KubeObject, type Manifest, refOf } from "../object";
import type { Findings } from "../../common/problem";
import { suggestion } from "../../common/shape";
import { builtInSchemaOf, builtInSchemas, type Schema } from "./built-in";
import { removalOf } from "./removed";
import { DNS_LABEL, DNS_SUBDOMAIN, type TextFormat } from "../../common/text-format";
import { checkFormat } from "./rules";
import { type Fault, walk } from "./walk";

/** Fields whose values have not changed in years. Any other enum may have grown in a newer cluster. */
const SETTLED_ENUM =
  /(^spec\.type|\.(protocol|imagePullPolicy|dnsPolicy|concurrencyPolicy|pathType|podManagementPolicy))$/;

/** Groups in which some kinds take names that are not DNS names, such as `system:metrics`. */
const FREELY_NAMED = /^(rbac\.authorization|certificates|apiregistration|events)\.k8s\.io$|^policy$/;

/** Checks objects against Kubernetes' schemas, and against the CRDs among the objects that it was made with. */
export class SchemaChecker {
  private readonly definitions: ReadonlyMap<string, KubeObject>;
  private readonly mutatedGroups: ReadonlySet<unknown>;

  constructor(context: readonly KubeObject[]) {
    this.definitions = definitionsIn(context);
    const webhooks = context
      .filter(({ kind }) => kind === "MutatingWebhookConfiguration")
      .flatMap((object) => listAt(object, ["webhooks"]));
    // A webhook with no rules gets them from its controller, and could cover anything.
    const rules = webhooks.flatMap((webhook) =>
      valueAt(webhook, ["rules"]) ? listAt(webhook, ["rules"]) : [{ apiGroups: ["*"] }],
    );
    this.mutatedGroups = new Set(rules.flatMap((rule) => listAt(rule, ["apiGroups"])));
  }

  check({ manifests, patches }: { manifests: readonly Manifest[]; patches: readonly Manifest[] }): Findings {
    const findings: Findings = { errors: [], warnings: [] };
    for (const manifest of manifests) this.checkOne(manifest, false, findings);
    for (const patch of patches) this.checkOne(patch, true, findings);
    return findings;
  }

  private checkOne({ object, locate, isTentative }: Manifest, isPartial: boolean, findings: Findings): void {
    const add = (level: keyof Findings, path: FieldPath, message: string): void => {
      findings[isTentative ? "warnings" : level].push({
        where: locate(path),
        object: describe(refOf(object)),
        message,
      });
    };
    const removal = removalOf(object);
    if (removal) return add("errors", ["apiVersion"], removal);

    const isCustom = !isBuiltIn(object.apiVersion);
    const report = (fault: Fault, path: FieldPath, message: string): void => {
      if (isPartial && fault === "missing") return;
      const isCertain =
        isCustom && path[0] !== "metadata"
          ? this.isCertainInCustom(fault, object)
          : isCertainInBuiltIn(fault, path, object);
      add(isCertain ? "errors" : "warnings", path, `${formatPath(path)} ${message}`);
    };
    const context = { report, isSecret: isSecret(object) };
    checkFormat(object.metadata.namespace, DNS_LABEL, ["metadata", "namespace"], report);

    const definition = this.definitions.get(groupKindOf(object));
    const schema = definition ? customSchemaOf(object, definition) : builtInSchemaOf(object);
    if (definition && !schema) {
      return add(
        "errors",
        ["apiVersion"],
        `Its CRD does not serve ${object.apiVersion}. Use ${servedVersions(definition).join(" or ")}.`,
      );
    }
    const mayHoldSecrets = /^secrets?$/i.test(object.kind) || object.stringData !== undefined;
    if (!schema && /^(core\/v1|[^/]*)$/.test(object.apiVersion) && mayHoldSecrets)
      return add(
        "errors",
        ["kind"],
        'A Secret is spelt "apiVersion: v1" and "kind: Secret". Correct that, or its values would show in the plan.',
      );
    if (!isCustom && !schema) add("warnings", ["kind"], unknownKindMessage(object));
    const format = schema && nameFormatOf(object);
    if (format) checkFormat(object.metadata.name, format, ["metadata", "name"], report);
    if (isCustom) walk(object.metadata, { $ref: "meta/v1/ObjectMeta" }, ["metadata"], context);
    if (schema) walk(object, schema, [], { ...context, isCustom: definition !== undefined });
  }

  /** A mutating webhook may fill in or correct values before the server validates them. */
  private isCertainInCustom(fault: Fault, { apiVersion }: KubeObject): boolean {
    const isMutated = this.mutatedGroups.has("*") || this.mutatedGroups.has(groupOf(apiVersion));
    return fault === "type" || fault === "unknown-field" || !isMutated;
  }
}

function isCertainInBuiltIn(fault: Fault, path: FieldPath, object: KubeObject): boolean {
  // Only `data` and `stringData` are masked, so a Secret's values in any other place would show in the plan.
  if (fault === "unknown-field") return isSecret(object);
  // The server validates little of a StatefulSet's templates until it makes Pods and claims from them.
  if (fault !== "type" && object.kind === "StatefulSet" && /template/i.test(String(path[1]))) return false;
  if (fault !== "type" && path[1] === "jobTemplate" && path[2] === "metadata") return false;
  return fault !== "enum" || (SETTLED_ENUM.test(formatPath(path)) && valueAt(object, path) !== "");
}

function nameFormatOf(object: KubeObject): TextFormat | undefined {
  if (["Namespace", "Service"].includes(groupKindOf(object))) return DNS_LABEL;
  const isFreelyNamed =
    FREELY_NAMED.test(groupOf(object.apiVersion)) || ["IPAddress", "CSIDriver", "Event"].includes(object.kind);
  return isFreelyNamed ? undefined : DNS_SUBDOMAIN;
}

function servedVersions(definition: KubeObject): string[] {
  return listAt(definition, ["spec", "versions"])
    .filter((version) => valueAt(version, ["served"]) !== false)
    .map((version) => `${stringAt(definition, ["spec", "group"])}/${stringAt(version, ["name"])}`);
}

function customSchemaOf(object: KubeObject, definition: KubeObject): Schema | undefined {
  if (!servedVersions(definition).includes(object.apiVersion)) return undefined;
  const version = listAt(definition, ["spec", "versions"]).find((each) =>
    object.apiVersion.endsWith(`/${stringAt(each, ["name"])}`),
  );
  const schema = (valueAt(version, ["schema", "openAPIV3Schema"]) ?? {}) as Schema;
  return { ...schema, "x-kubernetes-embedded-resource": true };
}

function unknownKindMessage({ apiVersion, kind }: KubeObject): string {
  const { kinds } = builtInSchemas();
  const homes = Object.keys(kinds).filter((version) => Object.hasOwn(kinds[version] ?? {}, kind));
  const advice =
    homes.length > 0
      ? ` ${kind} is in ${homes.join(" and ")}.`
      : suggestion(kind, Object.keys(kinds[apiVersion] ?? {}));
  return `${apiVersion} has no kind ${kind}, unless the cluster is newer than this library.${advice}`;
}
