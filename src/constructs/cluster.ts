import type { KubernetesProvider } from "@cdktf/provider-kubernetes/lib/provider";
import { TerraformStack } from "cdktf";
import { Construct, type IConstruct } from "constructs";
import * as v from "valibot";
import { CONNECTION_ENTRIES, EKS_ENTRIES } from "../connection/check";
import type { ConnectionOptions, EksLogin } from "../connection/options";
import { isObject } from "../common/json";
import type { Findings, Problem } from "../common/problem";
import { checkShape, options, text } from "../common/shape";
import type { ObjectRef } from "../manifest/object";
import { Binding, type ClusterSettings, type Engine } from "./binding";
import { CLUSTER } from "./cluster-symbol";
import { type Dependency, dependsOnEntry, nodeDependencies } from "./dependencies";
import { Read, type ReadOptions } from "./read";

interface CommonProps {
  /**
   * What every set on this cluster is applied after and destroyed before, such as an access entry and a node group.
   * @default - nothing
   */
  readonly dependsOn?: readonly Dependency[];
  /**
   * What applies the objects. `bundled` is this package's provider, which needs Node.js where Terraform runs.
   * `kubernetes_manifest` uses the official provider instead, and refuses at synth the options that it cannot honour.
   * @default "bundled"
   */
  readonly engine?: Engine;
}

export interface ClusterProps extends ConnectionOptions, CommonProps {}

export interface EksClusterProps
  extends EksLogin, CommonProps, Pick<ConnectionOptions, "namespace" | "proxyUrl" | "tlsServerName"> {
  /** The API server's address: `endpoint` of an `EksCluster` or a `DataAwsEksCluster`. */
  readonly endpoint: string;
  /** The cluster's CA, in base64 as EKS gives it: `certificateAuthority.get(0).data`. */
  readonly certificateAuthority: string;
}

const COMMON_ENTRIES = {
  dependsOn: dependsOnEntry,
  engine: v.optional(v.picklist(["bundled", "kubernetes_manifest"])),
};

/** Accepts these names with any value: their values are checked with the connection. */
function namesOf(entries: object): Record<string, v.GenericSchema> {
  return Object.fromEntries(Object.keys(entries).map((name) => [name, v.optional(v.unknown())]));
}

/** A Kubernetes cluster, reached from these options alone. No kubeconfig and no `KUBE_*` variable is ever read. */
export class Cluster extends Construct {
  /** An EKS cluster. Tokens are signed in process, so a runner needs AWS credentials but no AWS CLI. */
  static eks(scope: Construct, id: string, props: EksClusterProps): Cluster {
    const {
      name,
      region,
      roleArn,
      profile,
      endpoint,
      certificateAuthority,
      namespace,
      proxyUrl,
      tlsServerName,
      dependsOn,
      engine,
    } = { ...props };
    const common = { namespace, proxyUrl, tlsServerName, dependsOn, engine };
    const cluster = new Cluster(scope, id, {
      ...common,
      host: endpoint,
      clusterCaCertificate: certificateAuthority,
      eks: { name, region, roleArn, profile },
    });
    cluster.ownProblems.push(
      ...checkShape(
        options({ ...namesOf({ ...common, ...EKS_ENTRIES, endpoint }), certificateAuthority: text }),
        props,
      ),
    );
    // Messages use the names that the user typed.
    cluster.reword = (message) =>
      message.startsWith("clusterCaCertificate is ") && !certificateAuthority?.trim?.()
        ? undefined
        : message
            .replace(/^eks\./, "")
            .replace(/^host\b/, "endpoint")
            .replace(/^clusterCaCertificate\b/, "certificateAuthority");
    return cluster;
  }

  private readonly settings: ClusterSettings;
  private readonly bindings = new Map<TerraformStack, Binding>();
  private readonly ownProblems: Problem[];
  private reword = (message: string): string | undefined => message;

  constructor(scope: Construct, id: string, props: ClusterProps) {
    super(scope, id);
    Object.defineProperty(this, CLUSTER, { value: true });
    this.ownProblems = isObject(props)
      ? checkShape(options({ ...namesOf(CONNECTION_ENTRIES), ...COMMON_ENTRIES }), props)
      : [];
    const dependsOn = v.is(dependsOnEntry, props?.dependsOn) ? (props?.dependsOn ?? []) : [];
    this.settings = {
      engine: props?.engine === "kubernetes_manifest" ? props.engine : "bundled",
      connection: isObject(props)
        ? Object.fromEntries(Object.entries(props).filter(([name]) => name in CONNECTION_ENTRIES))
        : props,
      dependencies: () => [...dependsOn, ...nodeDependencies(this)],
    };
    this.bindingFor(this);
  }

  /**
   * The official provider on the same connection, for typed resources. It is made on first use, and needs the package
   * `@cdktf/provider-kubernetes`.
   */
  get kubernetesProvider(): KubernetesProvider {
    return this.bindingFor(this).officialProvider;
  }

  /**
   * A live value of any object in the cluster, as a reference. The apply waits until the object exists and the path has
   * a value. Text comes as it is, anything else as JSON, and a Secret's `data` in base64.
   * @param object Its `namespace` defaults to the cluster's. Name and namespace may be references.
   * @param path A kubectl JSONPath, such as `.spec.clusterIP`.
   * @example
   * cluster.read({ apiVersion: "v1", kind: "Service", name: "kube-dns", namespace: "kube-system" }, ".spec.clusterIP")
   */
  read(object: ObjectRef, path: string, readOptions: ReadOptions = {}): string {
    return Read.of(this, (user) => this.bindingFor(user), { object, path, options: readOptions }).value;
  }

  /** @internal */
  bindingFor(user: IConstruct): Binding {
    const [stack, home] = [TerraformStack.of(user), TerraformStack.of(this)];
    const known = this.bindings.get(stack);
    if (known) return known;
    const id = home.getLogicalId(this.node);
    const alias = (stack === home ? id : `${home.node.id}_${id}`).replace(/[^\w-]/g, "_").replace(/^(?![a-z_])/i, "_");
    const binding = new Binding(stack === home ? this : new Construct(stack, `cluster-${alias}`), alias, this.settings);
    binding.support.contributions.push({ construct: this, check: () => this.check(binding) });
    this.bindings.set(stack, binding);
    return binding;
  }

  private check({ checked }: Binding): Findings {
    const errors = checked.errors.flatMap(({ message }) => this.reword(message) ?? []).map((message) => ({ message }));
    return { errors: [...this.ownProblems, ...errors], warnings: checked.warnings };
  }
}
