import { expect, test } from "vitest";
import { formatProblem, validate } from "../../src/client";
import { configMap, deployment, secret, service, widget, widgetDefinition, withMetadata } from "../support/objects";
import { webhookConfiguration } from "../support/webhook";

function check(options: any) {
  const { errors, warnings } = validate(options);
  return { errors: errors.map(formatProblem).join("\n"), warnings: warnings.map(formatProblem).join("\n") };
}

test("a refusal has the file, the line, the field and the fix", () => {
  const yaml = `apiVersion: apps/v1
kind: Deployment
metadata: { name: web, namespace: shop }
spec:
  replicas: "2"
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers:
        - name: web
          image: web
          env:
            - name: PORT
              value: 8080
`;
  expect(check({ yaml }).errors).toBe(`yaml:5  Deployment shop/web
  spec.replicas must be an integer, but is the string "2". Remove the quotes.
yaml:15  Deployment shop/web
  spec.template.spec.containers[0].env[0].value must be a string, but is the number 8080. Quote it: "8080".`);
});

test.for<[object, string]>([
  [
    configMap("a", { country: false }),
    "data.country must be a string, but is the boolean false. Quote it: YAML reads yes, no",
  ],
  [configMap("Not_A_Name"), 'metadata.name may not be "Not_A_Name"'],
  [withMetadata(configMap("a"), { labels: { team: "two words" } }), 'metadata.labels.team may not be "two words"'],
  [{ ...deployment("a"), apiVersion: "extensions/v1beta1" }, "removed in Kubernetes 1.16. Use apps/v1."],
  [deployment("a", { container: { resources: { limits: { memory: "1GB" } } } }), "must be a quantity"],
  [deployment("a", { selector: { matchLabels: { app: "other" } } }), "does not match template.metadata.labels"],
  [service("a", { ports: [{ port: 80, protocol: "tcp" }] }), 'must be one of "SCTP", "TCP", "UDP"'],
  [{ ...secret("a", {}), data: { key: "not base64" } }, "data.key is not base64"],
])("%j", ([object, message]) => expect(check({ objects: [object] }).errors).toContain(message));

test("an unknown field or kind is a warning with the nearest name", () => {
  const { errors, warnings } = check({
    objects: [deployment("a", { replica: 2 }), { ...configMap("b"), kind: "Configmap" }],
  });
  expect(errors).toBe("");
  expect(warnings).toMatch(/spec.replica is not a known field. Did you mean "replicas"\?.*Did you mean "ConfigMap"\?/s);
});

test("a custom resource is checked against its CRD", () => {
  const properties = {
    size: { type: "integer", minimum: 1 },
    colour: { type: "string", enum: ["red"] },
    shape: { type: "string", default: "round" },
    id: { type: "string" },
  };
  const definition = widgetDefinition("g", { spec: { properties, required: ["id", "shape"] } });
  const { errors } = check({
    objects: [definition, widget("g", "a", { size: 0, colour: "blue", color: "red" }), widget("g", "b", {}, "v2")],
  });
  expect(errors.split("\n").filter((line) => line.startsWith(" "))).toEqual([
    "  spec.size must be at least 1, not 0.",
    '  spec.colour must be one of "red", but is "blue".',
    '  spec.color is not a known field. Did you mean "colour"?',
    "  spec.id is required. Add it.",
    "  Its CRD does not serve g.example.com/v2. Use g.example.com/v1.",
  ]);
  const defaulter = webhookConfiguration("Mutating", "default", { url: "https://127.0.0.1:1/" });
  expect(check({ objects: [definition, defaulter, widget("g", "a", {})] })).toEqual({
    errors: "",
    warnings: expect.stringContaining("spec.id is required"),
  });
});

test.for([
  null,
  "text",
  { enum: "red" },
  { type: "object", properties: null },
  { required: 1 },
  { type: "array", items: 1 },
  { $ref: "v1/Secret" },
])("a CRD's malformed part %j judges nothing", (size) => {
  const definition = widgetDefinition("g", { spec: { properties: { size } } });
  const resources = [1, { a: 1 }, [1]].map((value, index) => widget("g", `w${index}`, { size: value }));
  expect(check({ objects: [definition, ...resources] }).errors).toBe("");
});

test("a patch may leave required fields out, and a Secret's value is never quoted", () => {
  expect(check({ patches: [{ ...deployment("a"), spec: { replicas: 2 } }] }).errors).toBe("");
  expect(check({ objects: [secret("a", { pin: 493817 })] }).errors).toMatch(
    /^(?!.*493817).*stringData.pin must be a string/s,
  );
});
