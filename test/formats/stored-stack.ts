import { type TerraformStack, TerraformVariable } from "cdktf";
import { type Cluster, Manifests } from "../../src";
import { configMap, deployment, job, secret } from "../support/objects";

/** The stack that the stored fixtures came from. It uses every field of every format. */
export function declareStored(stack: TerraformStack, cluster: Cluster) {
  const name = new TerraformVariable(stack, "name", { default: "referenced" }).stringValue;
  const objects = [
    ...["plain", "adopted", "retained", name].map((each) => configMap(each)),
    configMap("large", { key: "x".repeat(7000) }),
    secret("login", { password: "not a real one" }),
    deployment("web", { container: { envFrom: [{ secretRef: { name: "login" } }] } }),
    job("gone", { ttlSecondsAfterFinished: 0 }),
  ];
  const only = (each: string) => [{ kind: "ConfigMap", name: each }];
  const options = {
    wait: false,
    restartOnChange: true,
    adopt: only("adopted"),
    retain: only("retained"),
    patches: [configMap("patched", { ours: "1" })],
  };
  new Manifests(stack, "app", { cluster, objects, ...options }).status(only("plain")[0], ".data.key");
}
