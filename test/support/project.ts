import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import path from "node:path";
import { App, LocalBackend, TerraformStack } from "cdktf";
import { globSync } from "tinyglobby";
import { Cluster, Manifests } from "../../src";
import { installPackage } from "../../src/testing/binaries";
import { bareEnv, defaultTerraform, fails, folder, PACKAGES, start, succeeds } from "./programs";

/** Terraform in a folder, with an empty HOME. */
export class Workspace {
  readonly root = folder();
  readonly statePath = path.join(this.root, "terraform.tfstate");
  readonly env: Record<string, string> = bareEnv(folder());
  directory = this.root;
  binary = defaultTerraform();
  private isInitialised = false;

  /** Puts other providers where Terraform looks before it would ask a registry. */
  withProviders(...names: (keyof typeof PACKAGES)[]) {
    const plugins = path.join((this.env.XDG_DATA_HOME ??= folder()), "terraform/plugins");
    for (const name of names) {
      const source = path.join(installPackage(PACKAGES[name]), "plugins");
      for (const file of globSync("**", { cwd: source })) {
        for (const target of [file, file.replace("registry.terraform.io", "registry.opentofu.org")]) {
          mkdirSync(path.dirname(path.join(plugins, target)), { recursive: true });
          symlinkSync(path.join(source, file), path.join(plugins, target));
        }
      }
    }
    return this;
  }

  async init() {
    await succeeds(this.start("init").done);
    this.isInitialised = true;
  }

  start(command: string, ...args: string[]) {
    const flags =
      { apply: ["-auto-approve", "-input=false"], destroy: ["-auto-approve", "-input=false"], plan: ["-input=false"] }[
        command
      ] ?? [];
    const plain = ["state", "taint", "workspace"].includes(command) ? [] : ["-no-color"];
    return start(this.binary, [command, ...plain, ...flags, ...args], {
      cwd: this.directory,
      env: this.env,
      detached: true,
    });
  }

  async terraform(command: string, ...args: string[]) {
    if (!this.isInitialised) await this.init();
    return this.start(command, ...args).done;
  }

  apply = (...args: string[]) => succeeds(this.terraform("apply", ...args));
  plan = (...args: string[]) => succeeds(this.terraform("plan", ...args));
  destroy = (...args: string[]) => succeeds(this.terraform("destroy", ...args));
  applyFails = (...args: string[]) => fails(this.terraform("apply", ...args));
  planFails = (...args: string[]) => fails(this.terraform("plan", ...args));

  /** Throws, with the plan, unless it is empty. */
  expectEmptyPlan = (...args: string[]) => succeeds(this.terraform("plan", "-detailed-exitcode", ...args));

  /** Saves a plan as `saved`, and reads it as a policy tool would. */
  async savePlan(...args: string[]) {
    await this.plan("-out=saved", ...args);
    const changes =
      JSON.parse((await succeeds(this.terraform("show", "-json", "saved"))).stdout).resource_changes ?? [];
    const lines = changes.flatMap(
      ({ change: { before, after } }: any) => (after ? after.steps : before.on_destroy) ?? [],
    );
    return {
      changes,
      steps: [...new Set<string>(lines)].sort(),
      destroys: changes.filter(({ change }: any) => change.actions.includes("delete")).length,
    };
  }

  useStateOf(other: Workspace) {
    cpSync(other.statePath, this.statePath);
    return this;
  }

  get stateText() {
    return existsSync(this.statePath) ? readFileSync(this.statePath, "utf8") : "";
  }

  get state() {
    return JSON.parse(this.stateText || '{"resources":[]}');
  }

  /** Those of the first resource of a type in the state. */
  attributesOf(type: string) {
    return this.state.resources.find((resource: any) => resource.type === type).instances[0].attributes;
  }

  copyOfDirectory() {
    const copy = folder();
    cpSync(this.directory, copy, { recursive: true, filter: (file) => path.basename(file) !== ".terraform" });
    return copy;
  }
}

/** A CDKTF project with one stack. */
export class Project extends Workspace {
  override directory = path.join(this.root, "stacks/test");

  constructor(public connection: any) {
    super();
  }

  /** @param connection May depend on what else is in the stack. */
  synth(
    build: (stack: TerraformStack, cluster: Cluster) => unknown,
    connection: (stack: TerraformStack) => any = () => ({}),
  ) {
    const app = new App({ outdir: this.root, stackTraces: false });
    const stack = new TerraformStack(app, "test");
    new LocalBackend(stack, { path: this.statePath });
    build(stack, new Cluster(stack, "cluster", { ...this.connection, ...connection(stack) }));
    app.synth();
    return this;
  }

  /** One set for each entry. */
  sets(sets: Record<string, any>) {
    return this.synth((stack, cluster) => {
      for (const [id, props] of Object.entries(sets)) new Manifests(stack, id, { cluster, ...props });
    });
  }

  /** One set, `app`. */
  set(objects: object[], props: any = {}) {
    return this.sets({ app: { objects, ...props } });
  }

  get configuration() {
    return readFileSync(path.join(this.directory, "cdk.tf.json"), "utf8");
  }
}
