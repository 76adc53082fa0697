import { TerraformVariable } from "cdktf";
import { Manifests } from "../src";
import { connect } from "../src/client";
import type { KubeObject } from "../src/manifest/object";
import type { ControlPlane } from "../src/testing";
import { cli, connectionFlags } from "../test/support/cli";
import {
  configMap,
  deployment,
  inNamespace,
  mixed,
  namespace,
  secret,
  widgetDefinition,
} from "../test/support/objects";
import { succeeds } from "../test/support/programs";
import { Project } from "../test/support/project";
import { bundle, mixedObjects, yamlFile } from "./inputs";
import { type Access, FAR, printHeader, printRow, seconds, type Timings, trial } from "./measure";

interface Shape {
  /** @param reference Gives a Terraform reference, or for other interfaces plain text. */
  sets(reference: (name: string) => string): KubeObject[][] | undefined;
  readonly wait?: boolean;
  readonly before?: (plane: ControlPlane) => Promise<unknown>;
}

const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));

async function crowd(plane: ControlPlane): Promise<void> {
  const client = connect(plane.connection);
  await client.apply({
    name: "others",
    wait: false,
    objects: [...mixedObjects(5000, "other"), ...times(100, (index) => widgetDefinition(`g${index}`))],
  });
  client.close();
}

const SHAPES: Record<string, Shape> = {
  "1 set of 1,000": { sets: () => [mixedObjects(1000)] },
  "50 sets of 20": { sets: () => times(50, (index) => mixedObjects(20, `set${index}`)) },
  "200 namespaces of 4": {
    sets: () => [
      times(200, (index) => [
        namespace(`n${index}`),
        ...mixed(4).map((object) => inNamespace(`n${index}`, object)),
      ]).flat(),
    ],
  },
  "1,000 Secrets": {
    sets: () => [times(1000, (index) => secret(`s${index}`, { password: `password-${index}`, key: "k".repeat(1000) }))],
  },
  "1,000 references": {
    sets: (reference) => [times(1000, (index) => configMap(`c${index}`, { value: reference(`v${index}`) }))],
  },
  "200 Deployments, awaited": { wait: true, sets: () => [times(200, (index) => deployment(`d${index}`))] },
  "argo-cd (huge CRDs)": { sets: () => bundle("argo-cd") && [bundle("argo-cd")!.objects] },
  "1,000 among 5,000 others and 100 CRDs": { before: crowd, sets: () => [mixedObjects(1000)] },
};

async function throughTerraform({ sets, wait = false }: Shape, access: Access): Promise<Timings> {
  const project = new Project(access);
  const synth = await seconds(() =>
    project.synth((stack, cluster) => {
      const reference = (name: string): string =>
        new TerraformVariable(stack, name, { default: `value of ${name}` }).stringValue;
      sets(reference)!.forEach((objects, index) => new Manifests(stack, `set${index}`, { cluster, objects, wait }));
    }),
  );
  await project.init();
  return { synth, apply: await seconds(project.apply), plan: await seconds(project.expectEmptyPlan) };
}

async function throughApi({ sets, wait = false }: Shape, access: Access, plane: ControlPlane): Promise<Timings> {
  const client = connect(access);
  const declared = sets(String)!.map((objects, index) => ({ name: `set${index}`, objects, wait }));
  const apply = await seconds(() => Promise.all(declared.map((set) => client.apply(set))));
  client.close();
  const flags = connectionFlags({ plane, namespace: "default" }, { host: access.host });
  const args = ["diff", "set0", yamlFile(declared[0]!.objects), ...flags];
  return { apply, diff: await seconds(() => succeeds(cli(args))) };
}

/** Inputs of other shapes than the one that is compared with the peers, through each interface. */
export async function shapes(runs: number): Promise<void> {
  printHeader(
    "Input",
    "Synth, in process",
    "`terraform apply`",
    "`terraform plan`",
    "`client.apply`",
    "`cdktf-manifests diff`, one set",
  );
  for (const [name, shape] of Object.entries(SHAPES).filter(([, { sets }]) => sets(String))) {
    const measure = (through: typeof throughApi): Promise<Timings> =>
      trial(runs, { ...FAR, controllers: shape.wait }, async (access, plane) => {
        await shape.before?.(plane);
        return through(shape, access, plane);
      });
    const [terraform, api] = [await measure(throughTerraform), await measure(throughApi)];
    printRow(name, terraform.synth, terraform.apply, terraform.plan, api.apply, api.diff);
  }
}
