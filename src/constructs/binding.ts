import type { KubernetesProvider } from "@cdktf/provider-kubernetes/lib/provider";
import type { Construct } from "constructs";
import { type CheckedConnection, checkConnection } from "../connection/check";
import { SchemaChecker } from "../manifest/schema/check";
import { BundledProvider } from "./bundled-provider";
import { Cleanup } from "./cleanup";
import { Deletions } from "./deletions";
import type { Dependency } from "./dependencies";
import { hasMovedAway } from "./meta-arguments";
import { officialProvider } from "./official-provider";
import { TerraformReferences } from "./references";
import type { SetModel } from "./set-model";
import { StackSupport } from "./stack-support";

/** What applies a cluster's sets. */
export type Engine = "bundled" | "kubernetes_manifest";

export interface ClusterSettings {
  readonly engine: Engine;
  /** As the user gave it, tokens and mistakes included. */
  readonly connection: unknown;
  dependencies(): Dependency[];
}

const bindingsOfStack = new WeakMap<StackSupport, Binding[]>();

/** A cluster as one stack uses it. A provider belongs to a stack, and a reference resolves differently in each. */
export class Binding {
  readonly support: StackSupport;
  readonly references: TerraformReferences;
  readonly engine: Engine;
  /** There even with no sets: deleting a removed set takes its provider. */
  readonly bundledProvider: BundledProvider | undefined;
  /** There only with a set, so that a `Cluster` with none can be removed. */
  cleanup: Cleanup | undefined;
  private readonly added: SetModel[] = [];
  private official: KubernetesProvider | undefined;
  private result: CheckedConnection | undefined;
  private checker: { readonly sets: number; readonly schemas: SchemaChecker } | undefined;

  constructor(
    readonly scope: Construct,
    readonly alias: string,
    readonly settings: ClusterSettings,
  ) {
    this.support = StackSupport.of(scope);
    this.references = new TerraformReferences(this.support.stack);
    this.engine = settings.engine;
    bindingsOfStack.set(this.support, [...this.allOfStack, this]);
    this.bundledProvider = this.engine === "bundled" ? new BundledProvider(this) : undefined;
    if (!this.bundledProvider) this.official = officialProvider(this);
  }

  add(set: SetModel): void {
    this.added.push(set);
    if (!this.bundledProvider || this.cleanup) return;
    this.cleanup = new Cleanup(this, this.bundledProvider, this.allOfStack.indexOf(this) + 1);
    new Deletions(this, this.bundledProvider, this.cleanup.friendlyUniqueId);
  }

  get sets(): SetModel[] {
    return this.added.filter(({ construct }) => !hasMovedAway(construct));
  }

  private get allOfStack(): Binding[] {
    return bindingsOfStack.get(this.support) ?? [];
  }

  get officialProvider(): KubernetesProvider {
    return (this.official ??= officialProvider(this));
  }

  get checked(): CheckedConnection {
    return (this.result ??= checkConnection(this.references.encodeAll(this.settings.connection)));
  }

  /** Two `Cluster` constructs may be one cluster, as under two identities, or while one takes the other's place. */
  setsOnSameHost(): SetModel[] {
    const { host } = this.checked.connection;
    const alike = this.allOfStack.filter(
      (other) => other === this || (host !== undefined && other.checked.connection.host === host),
    );
    return alike.flatMap(({ sets }) => sets);
  }

  setsElsewhere(): SetModel[] {
    const here = new Set(this.setsOnSameHost());
    return this.allOfStack.flatMap(({ sets }) => sets).filter((set) => !here.has(set));
  }

  /** Knows the CRDs of all these sets. */
  get schemas(): SchemaChecker {
    const sets = this.setsOnSameHost();
    if (this.checker?.sets !== sets.length) {
      this.checker = {
        sets: sets.length,
        schemas: new SchemaChecker(sets.flatMap(({ loaded }) => loaded.manifests.map(({ object }) => object))),
      };
    }
    return this.checker.schemas;
  }
}
