import { TerraformIterator } from "cdktf";
import { Manifests } from "../src";
import { configMap, inNamespace } from "../test/support/objects";
import { Project } from "../test/support/project";
import { type Contender, peer } from "./contenders";
import { FAR, seconds, type Timings, trial } from "./measure";

/** Each makes one ConfigMap for each key. */
const INSTANCE_CONTENDERS = {
  ours: (access) => {
    const workspace = new Project(access);
    const declare = (keys: string[]): unknown =>
      workspace.synth((stack, cluster) => {
        const forEach = TerraformIterator.fromList(keys);
        new Manifests(stack, "tenants", { cluster, forEach, objects: [configMap(forEach.key)] });
      });
    return { workspace, declare };
  },
  kubectl_manifest: peer("kubectlProvider", (access, keys: string[]) => ({
    provider: { kubectl: { ...access, load_config_file: false } },
    resource: {
      kubectl_manifest: {
        tenants: {
          for_each: `\${toset(${JSON.stringify(keys)})}`,
          yaml_body: JSON.stringify(inNamespace("default", configMap("${each.key}"))),
          server_side_apply: true,
        },
      },
    },
  })),
} satisfies Record<string, Contender<string[]>>;

/** The wall time of whole Terraform commands, for one resource with many instances. */
export function instancesLifecycle(
  runs: number,
  name: keyof typeof INSTANCE_CONTENDERS,
  count: number,
): Promise<Timings> {
  return trial(runs, FAR, async (access) => {
    const { workspace, declare } = INSTANCE_CONTENDERS[name](access);
    const keys = Array.from({ length: count }, (_, index) => `tenant-${index}`);
    declare(keys);
    await workspace.init();
    const apply = await seconds(workspace.apply);
    const plan = await seconds(name === "ours" ? workspace.expectEmptyPlan : workspace.plan);
    declare([...keys, "newcomer"]);
    return { apply, plan, added: await seconds(workspace.apply), destroy: await seconds(workspace.destroy) };
  });
}
