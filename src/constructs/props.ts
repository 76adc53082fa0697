import * as v from "valibot";
import { APPLY_ENTRIES, type ApplyOptions, setName } from "../engine";
import { isObject } from "../common/json";
import { hasPlaceholder } from "../common/placeholders";
import type { Problem } from "../common/problem";
import { checkShape, formatted, options } from "../common/shape";
import { sourceEntries, type SourceOptions } from "../sources/options";
import type { Cluster } from "./cluster";
import { isCluster } from "./cluster-symbol";
import { type Dependency, dependsOnEntry } from "./dependencies";
import { META_ENTRIES, type MetaArguments } from "./meta-arguments";
import type { TerraformReferences } from "./references";

export interface ManifestsProps extends SourceOptions, ApplyOptions, MetaArguments {
  /** The cluster to apply to. It may be in another stack. */
  readonly cluster: Cluster;
  /**
   * The set's name in the cluster, as `takeOver`, `terraform import` and the command line take it: a DNS subdomain of
   * at most 200 characters. Two Terraform states cannot use one name on one cluster.
   * @default - from the construct's path: `prod.shop` for the set `shop` of the stack `prod`
   */
  readonly name?: string;
  /**
   * What to apply before the set, and to destroy after it: resources, modules, sets or other constructs, also of other
   * stacks.
   * @default - the cluster's `dependsOn`, which always counts
   */
  readonly dependsOn?: readonly Dependency[];
  /**
   * Addresses of `kubernetes_*`, `kubectl_manifest`, `k8s_manifest` or `helm_release` resources, or of modules, that
   * you have removed from the stack. One apply makes Terraform forget them and this set take their objects over, with
   * nothing deleted. Then the option can go.
   * @example ["kubectl_manifest.web", "helm_release.ingress", "module.legacy"]
   * @default - none
   */
  readonly migrateFrom?: readonly string[];
}

const address = formatted({
  pattern: /^(module\.[\w-]+\.)*(module|kubernetes_\w+|kubectl_manifest|k8s_manifest|helm_release)\.[\w-]+$/,
  advice:
    "Give the address of a kubernetes_*, kubectl_manifest, k8s_manifest or helm_release resource, or of a module of them, without an index.",
});

/** Synth acts on these, so it has to know them. */
const LITERAL_OPTIONS = [
  "name",
  "files",
  "urls",
  "kustomize",
  "migrateFrom",
  "takeOver",
  "wait",
  "timeout",
  "restartOnChange",
  "createNamespace",
];
const ENCODED_OPTIONS = [...LITERAL_OPTIONS, ...Object.keys(APPLY_ENTRIES), "namespace"];

/** Checks the options' shape. Gives them with placeholders for tokens, wherever the reader does not see to that. */
export function checkProps(
  props: unknown,
  references: TerraformReferences,
): { encoded: Partial<ManifestsProps>; problems: Problem[] } {
  const given = isObject(props) ? Object.entries(props) : [];
  const encoded = Object.fromEntries(
    given.map(([name, value]) => [name, ENCODED_OPTIONS.includes(name) ? references.encodeAll(value) : value]),
  );
  const unknown = LITERAL_OPTIONS.filter((name) =>
    hasPlaceholder(JSON.stringify(encoded[name], (_key, value: unknown) => (typeof value === "bigint" ? 0 : value))),
  );
  const schema = options({
    cluster: v.custom(isCluster, "must be a Cluster."),
    ...sourceEntries((value) => references.isReference(value)),
    ...APPLY_ENTRIES,
    ...META_ENTRIES,
    provider: v.optional(v.never("cannot be given: the cluster option chooses the provider.")),
    name: v.optional(setName),
    dependsOn: dependsOnEntry,
    migrateFrom: v.optional(v.array(address)),
    ...Object.fromEntries(
      unknown.map((name) => [name, v.never("holds a Terraform reference, but is needed at synth. Give a literal.")]),
    ),
  });
  return { encoded, problems: checkShape(schema, isObject(props) ? encoded : props) };
}
