import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { rollup } from "rollup";
import { dts } from "rollup-plugin-dts";
import { extractSchemas } from "./extract-schemas.mjs";

const { dependencies, peerDependencies, peerDependenciesMeta } = JSON.parse(readFileSync("package.json", "utf8"));

const ENTRIES = { index: "src/index.ts", client: "src/client/index.ts", testing: "src/testing/index.ts" };

/** Large, and not always needed: each is a bundle of its own, which the others load on demand. */
const LAZY = {
  service: "src/provider/service.ts",
  "eks-token": "src/connection/eks-token.ts",
  "proxy-agent": "src/kube/proxy-agent.ts",
};
const lazyBundles = {
  name: "lazy-bundles",
  setup(builder) {
    builder.onResolve({ filter: /^\.\/(service|eks-token|proxy-agent)$/ }, ({ path: name }) => ({
      path: `../provider/${path.basename(name)}.cjs`,
      external: true,
    }));
  },
};

function bundle(entryPoints, outdir, options) {
  // Jest cannot run a dynamic import without a flag, so those become require calls.
  const common = {
    bundle: true,
    platform: "node",
    target: "node20",
    supported: { "dynamic-import": false },
    mainFields: ["module", "main"],
    define: {
      "import.meta.url": "__filename",
      // The AWS SDK is bundled, so its notice about what later SDKs will need says nothing to our users.
      "process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED": '"true"',
    },
  };
  return build({
    ...common,
    entryPoints,
    outdir,
    plugins: [lazyBundles],
    legalComments: "none",
    metafile: true,
    logLevel: "warning",
    ...options,
  });
}

/** The licences of everything that the bundles contain. */
function notices(results) {
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = inputs.flatMap((input) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []);
  const sections = [...new Set([...folders, "node_modules/kubernetes-models"])].sort().map((folder) => {
    const { name, license } = JSON.parse(readFileSync(path.join(folder, "package.json"), "utf8"));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [`${name} (${license})`, ...files.map((file) => readFileSync(path.join(folder, file), "utf8"))].join("\n\n");
  });
  return sections.join(`\n${"-".repeat(80)}\n`);
}

/** Where an optional peer is not installed, its types become `any` and the user's program still compiles. */
const optionalPeerTypes = {
  name: "optional-peer-types",
  renderChunk(code) {
    const imports = new RegExp(`^import .* from '(${Object.keys(peerDependenciesMeta).join("|")})[/']`, "gm");
    return code.replace(imports, "// @ts-ignore\n$&");
  },
};

/** Only the declarations that the entry points export, so that users need no types of our dependencies. */
async function bundleTypes() {
  const tsc = ["node_modules/typescript/bin/tsc", "--emitDeclarationOnly", "--noCheck", "--outDir", "dist/types"];
  await promisify(execFile)(process.execPath, tsc);
  const input = Object.fromEntries(
    Object.entries(ENTRIES).map(([name, file]) => [name, file.replace(/^src(.*)\.ts$/, "dist/types$1.d.ts")]),
  );
  const bundled = await rollup({
    input,
    plugins: [dts(), optionalPeerTypes],
    external: (id) => !/^[./]|^dist/.test(id) && !path.isAbsolute(id),
    treeshake: { moduleSideEffects: false },
  });
  await bundled.write({ dir: "dist/lib", hoistTransitiveImports: false });
  rmSync("dist/types", { recursive: true });
}

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
const types = bundleTypes();
const results = await Promise.all([
  // CommonJS, which both `require` and `import` can load. Libraries that only ship as ES modules are inlined.
  bundle(ENTRIES, "dist/lib", {
    external: Object.keys({ ...dependencies, ...peerDependencies }),
  }),
  // These start once for each use, and one file loads faster than many.
  bundle({ cli: "src/cli/main.ts" }, "dist/lib", { minify: true }),
  bundle({ provider: "src/provider/main.ts", ...LAZY }, "dist/provider", {
    minify: true,
    // Nothing asks for a proxy auto-configuration, whose interpreter is larger than all the rest.
    external: ["pac-proxy-agent"],
    outExtension: { ".js": ".cjs" },
  }),
]);
writeFileSync("dist/schemas.json", JSON.stringify(extractSchemas()));
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", notices(results));
await types;
