import js from "@eslint/js";
import { createNodeResolver, importX } from "eslint-plugin-import-x";
import { defineConfig } from "eslint/config";
import tseslint from "typescript-eslint";

/** Each folder of src, and the folders that it may import. */
const layers = {
  common: [],
  manifest: [],
  connection: ["manifest"],
  kube: ["manifest", "connection"],
  helm: ["manifest", "connection", "kube"],
  engine: ["manifest", "helm", "connection", "kube"],
  sources: ["manifest", "helm"],
  stack: ["manifest", "helm", "connection", "kube", "engine"],
  client: ["manifest", "helm", "sources", "connection", "kube", "engine"],
  constructs: ["manifest", "helm", "sources", "connection", "engine", "stack"],
  provider: ["manifest", "helm", "connection", "kube", "engine", "stack"],
  cli: ["manifest", "helm", "sources", "connection", "kube", "engine", "stack", "client", "provider", "testing"],
  testing: ["manifest", "helm", "connection", "kube", "constructs"],
};

const oneWayImports = Object.entries(layers).map(([layer, allowed]) => {
  const others = Object.keys(layers).filter(
    (other) => other !== layer && other !== "common" && !allowed.includes(other),
  );
  const patterns = [{ regex: `^(\\.\\./)+(${others.join("|")})(/|$)`, message: "See docs/architecture.md." }];
  if (layer !== "engine") patterns.push({ regex: "^(\\.\\./)+engine/", message: "Import the engine's index." });
  if (layer !== "constructs") patterns.push({ regex: "^(cdktf($|/)|@cdktf/)", message: "Only constructs uses cdktf." });
  return { files: [`src/${layer}/**`], rules: { "no-restricted-imports": ["error", { patterns }] } };
});

export default defineConfig(
  { ignores: ["dist", "cdktf.out"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    rules: {
      "no-undef": "off",
      "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true, argsIgnorePattern: "^_" }],
    },
  },
  {
    files: ["src/**/*.ts"],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { "import-x": importX },
    settings: {
      "import-x/extensions": [".ts"],
      "import-x/resolver-next": [createNodeResolver({ extensions: [".ts", ".js"] })],
    },
    rules: {
      "import-x/no-cycle": ["error", { ignoreExternal: true }],
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-floating-promises": "error",
      "@typescript-eslint/no-unsafe-assignment": "error",
      "@typescript-eslint/no-unsafe-member-access": "error",
      "@typescript-eslint/no-unsafe-return": "error",
    },
  },
  { files: ["test/**"], rules: { "@typescript-eslint/no-explicit-any": "off" } },
  oneWayImports,
);
