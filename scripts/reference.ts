// Fills the marked parts of docs/reference.md with the options' hover text, so that it is written only once.
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { format, resolveConfig } from "prettier";
import ts from "typescript";

const ROOT = path.resolve(__dirname, "..");
const PAGE = path.join(ROOT, "docs/reference.md");
const ENTRIES = ["", "/client", "/testing"];

/** The exported interfaces that a user fills in, as opposed to results. */
const INPUTS = /(Props|Options|Arguments|Source|Login|WaitFor|IgnoreFields|Selector|ObjectRef)$/;
const REGION = /<!-- options of (\w+) -->.*?<!-- end -->/gs;

export interface Option {
  /** An exported interface that has it. */
  readonly owner: string;
  /** Where a user imports that from. */
  readonly entry: string;
  readonly name: string;
  readonly type: string;
  readonly isRequired: boolean;
  readonly text: string;
  readonly default?: string;
  readonly example?: string;
  /** The same in every interface that inherits it. */
  readonly declaration: ts.Declaration;
}

const oneLine = (parts?: ts.SymbolDisplayPart[]): string => ts.displayPartsToString(parts).replace(/\s*\n\s*/g, " ");

export function publicOptions(): Option[] {
  const fileOf = (entry: string): string => `${ROOT}/src${entry}/index.ts`;
  const program = ts.createProgram(ENTRIES.map(fileOf), {
    module: ts.ModuleKind.Preserve,
    lib: ["lib.es5.d.ts"],
    types: [],
  });
  const checker = program.getTypeChecker();
  const seen = new Set<string>();
  return ENTRIES.flatMap((entry) =>
    checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(fileOf(entry))!)!)
      .filter(({ name }) => INPUTS.test(name) && !seen.has(name) && seen.add(name))
      .flatMap((symbol) => checker.getAliasedSymbol(symbol).declarations?.filter(ts.isInterfaceDeclaration) ?? [])
      .flatMap((node) => optionsOf(checker, node, `cdktf-manifests${entry}`)),
  );
}

function optionsOf(checker: ts.TypeChecker, node: ts.InterfaceDeclaration, entry: string): Option[] {
  return checker.getPropertiesOfType(checker.getTypeAtLocation(node)).flatMap((property) => {
    const declaration = property.declarations![0] as ts.PropertySignature;
    const tags = new Map(property.getJsDocTags(checker).map(({ name, text }) => [name, oneLine(text)]));
    if (tags.has("internal")) return [];
    return {
      owner: node.name.text,
      entry,
      name: property.name,
      type: declaration.type!.getText().replace(/readonly |Readonly<(.*)>/g, "$1"),
      isRequired: !declaration.questionToken,
      text: oneLine(property.getDocumentationComment(checker)),
      default: tags.get("default"),
      example: tags.get("example"),
      declaration,
    };
  });
}

/** As in the CDK, a default that starts with a dash is prose, and any other is a value. */
function defaultOf({ isRequired, default: given = "" }: Option): string {
  if (isRequired) return "required";
  return `default: ${given.startsWith("- ") ? given.slice(2) : `\`${given}\``}`;
}

function entryOf(option: Option): string {
  const { name, type, text, example } = option;
  const lines = [`**\`${name}\`**: \`${type}\`; ${defaultOf(option)}`, text, example && `Example: \`${example}\``];
  return `- ${lines.filter(Boolean).join("\\\n  ")}`;
}

/** An option that several interfaces share is listed under the first that the page names. */
export async function reference(options: readonly Option[]): Promise<{ page: string; unlisted: Option[] }> {
  const listed = new Set<ts.Declaration>();
  const filled = readFileSync(PAGE, "utf8").replace(REGION, (_region, name: string) => {
    const own = options.filter(({ owner, declaration }) => owner === name && !listed.has(declaration));
    for (const { declaration } of own) listed.add(declaration);
    return `<!-- options of ${name} -->\n\n${own.map(entryOf).join("\n\n")}\n\n<!-- end -->`;
  });
  return {
    page: await format(filled, { ...(await resolveConfig(PAGE)), filepath: PAGE }),
    unlisted: options.filter(({ declaration }) => !listed.has(declaration)),
  };
}

if (require.main === module) void reference(publicOptions()).then(({ page }) => writeFileSync(PAGE, page));
