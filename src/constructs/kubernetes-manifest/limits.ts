import { toJson } from "../../common/json";
import { definitionsIn } from "../../manifest/kinds";
import { describe, groupKindOf, isSecret, type Manifest, refOf } from "../../manifest/object";
import { hasPlaceholder } from "../../common/placeholders";
import type { Findings, Problem } from "../../common/problem";
import { requestsStamp } from "../../manifest/rolling";
import { preventsDestroy } from "../meta-arguments";
import type { SetModel } from "../set-model";

const USE_DEFAULT = 'Use the default engine, "bundled".';
const UNSUPPORTED = [
  "helm",
  "patches",
  "ignoreFields",
  "restartOnChange",
  "adopt",
  "retain",
  "replaceImmutable",
  "forceDestroy",
  "protect",
  "takeOver",
  "rollbackOnFailure",
  "migrateFrom",
  "name",
] as const;

/** For `kubernetes_manifest`, unlike for its other resources, the official provider lets these override its arguments. */
const OVERRIDING_VARIABLES =
  /^KUBE_(HOST|TOKEN|INSECURE|CONFIG_PATHS?|CTX\w*|CLIENT_(CERT|KEY)_DATA|CLUSTER_CA_CERT_DATA|TLS_SERVER_NAME|USERNAME|PASSWORD|PROXY_URL)$/;

/** What `kubernetes_manifest` cannot do, said at synth and not halfway through an apply. */
export function engineLimits({ settings, loaded, binding, construct, isRepeated }: SetModel): Findings {
  const cannot = (what: string): string => `The kubernetes_manifest engine cannot ${what}. ${USE_DEFAULT}`;
  const at = ({ object, locate }: Manifest, what: string): Problem => ({
    where: locate(),
    object: describe(refOf(object)),
    message: cannot(what),
  });
  const errors: Problem[] = UNSUPPORTED.filter((name) =>
    name === "helm" ? settings.helm?.length : settings[name],
  ).map((name) => ({
    message: cannot(`honour ${name}`),
  }));
  if (isRepeated) errors.push({ message: cannot("honour count or forEach") });
  if (preventsDestroy(construct)) errors.push({ message: cannot("honour lifecycle.preventDestroy") });
  if (settings.waitFor?.some(({ path }) => path))
    errors.push({ message: cannot("wait for a path, only for a condition") });

  const overriding = Object.keys(process.env).filter((name) => OVERRIDING_VARIABLES.test(name) && process.env[name]);
  if (overriding.length > 0)
    errors.push({
      message: `${overriding.join(" and ")} would override the Cluster's options for kubernetes_manifest. Unset that, or: ${USE_DEFAULT}`,
    });

  const definitions = definitionsIn(
    binding?.setsOnSameHost().flatMap((set) => set.loaded.manifests.map(({ object }) => object)) ?? [],
  );
  for (const manifest of loaded.manifests) {
    const { object } = manifest;
    const text = toJson(object);
    if (definitions.has(groupKindOf(object)))
      errors.push(at(manifest, "plan a custom resource whose CRD is in the same stack"));
    if (requestsStamp(object)) errors.push(at(manifest, "roll a workload by a checksum that is not known at synth"));
    if (text !== text.normalize()) errors.push(at(manifest, "keep decomposed Unicode, which Terraform normalises"));
    if (/[\u007f-\u009f]/.test(text)) errors.push(at(manifest, "send the control characters U+007F to U+009F"));
    if (isSecret(object) && (object.metadata.finalizers ?? object.metadata.ownerReferences))
      errors.push(at(manifest, "give a Secret finalizers or owners"));
  }

  const host = binding?.checked.connection.host;
  const comesFromResource = hasPlaceholder(host) && !/⟦(var|data)\./.test(host ?? "");
  const warnings = comesFromResource
    ? [{ message: cannot("plan until the cluster exists, and host is a reference") }]
    : [];
  return { errors, warnings };
}
