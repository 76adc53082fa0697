import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { validate } from "../../src/client";
import { withValueAt } from "../../src/common/json";
import { loadSet } from "../../src/sources/load";
import { startControlPlane } from "../../src/testing";
import { Sandbox } from "../support/cluster";
import { namespace } from "../support/objects";
import { eventually, folder } from "../support/programs";
import { Project } from "../support/project";

const corpus = process.env.CDKTF_MANIFESTS_CORPUS;

/** What the corpus's README says that some bundles need, or are refused for. */
const OPTIONS: Record<string, any> = {
  "argo-cd": { namespace: "argocd", createNamespace: true },
  karpenter: { variables: { CLUSTER_NAME: "test" } },
};
const REFUSALS: Record<string, RegExp> = {
  litmus: /chaosengines.litmuschaos.io\s+This object is also declared at \S+, and the two differ/,
  "metrics-server-0.3.6": /^(?:(?:(?!was removed in).)*was removed in){3}(?!.*was removed in)/s,
};

const bundles = corpus
  ? [...readFileSync(path.join(corpus, "README.md"), "utf8").matchAll(/^\| (\S+) \|[^|]+\| (\d+) \| (\w+)/gm)].map(
      ([, name, count, result]) => ({ name, count: Number(count), result }),
    )
  : [];

async function freshCluster(controllers: boolean) {
  const plane = await startControlPlane({ controllers });
  onTestFinished(() => plane.stop());
  return new Sandbox(plane, "default");
}

/** Without what differs between any two clusters, and without our marks. */
function comparable({ status, ...object }: any) {
  const {
    uid,
    resourceVersion,
    creationTimestamp,
    managedFields,
    labels = {},
    annotations = {},
    ...metadata
  } = object.metadata;
  delete labels["applyset.kubernetes.io/part-of"];
  delete annotations["cdktf-manifests/owner"];
  const text = JSON.stringify({ ...object, metadata: { ...metadata, labels, annotations } })
    .replaceAll(uid, "uid")
    .replace(/127\.64\.\d+\.\d+/g, "address");
  return withValueAt(
    JSON.parse(text, (key, value) => (/nodePort$/i.test(key) ? 0 : value)),
    ["metadata", "generation"],
    undefined,
  );
}

describe.runIf(corpus)("the corpus", () => {
  test("every bundle is in the README", () => {
    const folders = readdirSync(corpus!, { withFileTypes: true }).filter((entry) => entry.isDirectory());
    expect(bundles.map(({ name }) => name).sort()).toEqual(folders.map(({ name }) => name).sort());
  });

  test.for(bundles.filter(({ result }) => result === "Refused"))("$name is refused", ({ name }) => {
    expect(() =>
      new Project({ host: "127.0.0.1:1", token: "a" }).sets({ app: { files: [path.join(corpus!, name)] } }),
    ).toThrow(REFUSALS[name]);
  });

  // No controllers run while the two are compared, since they would edit and remove objects at their own pace.
  test.for(bundles.filter(({ result }) => result === "Applies"))(
    "$name applies as kubectl would, has an empty plan, and is destroyed",
    async ({ name, count }) => {
      const options = { files: [path.join(corpus!, name)], ...OPTIONS[name] };
      const { manifests } = loadSet(options, { namespace: "default" });
      const objects = manifests.map(({ object }) => object);
      expect(validate(options)).toEqual({
        errors: [],
        warnings: [],
        objects: count + (options.createNamespace ? 1 : 0),
      });

      const [ours, theirs] = await Promise.all([freshCluster(false), freshCluster(false)]);
      await ours.project.sets({ app: { ...options, wait: false } }).apply();

      if (options.createNamespace) await theirs.create(namespace(options.namespace));
      const edited = (file: string) =>
        readFileSync(file, "utf8").replaceAll("${CLUSTER_NAME}", options.variables?.CLUSTER_NAME ?? "${CLUSTER_NAME}");
      const files = new Set(
        manifests.map(({ locate }) => locate().replace(/:\d+$/, "")).filter((file) => file !== "createNamespace"),
      );
      const copy = folder(Object.fromEntries([...files].map((file, index) => [`${index}.yaml`, edited(file)])));
      // kubectl knows no order, so it takes several rounds. It is given no namespace, which some files would contradict.
      const scope = options.namespace ? ["--namespace", options.namespace] : ["--namespace="];
      await eventually(() => theirs.kubectl(["apply", "--server-side", "-f", copy, ...scope]).catch(() => undefined));
      for (const object of objects)
        expect(comparable(await ours.get(object))).toEqual(comparable(await theirs.get(object)));
      await theirs.plane.stop();

      ours.plane.startControllers();
      await eventually(() => ours.get({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "default" } }));
      await ours.project.expectEmptyPlan();
      expect((await ours.project.destroy()).stdout).not.toContain("stay in the cluster");
      const left = (await Promise.all(objects.map((object) => ours.get(object)))).filter(Boolean);
      // A Namespace cannot finish while any aggregated API is down, and the bundle's own is gone a moment before.
      expect(left.filter(({ kind, metadata }) => kind !== "Namespace" || !metadata.deletionTimestamp)).toEqual([]);
      await eventually(async () => !(await ours.exist(...left)).includes(true));
    },
  );
});
