import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import path from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { publicOptions, reference } from "../scripts/reference";
import { folder, ROOT, run } from "./support/programs";

const pages = globSync(["README.md", "docs/*.md"], { cwd: ROOT }).map((file) => ({
  file,
  text: readFileSync(path.join(ROOT, file), "utf8"),
}));

const options = publicOptions();

/** What an excerpt may take for granted. */
const SURROUNDINGS = `
import { ref, TerraformOutput, TerraformResource, TerraformStack } from "cdktf";
import { Cluster, Manifests } from "cdktf-manifests";
import { expect, test } from "vitest";
declare const cluster: Cluster, blue: Cluster, green: Cluster, stack: TerraformStack;
declare const accessEntry: TerraformResource, nodes: TerraformResource, role: { arn: string };
declare const host: string, clusterCaCertificate: string;
declare const eks: import("@cdktf/provider-aws/lib/eks-cluster").EksCluster;
`;

function asProgram(code: string) {
  if (code.includes("new App()")) return code;
  const [imports, body] = [/^import .*/gm, /^(?!import ).*/gm].map((pattern) => code.match(pattern)?.join("\n") ?? "");
  return `${imports}${SURROUNDINGS}export async function excerpt(this: TerraformStack) {\n${body}\n}`;
}

/** Each example in the hover text, as a value of its option. */
const examples = [
  'import { TerraformIterator } from "cdktf";',
  ...options.flatMap(({ entry, owner, name, example }, index) =>
    example ? `const _${index}: import("${entry}").${owner}["${name}"] = ${example};` : [],
  ),
].join("\n");

test("the code in the README, the docs and the hover text compiles against the built package", async () => {
  const programs = pages.flatMap(({ file, text }) =>
    [...text.matchAll(/```ts\n(.*?)```/gs)].map(([, code], index) => [
      `${path.basename(file)}.${index}.ts`,
      asProgram(code),
    ]),
  );
  expect(programs.length).toBeGreaterThan(10);
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: "preserve",
    target: "es2022",
    types: ["node"],
    typeRoots: [`${ROOT}/node_modules/@types`],
    paths: { "*": [`${ROOT}/node_modules/*`] },
  };
  const root = folder({
    ...Object.fromEntries(programs),
    "examples.ts": examples,
    "tsconfig.json": JSON.stringify({ compilerOptions }),
  });
  mkdirSync(`${root}/node_modules`);
  symlinkSync(ROOT, `${root}/node_modules/cdktf-manifests`);
  expect(await run(process.execPath, [`${ROOT}/node_modules/typescript/bin/tsc`], { cwd: root })).toMatchObject({
    stdout: "",
    code: 0,
  });
});

test("every option has hover text, and an optional one names its default", () => {
  expect(options.length).toBeGreaterThan(100);
  const lacking = options.filter((option) => !option.text || (!option.isRequired && !option.default));
  expect(lacking.map(({ owner, name }) => `${owner}.${name}`)).toEqual([]);
});

test("the reference has every option, as `npm run docs` writes it", async () => {
  const { page, unlisted } = await reference(options);
  expect(unlisted.map(({ owner, name }) => `${owner}.${name}`)).toEqual([]);
  expect(pages.find(({ file }) => file === "docs/reference.md")!.text).toBe(page);
});

test("every link leads to a file and a heading", () => {
  const broken = pages.flatMap(({ file, text }) =>
    [...text.matchAll(/\]\(([^):#]*)(?:#([^)]+))?\)/g)]
      .filter(([, target, anchor]) => {
        const linked = path.join(ROOT, target ? path.join(path.dirname(file), target) : file);
        if (!existsSync(linked)) return true;
        const headings = readFileSync(linked, "utf8").match(/(?<=^#+ ).*/gm) ?? [];
        return anchor && !headings.some((heading) => heading.toLowerCase().replaceAll(" ", "-") === anchor);
      })
      .map(([link]) => `${file}: ${link}`),
  );
  expect(broken).toEqual([]);
});
