import { readFileSync } from "node:fs";
import path from "node:path";
import { App, Testing, TerraformStack, TerraformVariable } from "cdktf";
import { Construct } from "constructs";
import { globSync } from "tinyglobby";
import { describe, expect, test } from "vitest";
import { Cluster, Manifests } from "../../src";
import { findObject, objectsOf, yamlOf } from "../../src/testing";
import { configMap, deployment, secret, widget, widgetDefinition } from "../support/objects";
import { folder } from "../support/programs";

const connection = { host: "example.com", exec: { command: "login" } };

function stackWith(build: (stack: TerraformStack, cluster: Cluster) => unknown, outdir = folder()) {
  const app = new App({ outdir, stackTraces: false });
  const stack = new TerraformStack(app, "prod");
  build(stack, new Cluster(stack, "cluster", connection));
  return { app, stack };
}

function refusal(build: Parameters<typeof stackWith>[0]) {
  try {
    stackWith(build).app.synth();
  } catch (error: any) {
    expect(error.name).toBe("ManifestsError");
    return error.message as string;
  }
  throw new Error("It was not refused.");
}

describe("refusals", () => {
  test("every problem of a stack comes in one report, each under its construct", () => {
    const message = refusal((stack, cluster) => {
      new Cluster(stack, "broken", { host: "", clusterCaCertificate: "ca.crt" } as any);
      new Manifests(stack, "typo", { cluster, file: ["a"] } as any);
      new Manifests(stack, "absent", { cluster, files: ["absent.yaml"] });
    });
    expect(message).toMatch(
      /prod\/broken:.*host is empty.*file path.*no credential.*prod\/typo:.*Did you mean "files".*prod\/absent:.*No file matches/s,
    );
  });

  test.for([undefined, null, "text", [], {}])("the options %j give a report, and no TypeError", (props: any) => {
    expect(refusal((stack) => new Cluster(stack, "c", props))).toContain("prod/c:");
    expect(refusal((stack) => Cluster.eks(stack, "c", props))).toContain("prod/c:");
    expect(refusal((stack) => new Manifests(stack, "m", props))).toContain("prod/m:");
  });

  const names =
    "files yaml objects urls kustomize helm patches namespace createNamespace variables transform wait waitFor timeout ignoreFields restartOnChange adopt retain replaceImmutable forceDestroy name dependsOn migrateFrom cluster";
  test.for(names.split(" "))("%s of the wrong type is refused by name", (name) => {
    for (const value of [null, "", -1, [null], [7]]) {
      expect(
        refusal((stack, cluster) => new Manifests(stack, "m", { cluster, objects: [configMap("a")], [name]: value })),
      ).toMatch(new RegExp(`prod/m:\\s+${name}`));
    }
  });

  test("Cluster.eks speaks of its own options", () => {
    const message = refusal((stack) =>
      Cluster.eks(stack, "c", {
        name: "arn:aws:eks:x",
        region: "Ireland",
        endpoint: "http://a",
        certificateAuthority: undefined,
        host: "a",
      } as any),
    );
    expect(
      message
        .split("\n")
        .slice(3)
        .map((line) => line.trim().split(" ")[0]),
    ).toEqual(["certificateAuthority", "host", "name", "region", "endpoint"]);
  });

  test("Testing.synth, which does not validate, refuses too", () => {
    expect(() => Testing.synth(stackWith((stack, cluster) => new Manifests(stack, "m", { cluster })).stack)).toThrow(
      "There are no objects",
    );
  });

  test.for<[string, (stack: TerraformStack, cluster: Cluster) => unknown]>([
    [
      "prod/a declares this object too, at objects[0]",
      (stack, cluster) => ["a", "b"].map((id) => new Manifests(stack, id, { cluster, objects: [configMap("x")] })),
    ],
    [
      "was taken apart in JavaScript",
      (stack, cluster) =>
        new Manifests(stack, "a", {
          cluster,
          objects: [configMap("x", { first: new TerraformVariable(stack, "v", {}).listValue[0] })],
        }),
    ],
    [
      "prod/a has the same name",
      (stack, cluster) =>
        ["a", "b"].map((id) => new Manifests(stack, id, { cluster, name: "same", objects: [configMap(id)] })),
    ],
    [
      "name holds a Terraform reference",
      (stack, cluster) =>
        new Manifests(stack, "a", { cluster, name: new TerraformVariable(stack, "v", {}).stringValue }),
    ],
    [
      'waitFor[0] picks no object of the set. Did you mean "web"',
      (stack, cluster) =>
        new Manifests(stack, "a", {
          cluster,
          objects: [deployment("web")],
          waitFor: [{ kind: "Deployment", name: "wbe", condition: "Available" }],
        }),
    ],
    [
      "picks ConfigMap default/x, ConfigMap default/y",
      (stack, cluster) =>
        new Manifests(stack, "a", { cluster, objects: [configMap("x"), configMap("y")] }).status(
          { kind: "ConfigMap" },
          ".data",
        ),
    ],
    [
      "would put a Secret's content into the state",
      (stack, cluster) =>
        new Manifests(stack, "a", { cluster, objects: [secret("x", { a: "b" })] }).status({ kind: "Secret" }, ".*"),
    ],
    [
      "spec.size must be an integer",
      (stack, cluster) =>
        [
          widgetDefinition("g", { spec: { properties: { size: { type: "integer" } } } }),
          widget("g", "w", { size: "big" }),
        ].map((object, index) => new Manifests(stack, `s${index}`, { cluster, objects: [object] })),
    ],
  ])("%s", ([message, build]) => expect(refusal(build)).toContain(message));
});

test("a value that is still a reference is not judged", () => {
  const { stack } = stackWith((stack, cluster) => {
    const value = new TerraformVariable(stack, "value", {});
    const container = {
      ports: [{ containerPort: value.numberValue, protocol: value.stringValue }],
      resources: { limits: { cpu: `${value.stringValue}m` } },
      env: value.value,
    };
    new Manifests(stack, "app", {
      cluster,
      objects: [deployment(`web-${value.stringValue}`, { replicas: value.stringValue, container })],
    });
  });
  expect(findObject(stack, { kind: "Deployment" })).toMatchObject({
    metadata: { name: "web-${var.value}" },
    spec: { replicas: "${var.value}" },
  });
});

test("default names are stable, valid and distinct", () => {
  const names: string[] = [];
  stackWith((stack, cluster) => {
    for (const id of ["shop", "Shop", "my_shop", "my-shop"]) names.push(new Manifests(stack, id, { cluster }).setName);
    names.push(new Manifests(new Construct(stack, "my"), "shop", { cluster }).setName);
  });
  expect(names).toMatchInlineSnapshot(`
    [
      "prod.shop",
      "prod.shop-d3722acf",
      "prod.my-shop-6d88a53f",
      "prod.my-shop",
      "prod.my.shop",
    ]
  `);
});

test("synth is the same in another folder, after other tokens were made, and with the objects in another order", () => {
  const synth = (isReversed: boolean) => {
    const objects = [configMap("a", { large: "x".repeat(10_000) }), secret("b", { key: "value" }), deployment("c")];
    const root = folder({
      "k8s/all.yaml": (isReversed ? objects.reverse() : objects).map((each) => JSON.stringify(each)).join("\n---\n"),
    });
    const { app } = stackWith(
      (stack, cluster) => {
        const name = new TerraformVariable(stack, "name", {}).stringValue;
        new Manifests(stack, "app", { cluster, files: [`${root}/k8s`], objects: [configMap(name)] }).status(
          { kind: "ConfigMap", name },
          ".data.key",
        );
      },
      path.join(root, "out"),
    );
    app.synth();
    // Origins are relative to the working directory, which this test cannot change.
    const files = globSync(["**", "!**/origins/**"], { cwd: `${root}/out/stacks`, dot: true }).sort();
    return files.map((file) => [file, readFileSync(`${root}/out/stacks/${file}`, "utf8")]);
  };
  expect(synth(true)).toEqual(synth(false));
});

describe("the testing helpers", () => {
  const huge = widgetDefinition("g", { spec: { description: "x".repeat(10_000) } });
  const { stack } = stackWith((stack, cluster) => {
    const token = new TerraformVariable(stack, "token", {}).stringValue;
    new Manifests(stack, "app", {
      cluster,
      objects: [
        secret("login", { password: "hunter2", token }),
        huge,
        configMap("a", { url: `https://${token}/`, id: "007" }),
      ],
      yaml: "{apiVersion: h.example.com/v1, kind: Big, metadata: {name: b}, id: 9007199254740993}",
      patches: [configMap("theirs")],
    });
  });

  test("give stable YAML, with Secrets masked, references readable and huge CRDs summarised", () => {
    expect(yamlOf(stack)).toMatchSnapshot();
    expect(yamlOf(stack) + Testing.synth(stack)).not.toMatch(/hunter2|aHVudGVyMg|xxxx/);
    expect(objectsOf(stack).map(({ kind }) => kind)).toEqual([
      "Big",
      "ConfigMap",
      "CustomResourceDefinition",
      "Secret",
    ]);
  });

  test("find one object, or say what there is", () => {
    expect(findObject(stack, { kind: "CustomResourceDefinition" }).spec).toEqual(huge.spec);
    expect(() => findObject(stack, { kind: "Service" })).toThrow(
      "picks no object. There are: Big default/b, ConfigMap default/a",
    );
  });
});
