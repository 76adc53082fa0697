import path from "node:path";
import { TerraformOutput, TerraformStack, TerraformVariable } from "cdktf";
import { Cluster, Manifests } from "cdktf-manifests";
import type { Construct } from "constructs";

/** A small application on any cluster. The host, the CA and the login program are Terraform variables. */
export class ShopStack extends TerraformStack {
  constructor(scope: Construct, id: string) {
    super(scope, id);
    const variable = (name: string): string => new TerraformVariable(this, name, { type: "string" }).stringValue;

    const cluster = new Cluster(this, "cluster", {
      host: variable("host"),
      clusterCaCertificate: variable("ca"),
      exec: { command: variable("login_command"), args: [variable("login_argument")] },
    });

    const shop = new Manifests(this, "app", {
      cluster,
      files: [path.join(__dirname, "k8s/shop")],
      namespace: "shop",
      createNamespace: true,
      variables: { ROLE_ARN: "arn:aws:iam::111122223333:role/shop" },
      restartOnChange: true,
    });

    new TerraformOutput(this, "address", { value: shop.status({ kind: "Service", name: "web" }, ".spec.clusterIP") });
  }
}
