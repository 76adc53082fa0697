import { spawn } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { npmEnv, pack } from "../support/npm";
import { eventually, folder, ROOT } from "../support/programs";

function blocksOf(page: string) {
  const text = readFileSync(path.join(ROOT, page), "utf8");
  return [...text.matchAll(/^```(\w+)\n(.*?)\n```/gms)].map(([, language, code]) => ({ language, code }));
}

/** A terminal: each line goes to whichever shell is reading, so a command may open another. */
function openShell() {
  const home = folder({ terraformrc: "" });
  const env = { ...npmEnv, TF_CLI_CONFIG_FILE: `${home}/terraformrc`, TF_CLI_ARGS: "-no-color", KUBECACHEDIR: home };
  const shell = spawn("bash", ["--norc"], { cwd: folder(), env });
  onTestFinished(() => void shell.stdin.end());
  let printed = "";
  shell.stdout.setEncoding("utf8").on("data", (chunk) => (printed += chunk));
  shell.stdin.write("exec 2>&1\n");
  return async (line: string) => {
    printed = "";
    shell.stdin.write(`${line}\necho "<<$? $PWD>>"\n`);
    const [, output, code, cwd] = await eventually(() => /^(.*)<<(\d+) (.*)>>\n$/s.exec(printed), 300);
    return { output, code: Number(code), cwd };
  };
}

/** The parts of an excerpt that the output lacks. A line of `…` stands for what the excerpt leaves out. */
function missingFrom(output: string, excerpt: string) {
  const squeezed = (text: string) => text.replace(/\s+/g, " ").trim();
  let rest = squeezed(output);
  return excerpt.split("…").filter((part) => {
    const at = rest.indexOf(squeezed(part));
    if (at >= 0) rest = rest.slice(at + squeezed(part).length);
    return at < 0;
  });
}

/** A block's first line is a comment with its file's name. A diff edits that file. */
function save(cwd: string, language: string, code: string) {
  const [comment, ...lines] = code.split("\n");
  const file = path.join(cwd, comment.split(" ").at(-1)!);
  mkdirSync(path.dirname(file), { recursive: true });
  if (language !== "diff") return writeFileSync(file, `${code}\n`);
  const [before, after] = ["+", "-"].map((other) =>
    lines.flatMap((line) => (line.startsWith(other) ? [] : line.slice(1))).join("\n"),
  );
  const content = readFileSync(file, "utf8");
  expect(content).toContain(before);
  writeFileSync(file, content.split(before).join(after));
}

test("the tutorial works as written from the packed package, and prints what it and the README show", async () => {
  const tarball = await pack();
  const type = openShell();
  const blocks = blocksOf("docs/tutorial.md");
  const outputs: string[] = [];
  let cwd = "";
  for (const [index, { language, code }] of blocks.entries()) {
    if (language === "text") expect.soft(missingFrom(outputs.at(-1)!, code), outputs.at(-1)).toEqual([]);
    else if (language !== "sh") save(cwd, language, code);
    else {
      const next = blocks[index + 1];
      const showsError = next?.language === "text" && /^error\b/im.test(next.code);
      const lines = code.replace("npm install cdktf-manifests", `npm install ${tarball}`).split("\n");
      let printed = "";
      for (const line of lines) {
        const outcome = await type(line);
        expect(outcome.code, `${line}\n${outcome.output}`).toBe(showsError && line === lines.at(-1) ? 1 : 0);
        printed += outcome.output;
        cwd = outcome.cwd;
      }
      outputs.push(printed);
    }
  }
  expect(outputs.join("")).toContain("Destroy complete!");

  const { code: plan } = blocksOf("README.md").find(({ language }) => language === "text")!;
  expect(outputs.filter((output) => missingFrom(output, plan).length === 0)).not.toEqual([]);
}, 600_000);
