import { expect, test } from "vitest";
import { toMarkdown } from "../../src/cli/markdown";

function change(action: any, name: string, data?: object) {
  const [apiVersion, kind] = ["v1", "ConfigMap"];
  return {
    action,
    object: { apiVersion, kind, name },
    after: data && { apiVersion, kind, metadata: { name }, data },
  } as any;
}

test("deletions come first, and a set with no changes says so", () => {
  const changes = [change("create", "new", { key: "value" }), change("delete", "old")];
  expect(
    toMarkdown([
      { name: "prod.shop", changes },
      { name: "prod.dns", changes: [] },
    ]),
  ).toMatchInlineSnapshot(`
    "### \`prod.shop\`: 1 to delete, 1 to create

    - **delete** \`ConfigMap old\`
    - create \`ConfigMap new\`

    <details><summary>Diff</summary>

    \`ConfigMap new\`

    \`\`\`diff
    +apiVersion: v1
    +data:
    +  key: value
    +kind: ConfigMap
    +metadata:
    +  name: new
    \`\`\`

    </details>

    ### \`prod.dns\`: no changes"
  `);
});

test("names and values stay text, whatever markup they hold", () => {
  const hostile = "`` @team\n# <img src=x> \u001b[2J `";
  const markdown = toMarkdown([
    { name: "a", changes: [change("create", hostile, { key: "a\n`````\n</details>\n@team" })] },
  ]);
  const span = "``` ConfigMap `` @team\\u000a# <img src=x> \\u001b[2J ` ```";
  const outsideCode = markdown.replace(/^``````diff\n(\+.*\n)+``````$/m, "").replaceAll(span, "");
  expect(outsideCode.replace(/\s+/g, " ")).toBe(
    "### `a`: 1 to create - create <details><summary>Diff</summary> </details>",
  );
});

test("a large change still fits in a comment, with every deletion and a word on what is left out", () => {
  const created = Array.from({ length: 3000 }, (_, index) => change("create", `c${index}`, { key: "x".repeat(100) }));
  const markdown = toMarkdown([
    { name: "a", changes: created },
    { name: "b", changes: [change("delete", "precious")] },
  ]);
  expect(markdown.length).toBeLessThan(65_536);
  expect(markdown).toContain("- **delete** `ConfigMap precious`");
  expect(markdown).toContain("There was no room to show 3000 of these in full");
});
