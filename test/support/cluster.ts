import { afterAll, beforeAll } from "vitest";
import { issueCertificate } from "../../src/connection/issue-certificate";
import { type ControlPlane, type ControlPlaneOptions, startControlPlane } from "../../src/testing";
import { bareEnv, eventually, folder, program, run, succeeds } from "./programs";
import { Project } from "./project";
import { FaultProxy } from "./proxy";

let namespaces = 0;

/** A namespace of the control plane, for one test. */
export class Sandbox {
  readonly project: Project;
  private readonly home = folder();

  constructor(
    readonly plane: ControlPlane,
    readonly namespace: string,
  ) {
    this.project = this.newProject();
  }

  get connection() {
    return { ...this.plane.connection, namespace: this.namespace };
  }

  newProject() {
    return new Project(this.connection);
  }

  /** As an administrator who is not us. */
  kubectl(command: string | string[], input?: object | string) {
    const args = [
      "--kubeconfig",
      this.plane.kubeconfig,
      "--namespace",
      this.namespace,
      ...(Array.isArray(command) ? command : command.split(" ")),
    ];
    return succeeds(
      run(program("kubectl"), args, {
        env: bareEnv(this.home),
        input: typeof input === "object" ? JSON.stringify(input) : input,
      }),
    );
  }

  create(...items: object[]) {
    return this.kubectl("create -f -", { apiVersion: "v1", kind: "List", items });
  }

  /** Creates a CRD, and waits until it is served. `kubectl wait` fails if it looks before there are any conditions. */
  async define(definition: any) {
    await this.create(definition);
    await eventually(() => this.kubectl(`get ${definition.metadata.name}`).catch(() => undefined));
  }

  /** Changes some fields of a live object, as another writer would. */
  async edit(object: any, patch: object, subresource = "") {
    const type = await this.plane.client.discovery.find(object);
    const flags = subresource ? [`--subresource=${subresource}`] : [];
    const resource = [type!.plural, ...object.apiVersion.split("/").slice(0, -1)].join(".");
    await this.kubectl([
      "patch",
      resource,
      object.metadata.name,
      "--type=merge",
      "-p",
      JSON.stringify(patch),
      "-n",
      object.metadata.namespace ?? this.namespace,
      ...flags,
    ]);
  }

  /** The live counterpart of a manifest. */
  get({ apiVersion, kind, metadata }: any): Promise<any> {
    return this.plane.get({ apiVersion, kind, name: metadata.name, namespace: metadata.namespace ?? this.namespace });
  }

  uids(...objects: object[]) {
    return Promise.all(objects.map(async (object) => (await this.get(object))?.metadata.uid));
  }

  exist(...objects: object[]) {
    return this.uids(...objects).then((uids) => uids.map(Boolean));
  }

  /** A connection for a new user, who has these rights in this namespace and no others. */
  async user(name: string, rules: object[]) {
    const user = `${this.namespace}-${name}`;
    const apiVersion = "rbac.authorization.k8s.io/v1";
    await this.create(
      { apiVersion, kind: "Role", metadata: { name }, rules },
      {
        apiVersion,
        kind: "RoleBinding",
        metadata: { name },
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name },
        subjects: [{ kind: "User", name: user }],
      },
    );
    const { certificate, key } = issueCertificate({ commonName: user, issuer: this.plane.authority });
    return { ...this.connection, exec: undefined, clientCertificate: certificate, clientKey: key };
  }
}

/** Gives the tests of a file one control plane, and each a namespace of its own. */
export function useControlPlane(options?: ControlPlaneOptions | (() => Promise<ControlPlaneOptions>)) {
  let plane: ControlPlane;
  const closers: (() => unknown)[] = [];
  beforeAll(
    async () => void (plane = await startControlPlane(typeof options === "function" ? await options() : options)),
  );
  afterAll(async () => {
    for (const close of closers) await close();
    await plane?.stop();
  });
  const closeLater = <T extends { close(): unknown }>(server: T) => (closers.push(() => server.close()), server);

  return {
    closeLater,
    get plane() {
      return plane;
    },
    async sandbox() {
      const sandbox = new Sandbox(plane, `test-${++namespaces}`);
      await sandbox.create({ apiVersion: "v1", kind: "Namespace", metadata: { name: sandbox.namespace } });
      return sandbox;
    },
    /** A sandbox whose project reaches the cluster through a proxy that can misbehave. */
    async proxied() {
      const sandbox = await this.sandbox();
      const proxy = closeLater(await FaultProxy.start(plane));
      sandbox.project.connection.host = proxy.host;
      return Object.assign(sandbox, { proxy });
    },
  };
}
