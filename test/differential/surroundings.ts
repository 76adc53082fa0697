import { connect } from "../../src/client";
import { type FieldPath, valueAt, withValueAt } from "../../src/common/json";
import type { Sandbox } from "../support/cluster";
import { configMap, withMetadata } from "../support/objects";
import { eventually } from "../support/programs";
import { startWebhook, webhookConfiguration } from "../support/webhook";
import { WIDGETS } from "./spellings";
import type { Tool } from "./trial";

function templateIn(object: any): string[] | undefined {
  return [
    ["spec", "template"],
    ["spec", "jobTemplate", "spec", "template"],
  ].find((path) => valueAt(object, path));
}

/** The fields that a controller writes. */
export function controlledIn(object: any): FieldPath[] {
  const template = templateIn(object);
  return [
    ["metadata", "annotations", "example.com/observed"],
    ...(template ? [[...template, "metadata", "annotations", "example.com/reloaded"]] : []),
    ...(object.kind === "Widget" ? [["spec", "observed"]] : []),
  ];
}

export function withoutControlled(object: any) {
  const rest = controlledIn(object).reduce((each, path) => withValueAt(each, path, undefined), object);
  const annotations = [...(templateIn(object) ?? []), "metadata", "annotations"];
  return Object.keys(valueAt(rest, annotations) ?? {}).length > 0 ? rest : withValueAt(rest, annotations, undefined);
}

/** As a mesh does: an annotation, a sidecar, and another value for one of the server's defaults. */
function injection(object: any): object[] {
  const add = (path: FieldPath, value: unknown) => ({ op: "add", path: `/${path.join("/")}`, value });
  const annotate = (metadata: string[]) =>
    add([...metadata, "annotations"], {
      ...(valueAt(object, [...metadata, "annotations"]) as object),
      injected: "yes",
    });
  const template = templateIn(object);
  // As AWS's load balancer controller does. The class cannot change afterwards.
  const balancerClass =
    object.spec?.type === "LoadBalancer" ? [add(["spec", "loadBalancerClass"], "example.com/nlb")] : [];
  if (!template) return [annotate(["metadata"]), ...balancerClass];
  const { containers } = valueAt(object, [...template, "spec"]) as any;
  const sidecar = add([...template, "spec", "containers", "-"], { name: "sidecar", image: "example.com/proxy:1" });
  return [
    annotate([...template, "metadata"]),
    add([...template, "spec", "schedulerName"], "mesh"),
    ...(containers.some(({ name }: any) => name === "sidecar") ? [] : [sidecar]),
  ];
}

/** Defines the custom kind, and starts a webhook for the objects with the label `inject`: `always` or `on-create`. */
export async function prepare(box: Sandbox) {
  const hook = await startWebhook(box);
  hook.decide = (object) => ({ patch: injection(object) });
  const configuration = webhookConfiguration("Mutating", box.namespace, hook.clientConfig);
  const webhooks = Object.entries({ always: ["CREATE", "UPDATE"], "on-create": ["CREATE"] }).map(
    ([inject, operations]) => ({
      ...configuration.webhooks[0],
      name: `${inject}.example.com`,
      rules: [{ apiGroups: ["*"], apiVersions: ["*"], operations, resources: ["*"] }],
      objectSelector: { matchLabels: { inject } },
    }),
  );
  await box.define(WIDGETS);
  await box.create({ ...configuration, webhooks });
  const probe = withMetadata(configMap("probe"), { labels: { inject: "always" } });
  await eventually(async () => (await box.kubectl("create --dry-run=server -f -", probe), hook.calls));
  return hook;
}

/** This package's client, with a set for each object. */
export function ourTool(box: Sandbox, connectTo = connect): Tool & { close(): void } {
  const client = connectTo(box.connection);
  const setOf = (object: any) => ({
    name: object.metadata.name,
    objects: [object],
    adopt: true,
    wait: false,
    timeout: 20,
  });
  return {
    apply: (object) => client.apply(setOf(object)),
    plans: async (object) => (await client.diff(setOf(object))).length > 0,
    close: () => client.close(),
  };
}
