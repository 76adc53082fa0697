import { App, TerraformStack, TerraformVariable } from "cdktf";
import { Cluster, Manifests } from "../../src";
import { objectsOf } from "../../src/testing";
import { folder } from "./programs";

/** The objects of a set with these options. */
export function declared(props: (variable: TerraformVariable) => object): any[] {
  const stack = new TerraformStack(new App({ outdir: folder() }), "test");
  const cluster = new Cluster(stack, "cluster", { host: "example.com", token: "a" });
  return objectsOf(
    new Manifests(stack, "app", { cluster, namespace: "shop", ...props(new TerraformVariable(stack, "v", {})) }),
  );
}
