import { TerraformStack } from "cdktf";
import { Construct } from "constructs";
import * as v from "valibot";
import { toJson } from "../common/json";
import type { Problem } from "../common/problem";
import { sha256Of } from "../common/sha256";
import { checkShape, namespaceName, options, text } from "../common/shape";
import { APPLY_ENTRIES, jsonPath, timeoutMs } from "../engine";
import { API_VERSION, KIND } from "../manifest/identity";
import { keyOf, type ObjectRef, refOf } from "../manifest/object";
import { STATUS_RESOURCE } from "../stack/names";
import type { Attributes } from "./attributes";
import type { Binding } from "./binding";
import { Companion } from "./companion";
import { type Dependency, dependsOnEntry, dependsOnFor } from "./dependencies";
import { liveValueAttributes, revealsSecret } from "./live-value";

/** How `cluster.read()` gets its value. */
export interface ReadOptions {
  /**
   * Masks the value in plans, as Terraform's `sensitive` does. It is still stored in the state and in saved plans,
   * which is why a Secret's content is only read with this.
   * @default false
   */
  readonly sensitive?: boolean;
  /**
   * What to apply before the wait for the value starts, such as the set with the controller that makes the object.
   * @default - the cluster's own `dependsOn`, and the set that declares the object, if one does
   */
  readonly dependsOn?: readonly Dependency[];
  /** Seconds to wait for the object's kind, the object and the value, before the apply fails. @default 600 */
  readonly timeout?: number;
}

interface Question {
  readonly object: ObjectRef;
  readonly path: string;
  readonly options: ReadOptions;
}

const QUESTION = v.object({
  object: options({
    apiVersion: v.pipe(v.string(), v.regex(API_VERSION, 'must be a literal such as "v1" or "apps/v1".')),
    kind: v.pipe(v.string(), v.regex(KIND, 'must be a literal such as "Service".')),
    name: text,
    namespace: v.optional(namespaceName),
  }),
  path: jsonPath,
  options: options({ sensitive: v.optional(v.boolean()), dependsOn: dependsOnEntry, timeout: APPLY_ENTRIES.timeout }),
});

/** The resource behind one `cluster.read()`. */
export class Read extends Companion {
  /** @param bindingFor The cluster, as the stack of some construct uses it. */
  static of(cluster: Construct, bindingFor: (user: Construct) => Binding, given: Question): Read {
    const dependsOn = (v.is(dependsOnEntry, given.options?.dependsOn) && given.options?.dependsOn) || [];
    // A stack that borrows the cluster comes after the cluster's own, so a read that waits for it must be part of it.
    const home = TerraformStack.of(cluster);
    const stacks = dependsOn.filter(Construct.isConstruct).map((each) => TerraformStack.of(each));
    const stack = stacks.find((each) => each !== home && !home.dependsOn(each)) ?? home;
    const binding = bindingFor(stack);
    const encoded = binding.references.encodeAll({ object: given.object, path: given.path });
    const question = { ...(encoded as Question), options: given.options };

    // The id leaves the cluster out: renaming that would strand the resource without its provider.
    const awaited = dependsOn.map((each) => (Construct.isConstruct(each) ? each.node.path : ""));
    const name = `read-${sha256Of(toJson([encoded, given.options?.sensitive === true, awaited])).slice(0, 8)}`;
    for (let count = 1; ; count++) {
      const id = count === 1 ? name : `${name}-${count}`;
      const known = stack.node.tryFindChild(id) as Read | undefined;
      if (!known) return new Read(stack, id, binding, question, cluster);
      if (known.binding === binding && known.question.options?.timeout === given.options?.timeout) return known;
    }
  }

  private constructor(
    stack: TerraformStack,
    id: string,
    private readonly binding: Binding,
    private readonly question: Question,
    cluster: Construct,
  ) {
    super(stack, id, { terraformResourceType: STATUS_RESOURCE, provider: binding.bundledProvider });
    binding.support.contributions.push({
      construct: cluster,
      check: () => ({ errors: this.problems().map((problem) => ({ ...problem, where: "read()" })), warnings: [] }),
    });
  }

  get value(): string {
    return this.getStringAttribute(this.question.options?.sensitive ? "sensitive_value" : "value");
  }

  override get terraformMetaArguments(): Record<string, unknown> {
    const { binding } = this;
    binding.support.requireValid();
    const keys = [this.target, { ...this.target, namespace: undefined }].map(keyOf);
    const declaring = binding
      .setsOnSameHost()
      .filter(({ loaded }) => loaded.manifests.some(({ object }) => keys.includes(keyOf(refOf(object)))));
    const dependsOn = dependsOnFor(this, [
      ...(this.question.options.dependsOn ?? []),
      ...binding.settings.dependencies(),
      ...declaring.map(({ construct }) => construct),
    ]);
    return { ...super.terraformMetaArguments, dependsOn: dependsOn.length > 0 ? dependsOn : undefined };
  }

  protected override attributes(): Attributes {
    this.binding.support.requireValid();
    const { path, options: given } = this.question;
    const query = { ...this.target, path, sensitive: given.sensitive || undefined };
    return liveValueAttributes(query, timeoutMs(given) / 1000, this.binding.references);
  }

  /** The provider drops the namespace if the kind turns out to have none. */
  private get target(): ObjectRef {
    const { object } = this.question;
    return { ...object, namespace: object.namespace ?? this.binding.checked.connection.namespace };
  }

  private problems(): Problem[] {
    if (this.binding.engine !== "bundled") return [{ message: 'It needs the default engine, "bundled".' }];
    const problems = checkShape(QUESTION, this.question);
    const { object, path, options: given } = this.question;
    if (problems.length > 0 || given.sensitive || !revealsSecret(object, path)) return problems;
    return [
      {
        message: `${path} of the Secret ${object.name} would show in plans. Give { sensitive: true }, which masks it there. The state will hold it all the same.`,
      },
    ];
  }
}
