import { randomBytes } from "node:crypto";
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import type { KubeConfig } from "@kubernetes/client-node";
import { requireConnection } from "../connection/check";
import { type IssuedCertificate, issueCertificate } from "../connection/issue-certificate";
import type { ExecOptions } from "../connection/options";
import { KubeClient } from "../kube/client";
import { kubeConfigOf } from "../kube/kube-config";
import { pause } from "../kube/requester";
import { NAMESPACES } from "../kube/types";
import type { KubeObject, ObjectRef } from "../manifest/object";
import { findProgram, PROGRAMS } from "./binaries";
import { runKubelet } from "./kubelet";
import { freePort, ProcessGroup } from "./processes";

export interface ControlPlaneOptions {
  /** Runs kube-controller-manager and the kubelet's stand-in, so that workloads become ready. @default true */
  readonly controllers?: boolean;
  /** More flags for kube-apiserver, without their dashes. @default - none */
  readonly apiServerFlags?: Readonly<Record<string, string>>;
}

const START_TIMEOUT_MS = 120_000;
const START_ATTEMPTS = 3;

/** A real etcd, kube-apiserver and kube-controller-manager, on loopback. */
export class ControlPlane {
  readonly host: string;
  /** PEM. */
  readonly clusterCaCertificate: string;
  /** An administrator's. */
  readonly token = randomBytes(16).toString("hex");
  /** A plugin that prints `token`. */
  readonly exec: ExecOptions;
  /** The path of an administrator's kubeconfig, for kubectl. */
  readonly kubeconfig: string;
  /** @internal */
  readonly authority: IssuedCertificate = issueCertificate({ commonName: "local control plane" });
  /** @internal */
  readonly client: KubeClient;
  private readonly processes = new ProcessGroup(mkdtempSync(path.join(tmpdir(), "control-plane-")));
  private readonly stopped = new AbortController();

  private constructor(
    private readonly options: ControlPlaneOptions,
    private readonly ports: { readonly api: number; readonly etcd: number; readonly peer: number },
  ) {
    this.host = `https://127.0.0.1:${ports.api}`;
    this.clusterCaCertificate = this.authority.certificate;
    const { host, clusterCaCertificate, token } = this;
    const credential = {
      apiVersion: "client.authentication.k8s.io/v1beta1",
      kind: "ExecCredential",
      status: { token },
    };
    this.exec = { command: "cat", args: [this.write("credential.json", JSON.stringify(credential))] };
    const kubeconfig = {
      apiVersion: "v1",
      kind: "Config",
      clusters: [
        {
          name: "local",
          cluster: { server: host, "certificate-authority": this.write("ca.pem", clusterCaCertificate) },
        },
      ],
      users: [{ name: "local", user: { token } }],
      contexts: [{ name: "local", context: { cluster: "local", user: "local" } }],
      "current-context": "local",
    };
    this.kubeconfig = this.write("kubeconfig.json", JSON.stringify(kubeconfig));
    this.client = KubeClient.connect(requireConnection({ host, clusterCaCertificate, token })).with({
      signal: this.stopped.signal,
    });
  }

  static async start(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
    const etcd = findProgram(PROGRAMS.etcd);
    for (let attempt = 1; ; attempt++) {
      const plane = new ControlPlane(options, {
        api: await freePort(),
        etcd: await freePort(),
        peer: await freePort(),
      });
      try {
        plane.startEtcd(etcd);
        await plane.startApiServer();
        if (options.controllers ?? true) plane.startControllers();
        return plane;
      } catch (error) {
        await plane.stop();
        // Another process can take a port between our finding it free and the server's binding it.
        if (attempt === START_ATTEMPTS || !String(error).includes("address already in use")) throw error;
      }
    }
  }

  /** What `Cluster` and `connect` take. */
  get connection(): { host: string; clusterCaCertificate: string; exec: ExecOptions } {
    return { host: this.host, clusterCaCertificate: this.clusterCaCertificate, exec: this.exec };
  }

  /** An administrator's configuration for `@kubernetes/client-node`, which must be installed. */
  kubeConfig(): KubeConfig {
    return kubeConfigOf(this.client.requester.transport);
  }

  /** A live object, or undefined if there is none. */
  async get(ref: ObjectRef): Promise<KubeObject | undefined> {
    this.client.discovery.forget(ref.apiVersion);
    const type = await this.client.discovery.find(ref);
    return type && this.client.get(type, { name: ref.name, namespace: ref.namespace ?? "default" });
  }

  /** Kills kube-apiserver and starts it again, with all its data. */
  async restartApiServer(): Promise<void> {
    await this.processes.kill(PROGRAMS.apiServer.name);
    await this.startApiServer();
  }

  async stop(): Promise<void> {
    this.stopped.abort();
    this.client.close();
    await this.processes.stop();
  }

  private write(name: string, content: string): string {
    const file = path.join(this.processes.folder, name);
    writeFileSync(file, content, { mode: 0o600 });
    return file;
  }

  private startEtcd(program: string): void {
    const [clients, peers] = [this.ports.etcd, this.ports.peer].map((port) => `http://127.0.0.1:${port}`) as [
      string,
      string,
    ];
    this.processes.start(program, {
      "data-dir": path.join(this.processes.folder, "etcd"),
      "listen-client-urls": clients,
      "advertise-client-urls": clients,
      "listen-peer-urls": peers,
      "initial-advertise-peer-urls": peers,
      "initial-cluster": `default=${peers}`,
      "heartbeat-interval": 10,
      "election-timeout": 50,
      "unsafe-no-fsync": true,
    });
  }

  private async startApiServer(): Promise<void> {
    const serving = issueCertificate({
      commonName: "kube-apiserver",
      hosts: ["127.0.0.1", "localhost"],
      issuer: this.authority,
    });
    const signingKey = this.write("signing.key", this.authority.key);
    this.processes.start(findProgram(PROGRAMS.apiServer), {
      "etcd-servers": `http://127.0.0.1:${this.ports.etcd}`,
      "secure-port": this.ports.api,
      "tls-cert-file": this.write("serving.pem", serving.certificate),
      "tls-private-key-file": this.write("serving.key", serving.key),
      "client-ca-file": this.write("ca.pem", this.clusterCaCertificate),
      "token-auth-file": this.write("tokens.csv", `${this.token},admin,admin,system:masters\n`),
      "authorization-mode": "RBAC",
      "service-account-issuer": this.host,
      "service-account-key-file": signingKey,
      "service-account-signing-key-file": signingKey,
      "allow-privileged": true,
      // These keep every connection on loopback, even when a manifest registers a webhook or an APIService.
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "endpoint-reconciler-type": "none",
      "service-cluster-ip-range": "127.64.0.0/16",
      "enable-aggregator-routing": true,
      ...this.options.apiServerFlags,
    });
    for (const deadline = Date.now() + START_TIMEOUT_MS; !(await this.isReady()); await pause(50)) {
      for (const { name } of [PROGRAMS.etcd, PROGRAMS.apiServer]) this.processes.requireRunning(name);
      if (Date.now() > deadline)
        throw new Error(`kube-apiserver was not ready after ${START_TIMEOUT_MS / 1000} seconds.`);
    }
  }

  private async isReady(): Promise<boolean> {
    try {
      (await this.client.requester.stream({ method: "GET", path: "/readyz" })).resume();
      return (await this.client.get(NAMESPACES, { name: "default" })) !== undefined;
    } catch {
      return false;
    }
  }

  /** Starts the controllers of a control plane that was started without them. */
  startControllers(): void {
    this.processes.start(findProgram(PROGRAMS.controllerManager), {
      kubeconfig: this.kubeconfig,
      "secure-port": 0,
      "leader-elect": false,
      "service-account-private-key-file": path.join(this.processes.folder, "signing.key"),
      "root-ca-file": path.join(this.processes.folder, "ca.pem"),
      // Nothing sends the stand-in node's heartbeats, so this controller would evict its Pods.
      controllers: "*,-nodelifecycle",
      "kube-api-qps": 500,
      "kube-api-burst": 1000,
    });
    runKubelet(this.client.with({ until: Infinity })).catch((error: unknown) => {
      if (!this.stopped.signal.aborted) process.emitWarning(`The kubelet's stand-in stopped: ${String(error)}`);
    });
  }
}

/** Starts a local control plane. Call `stop` when done; it also goes away when this process does. */
export function startControlPlane(options?: ControlPlaneOptions): Promise<ControlPlane> {
  return ControlPlane.start(options);
}
