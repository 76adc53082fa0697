import { type TerraformStack, TerraformVariable } from "cdktf";
import { chart, hook } from "../support/helm";
import { configMap, deployment, job, secret, widgetDefinition } from "../support/objects";

/** The options of the set that the stored chart came from. The first release took a random value only in `ignoreFields`. */
export function storedChart(stack: TerraformStack, greeting = "hello") {
  const web = deployment("web");
  web.spec.template.metadata.annotations = { "checksum/config": "{{ .Values.level | sha256sum }}" };
  const templates = [
    web,
    configMap("settings", { level: "{{ .Values.level }}", greeting: "{{ .Values.greeting }}" }),
    secret("login", { given: "{{ .Values.password }}", made: "{{ randAlphaNum 16 }}" }),
    hook("pre-install", secret("bootstrap", { key: "not a real one" })),
    hook("pre-install,pre-upgrade", job("migrate")),
  ];
  const files = { "crds/widgets.yaml": JSON.stringify(widgetDefinition("stored")) };
  const level = new TerraformVariable(stack, "level", { default: "info" }).stringValue;
  return {
    helm: [{ chart: chart(templates, files), releaseName: "web", values: { level, greeting, password: "nor this" } }],
    ignoreFields: [{ kind: "Secret", name: "login", paths: [".data.made", ".stringData.made"] }],
  };
}
