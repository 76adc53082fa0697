import { TerraformOutput } from "cdktf";
import { Manifests } from "../src";
import { connect } from "../src/client";
import type { KubeObject } from "../src/manifest/object";
import type { ControlPlane } from "../src/testing";
import { chart, pathWith, withPath } from "../test/support/helm";
import { inNamespace, job, withMetadata } from "../test/support/objects";
import { Project } from "../test/support/project";
import { mixedObjects } from "./inputs";
import { type Access, FAR, printHeader, printRow, seconds, type Timings, trial } from "./measure";

/** One declaration of a set, with what happens to the cluster before it is applied. The last round is timed. */
interface Round {
  readonly props: () => object;
  readonly before?: (plane: ControlPlane) => Promise<unknown>;
  readonly fails?: boolean;
}

interface Feature {
  readonly rounds?: readonly Round[];
  /** For what only a stack can express. */
  readonly stack?: Parameters<Project["synth"]>[0];
  readonly controllers?: boolean;
}

const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));
const labelled = (objects: KubeObject[], tier: string): KubeObject[] =>
  objects.map((object) => withMetadata(object, { labels: { tier } }));
const unawaited = (objects: KubeObject[]) => () => ({ objects, wait: false });

async function editByHand({ client }: ControlPlane, objects: KubeObject[]): Promise<void> {
  await Promise.all(
    objects.map(async (object) =>
      client.replaceFields(
        (await client.discovery.find(object))!,
        object.metadata,
        [[["metadata", "labels", "tier"], "x"]],
        {
          fieldManager: "kubectl-edit",
        },
      ),
    ),
  );
}

const thousand = labelled(mixedObjects(1000), "old");
const twoHundred = mixedObjects(200);

const FEATURES: Record<string, Feature> = {
  "Update of 1,000 objects": {
    rounds: [{ props: unawaited(thousand) }, { props: unawaited(labelled(thousand, "new")) }],
  },
  "Update of 1,000 drifted objects": {
    rounds: [
      { props: unawaited(thousand) },
      { props: unawaited(thousand), before: (plane) => editByHand(plane, thousand) },
    ],
  },
  "Ten charts of 20 objects": {
    rounds: [
      {
        props: () => ({
          wait: false,
          helm: times(10, (index) => ({ chart: chart(mixedObjects(20, `c${index}`)), releaseName: `c${index}` })),
        }),
      },
    ],
  },
  "Update of 200 that fails and is rolled back": {
    controllers: true,
    rounds: [
      { props: () => ({ objects: labelled(twoHundred, "old"), rollbackOnFailure: true }) },
      {
        fails: true,
        props: () => ({
          objects: [...labelled(twoHundred, "new"), inNamespace("default", job("migrate", { image: "task:failing" }))],
          rollbackOnFailure: true,
        }),
      },
    ],
  },
  "50 values of `cluster.read`": {
    stack(stack, cluster) {
      new Manifests(stack, "app", { cluster, objects: twoHundred, wait: false });
      for (const { apiVersion, kind, metadata } of twoHundred.filter((each) => each.kind === "Service")) {
        const value = cluster.read({ apiVersion, kind, name: metadata.name }, ".spec.clusterIP");
        new TerraformOutput(stack, metadata.name, { value });
      }
    },
  },
};

async function throughTerraform(
  { rounds = [], stack }: Feature,
  access: Access,
  plane: ControlPlane,
): Promise<Timings> {
  const project = new Project(access);
  project.env.PATH = pathWith();
  let apply = 0;
  const timed = async (synth: () => unknown, command: () => unknown): Promise<void> => {
    withPath(pathWith(), synth);
    await project.init();
    apply = await seconds(command);
  };
  if (stack) await timed(() => project.synth(stack), project.apply);
  for (const { props, before, fails } of rounds) {
    await before?.(plane);
    await timed(() => project.sets({ app: props() }), fails ? project.applyFails : project.apply);
  }
  return { apply, plan: await seconds(project.plan) };
}

async function throughApi({ rounds = [] }: Feature, access: Access, plane: ControlPlane): Promise<Timings> {
  let apply = 0;
  process.env.PATH = pathWith();
  for (const { props, before, fails } of rounds) {
    await before?.(plane);
    const [client, set] = [connect(access), { name: "app", ...props() }];
    apply = await seconds(() =>
      client.apply(set).catch((error: unknown) => {
        if (!fails) throw error;
      }),
    );
    client.close();
  }
  return { apply };
}

/** Features that no peer has in the same form, through Terraform and through the client. */
export async function features(runs: number, only = ""): Promise<void> {
  printHeader("Work", "Through Terraform", "The next plan", "Through the client");
  for (const [name, feature] of Object.entries(FEATURES).filter(([each]) => each.includes(only))) {
    const measure = (through: typeof throughApi): Promise<Timings> =>
      trial(runs, { ...FAR, controllers: feature.controllers }, (access, plane) => through(feature, access, plane));
    const [terraform, api] = [await measure(throughTerraform), feature.rounds && (await measure(throughApi))];
    printRow(name, terraform.apply, terraform.plan, api?.apply);
  }
}
