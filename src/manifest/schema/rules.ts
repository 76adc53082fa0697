import { type FieldPath, isObject, type Json, type JsonObject, listAt, toJson, valueAt } from "../../common/json";
import { hasPlaceholder } from "../../common/placeholders";
import { DNS_LABEL, SUBDOMAIN, type TextFormat } from "../../common/text-format";

// What the API server checks in code, and no schema states. The `required` lists of its OpenAPI are left out on
// purpose: the server defaults or ignores many of those fields.

type Report = (fault: "missing" | "value", path: FieldPath, message: string) => void;
type Rule = (value: JsonObject, report: Report) => void;

const NAME_PART = "[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?";
const LABEL_VALUE: TextFormat = {
  pattern: new RegExp(`^(${NAME_PART})?$`),
  advice: 'Use at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end.',
};
const LABEL_KEY: TextFormat = {
  pattern: new RegExp(`^(${SUBDOMAIN}/)?${NAME_PART}$`),
  advice: `${LABEL_VALUE.advice} A prefix such as example.com/ may come first.`,
};
const ANNOTATION_KEY: TextFormat = { ...LABEL_KEY, pattern: new RegExp(LABEL_KEY.pattern, "i") };
const DATA_KEY: TextFormat = { pattern: /^[-\w.]{1,253}$/, advice: 'Use only letters, digits, "-", "_" and ".".' };
const PORT_NAME: TextFormat = {
  pattern: /^(?=.{1,15}$)(?=.*[a-z])[a-z\d]+(-[a-z\d]+)*$/,
  advice: 'Use at most 15 lower-case letters, digits and "-".',
};

export function checkFormat(value: Json | undefined, format: TextFormat, path: FieldPath, report: Report): void {
  if (typeof value === "string" && !hasPlaceholder(value) && !format.pattern.test(value)) {
    report("value", path, `may not be ${toJson(value)}. ${format.advice}`);
  }
}

function entriesAt(value: JsonObject, field: string): [string, Json | undefined][] {
  const map = value[field];
  return isObject(map) ? Object.entries(map) : [];
}

const all =
  (...rules: Rule[]): Rule =>
  (value, report) =>
    rules.forEach((rule) => rule(value, report));

const requires =
  (...fields: string[]): Rule =>
  (value, report) => {
    if (Object.keys(value).some(hasPlaceholder)) return;
    for (const field of fields) {
      const given = value[field] ?? "";
      if (given === "" || (Array.isArray(given) && given.length === 0))
        report("missing", [field], "is required. Add it.");
    }
  };

const formatted =
  (field: string, format: TextFormat): Rule =>
  (value, report) => {
    if (value[field] !== "") checkFormat(value[field], format, [field], report);
  };

const keyed =
  (field: string, keys: TextFormat, values?: TextFormat): Rule =>
  (value, report) => {
    for (const [key, item] of entriesAt(value, field)) {
      checkFormat(key, keys, [field, key], report);
      if (values) checkFormat(item, values, [field, key], report);
    }
  };

const within =
  (field: string, least: number, most = 2 ** 31 - 1): Rule =>
  (value, report) => {
    const given = value[field];
    if (typeof given === "number" && (given < least || given > most)) {
      report("value", [field], `must be from ${least} to ${most}, but is ${given}.`);
    }
  };

const selectsOwnPods: Rule = (spec, report) => {
  const labels = valueAt(spec, ["template", "metadata", "labels"]) ?? {};
  const selector = spec.selector;
  if (!isObject(selector) || !isObject(labels) || hasPlaceholder(toJson([selector, spec.template ?? null]))) return;
  for (const [key, value] of entriesAt(selector, "matchLabels")) {
    if ((labels[key] ?? "") !== (value ?? "")) {
      report("value", ["selector", "matchLabels", key], "does not match template.metadata.labels. Make them agree.");
    }
  }
};

const distinctContainers: Rule = (spec, report) => {
  const names = listAt(spec, ["containers"]).map((container) => valueAt(container, ["name"]));
  names.forEach((name, index) => {
    if (name && names.indexOf(name) < index)
      report("value", ["containers", index, "name"], "is used twice. Rename one.");
  });
};

const base64Data: Rule = (secret, report) => {
  for (const [key, value] of entriesAt(secret, "data")) {
    if (typeof value !== "string" || hasPlaceholder(value)) continue;
    const packed = value.replace(/[\r\n]/g, "");
    if (packed.length % 4 !== 0 || !/^[A-Za-z\d+/]*={0,2}$/.test(packed)) {
      report("value", ["data", key], "is not base64. Encode it, or move it to stringData.");
    }
  }
};

const workload = all(requires("selector", "template"), within("replicas", 0), selectsOwnPods);

/** By the name of the built-in type that each applies to. */
export const TYPE_RULES = new Map<string, Rule>([
  ["meta/v1/ObjectMeta", all(keyed("labels", LABEL_KEY, LABEL_VALUE), keyed("annotations", ANNOTATION_KEY))],
  ["v1/ConfigMap", all(keyed("data", DATA_KEY), keyed("binaryData", DATA_KEY))],
  ["v1/Secret", all(keyed("data", DATA_KEY), keyed("stringData", DATA_KEY), base64Data)],
  ["v1/PodSpec", all(requires("containers"), distinctContainers, keyed("nodeSelector", LABEL_KEY, LABEL_VALUE))],
  ["v1/PodTemplateSpec", requires("spec")],
  ["v1/Container", all(requires("name", "image"), formatted("name", DNS_LABEL))],
  ["v1/ContainerPort", all(requires("containerPort"), within("containerPort", 1, 65535), formatted("name", PORT_NAME))],
  ["v1/EnvVar", requires("name")],
  ["v1/Volume", all(requires("name"), formatted("name", DNS_LABEL))],
  ["v1/VolumeMount", requires("name", "mountPath")],
  ["v1/ServicePort", all(requires("port"), within("port", 1, 65535), formatted("name", DNS_LABEL))],
  ["apps/v1/Deployment", requires("spec")],
  ["apps/v1/DeploymentSpec", workload],
  ["apps/v1/DaemonSetSpec", workload],
  ["apps/v1/StatefulSetSpec", workload],
  ["batch/v1/JobSpec", requires("template")],
  ["batch/v1/CronJobSpec", requires("schedule", "jobTemplate")],
  ["networking.k8s.io/v1/HTTPIngressPath", requires("pathType", "backend")],
  ["rbac.authorization.k8s.io/v1/PolicyRule", requires("verbs")],
  ["rbac.authorization.k8s.io/v1/RoleBinding", requires("roleRef")],
  ["rbac.authorization.k8s.io/v1/ClusterRoleBinding", requires("roleRef")],
  ["rbac.authorization.k8s.io/v1/RoleRef", requires("kind", "name")],
  ["rbac.authorization.k8s.io/v1/Subject", requires("kind", "name")],
]);
