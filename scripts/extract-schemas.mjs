// kubernetes-models ships Kubernetes' OpenAPI as 18 MB of declarations and validators. This boils the declarations
// down to one table that loads in a millisecond, and that can also tell unknown fields and nearest names.
import path from "node:path";
import { globSync } from "tinyglobby";
import ts from "typescript";

const LEAVES = {
  Quantity: { format: "quantity" },
  IntOrString: { "x-kubernetes-int-or-string": true },
  // Free-form in the API, although the declarations give them a shape.
  JSONSchemaProps: {},
  RawExtension: {},
  FieldsV1: {},
};

export function extractSchemas() {
  const files = globSync("node_modules/kubernetes-models/**/{v1,v2,v1beta*,v1alpha*}/[A-Z]*.d.ts", {
    absolute: true,
  }).sort();
  const program = ts.createProgram(files, { module: ts.ModuleKind.NodeNext, types: [], lib: ["lib.es5.d.ts"] });
  const checker = program.getTypeChecker();
  const kinds = {};
  const types = {};

  function named(declaration) {
    const file = declaration.getSourceFile().fileName;
    const leaf = LEAVES[path.basename(file, ".d.ts")];
    if (leaf) return leaf;
    if (ts.isTypeAliasDeclaration(declaration)) return schemaOf(declaration.type);
    const name = file.replace(/.*(kubernetes-models\/(apimachinery\/(apis\/)?)?)/, "").replace(".d.ts", "");
    if (!types[name]) {
      types[name] = { type: "object", properties: {} };
      for (const member of declaration.members) {
        // Status never reaches the server from here.
        const isStatus = member.name.text === "status";
        types[name].properties[member.name.text] = isStatus ? {} : schemaOf(member.type);
      }
    }
    return { $ref: name };
  }

  function schemaOf(node) {
    if (node.kind === ts.SyntaxKind.StringKeyword) return { type: "string" };
    if (node.kind === ts.SyntaxKind.NumberKeyword) return { type: "integer" };
    if (node.kind === ts.SyntaxKind.BooleanKeyword) return { type: "boolean" };
    if (ts.isLiteralTypeNode(node)) return { type: "string", enum: [node.literal.text] };
    if (ts.isUnionTypeNode(node) && node.types.every(ts.isLiteralTypeNode)) {
      return { type: "string", enum: node.types.map(({ literal }) => literal.text) };
    }
    if (ts.isTypeLiteralNode(node) && node.members[0] && ts.isIndexSignatureDeclaration(node.members[0])) {
      return { type: "object", additionalProperties: schemaOf(node.members[0].type) };
    }
    if (!ts.isTypeReferenceNode(node)) return {};
    if (node.typeName.text === "Array") return { type: "array", items: schemaOf(node.typeArguments[0]) };
    const symbol = checker.getSymbolAtLocation(node.typeName);
    return named((symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol).declarations[0]);
  }

  for (const file of files) {
    for (const declaration of program.getSourceFile(file).statements.filter(ts.isInterfaceDeclaration)) {
      const literal = (field) => declaration.members.find(({ name }) => name?.text === field)?.type.literal?.text;
      const [apiVersion, kind] = [literal("apiVersion"), literal("kind")];
      if (apiVersion && kind && !kind.endsWith("List")) (kinds[apiVersion] ??= {})[kind] = named(declaration).$ref;
    }
  }
  return { kinds, types };
}
