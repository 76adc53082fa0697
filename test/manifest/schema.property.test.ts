import { readFileSync } from "node:fs";
import fc from "fast-check";
import { loadAll } from "js-yaml";
import { expect, test } from "vitest";
import { formatProblem, validate } from "../../src/client";
import { KubeError } from "../../src/kube/errors";
import { type FieldPath, formatPath, valueAt, withValueAt } from "../../src/common/json";
import { useControlPlane } from "../support/cluster";
import { seeded } from "../support/seeded";

const cluster = useControlPlane({ controllers: false });
const [definition, ...valid] = loadAll(readFileSync(`${__dirname}/fixtures/valid.yaml`, "utf8")) as any[];

function pathsIn(value: any, path: FieldPath = []): FieldPath[] {
  const children =
    typeof value === "object" && value
      ? Object.keys(value).map((key) => (Array.isArray(value) ? Number(key) : key))
      : [];
  return children.flatMap((step) => [[...path, step], ...pathsIn(value[step], [...path, step])]);
}

/** Slips that people make: quotes, case, indentation, a missing line, a misspelt key. */
const MUTATIONS: Record<string, (value: any) => any> = {
  remove: () => undefined,
  null: () => null,
  empty: (value) => (Array.isArray(value) ? [] : typeof value === "object" ? {} : ""),
  quote: (value) => (typeof value === "object" ? "text" : String(value)),
  number: () => 8080,
  zero: () => 0,
  negative: () => -1,
  fraction: () => 1.5,
  boolean: () => false,
  list: (value) => [value],
  unwrap: (value) => (Array.isArray(value) ? value[0] : { name: value }),
  twice: (value) => (Array.isArray(value) ? [...value, value[0]] : `${value}${value}`),
  upper: (value) => String(value).toUpperCase(),
  spaces: () => "two words",
  long: () => "a".repeat(70),
  "extra key": (value) => (typeof value === "object" && !Array.isArray(value) ? { ...value, nmae: "x" } : "other"),
};

test("nothing that the server accepts is refused offline, and most of what it refuses is caught", async () => {
  const { client } = cluster.plane;
  await client.apply((await client.discovery.find(definition))!, definition);
  await expect
    .poll(() => (client.discovery.forget(), client.discovery.find(valid.at(-1))), { timeout: 30_000 })
    .toBeDefined();

  const places = valid.flatMap((object) =>
    pathsIn(object)
      .filter(([field]) => field !== "apiVersion" && field !== "kind")
      .map((path) => ({ object, path })),
  );
  const mutants = fc.sample(
    fc.noBias(fc.tuple(fc.constantFrom(...places), fc.constantFrom(...Object.keys(MUTATIONS)))),
    seeded(3000),
  );
  const verdicts = await Promise.all(
    [...valid.map((object) => [{ object, path: ["nothing"] }, "remove"] as const), ...mutants].map(
      async ([{ object, path }, mutation]) => {
        const mutant = withValueAt(object, path, MUTATIONS[mutation](valueAt(object, path)));
        const { errors, warnings } = validate({ objects: [definition, mutant] });
        const name =
          typeof mutant.metadata?.name === "string" && mutant.metadata.name ? mutant.metadata.name : "unnamed";
        const type = (await client.discovery.find(object))!;
        const url = `${object.apiVersion.includes("/") ? "/apis" : "/api"}/${object.apiVersion}${type.namespaced ? "/namespaces/default" : ""}/${type.plural}/${encodeURIComponent(name)}`;
        const request = {
          method: "PATCH",
          path: `${url}?dryRun=All&fieldValidation=Strict&fieldManager=test`,
          headers: { "content-type": "application/apply-patch+yaml" },
          body: JSON.stringify(mutant),
        } as const;
        const isAccepted = await client.requester.json(request).then(
          () => true,
          (error) => (error instanceof KubeError ? false : Promise.reject(error)),
        );
        return {
          label: `${object.kind} ${formatPath(path)} ${mutation}`,
          isAccepted,
          errors,
          warnings,
          isNamed: name !== "unnamed",
        };
      },
    ),
  );

  expect(
    verdicts.slice(0, valid.length).filter(({ isAccepted, warnings }) => !isAccepted || warnings.length > 0),
  ).toEqual([]);
  const falseRefusals = verdicts.filter(
    ({ isAccepted, errors, isNamed }) => isAccepted && isNamed && errors.length > 0,
  );
  expect([
    ...new Set(falseRefusals.map(({ label, errors }) => `${label}: ${formatProblem(errors[0]).split("\n")[1]}`)),
  ]).toEqual([]);

  const refused = verdicts.filter(({ isAccepted }) => !isAccepted);
  const [caught, flagged] = [
    refused.filter(({ errors }) => errors.length > 0),
    refused.filter(({ errors, warnings }) => errors.length + warnings.length > 0),
  ];
  console.log(
    `Of ${mutants.length} mutants the server refused ${refused.length}. Offline: ${caught.length} refused, ${flagged.length - caught.length} more warned of.`,
  );
  expect(caught.length / refused.length).toBeGreaterThan(0.7);
});
