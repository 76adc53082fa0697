import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import path from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { APPLY_ENTRIES } from "../src/engine/check-options";
import { CONNECTION_ENTRIES } from "../src/connection/check";
import { sourceEntries } from "../src/sources/options";
import { folder, ROOT, run } from "./support/programs";

const pages = globSync(["README.md", "docs/*.md"], { cwd: ROOT }).map((file) => ({
  file,
  text: readFileSync(path.join(ROOT, file), "utf8"),
}));

/** What an excerpt may take for granted. */
const SURROUNDINGS = `
import { ref, TerraformOutput, TerraformResource, TerraformStack } from "cdktf";
import { Cluster, Manifests } from "cdktf-manifests";
import { expect, test } from "vitest";
declare const cluster: Cluster, stack: TerraformStack, accessEntry: TerraformResource, role: { arn: string };
declare const host: string, clusterCaCertificate: string;
declare const eks: import("@cdktf/provider-aws/lib/eks-cluster").EksCluster;
`;

function asProgram(code: string) {
  if (code.includes("new App()")) return code;
  const [imports, body] = [/^import .*/gm, /^(?!import ).*/gm].map((pattern) => code.match(pattern)?.join("\n") ?? "");
  return `${imports}${SURROUNDINGS}export async function excerpt(this: TerraformStack) {\n${body}\n}`;
}

test("the code in the README and the docs compiles against the built package", async () => {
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
    types: [],
    paths: { "*": [`${ROOT}/node_modules/*`] },
  };
  const root = folder({ ...Object.fromEntries(programs), "tsconfig.json": JSON.stringify({ compilerOptions }) });
  mkdirSync(`${root}/node_modules`);
  symlinkSync(ROOT, `${root}/node_modules/cdktf-manifests`);
  expect(await run(process.execPath, [`${ROOT}/node_modules/typescript/bin/tsc`], { cwd: root })).toMatchObject({
    stdout: "",
    code: 0,
  });
});

test("the reference has every option", () => {
  const { text } = pages.find(({ file }) => file === "docs/reference.md")!;
  expect(
    Object.keys({ ...CONNECTION_ENTRIES, ...APPLY_ENTRIES, ...sourceEntries() }).filter(
      (name) => !text.includes(`\`${name}\``),
    ),
  ).toEqual([]);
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
