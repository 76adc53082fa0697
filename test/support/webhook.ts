import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import type { Sandbox } from "./cluster";
import { configMap } from "./objects";
import { eventually } from "./programs";
import { listen, servingCertificate } from "./proxy";

export type Verdict = { deny: string } | { patch: object[] } | "crash" | undefined | false;

/** A real webhook server on loopback, for the API server to call. */
export async function startWebhook(sandbox: Sandbox) {
  const hook = { calls: 0, decide: (_object: any): Verdict => undefined };
  const server = createServer(servingCertificate(sandbox.plane), async (incoming, outgoing) => {
    const { apiVersion, kind, request }: any = await json(incoming);
    hook.calls++;
    const verdict: any = hook.decide(request.object);
    if (verdict === "crash") {
      return outgoing
        .writeHead(500, { "content-type": "text/html" })
        .end("<html><body><h1>Internal Server Error</h1></body></html>");
    }
    const response = {
      uid: request.uid,
      allowed: !verdict?.deny,
      ...(verdict?.deny && { status: { code: 403, message: verdict.deny } }),
      ...(verdict?.patch && {
        patchType: "JSONPatch",
        patch: Buffer.from(JSON.stringify(verdict.patch)).toString("base64"),
      }),
      ...(request.objects && {
        result: { status: "Success" },
        convertedObjects: request.objects.map((object: any) => ({ ...object, apiVersion: request.desiredAPIVersion })),
      }),
    };
    outgoing.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ apiVersion, kind, response }));
  });
  const clientConfig = {
    url: `https://127.0.0.1:${await listen(server)}/`,
    caBundle: Buffer.from(sandbox.plane.clusterCaCertificate).toString("base64"),
  };
  return Object.assign(hook, { clientConfig, close: () => (server.close(), server.closeAllConnections()) });
}

/** Covers the objects of one namespace that have the label `hooked`. */
export function webhookConfiguration(type: "Validating" | "Mutating", namespace: string, clientConfig: object) {
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: `${type}WebhookConfiguration`,
    metadata: { name: `${namespace}-policy` },
    webhooks: [
      {
        name: `${namespace}.example.com`,
        clientConfig,
        rules: [
          {
            apiGroups: ["*"],
            apiVersions: ["*"],
            operations: ["CREATE", "UPDATE"],
            resources: ["configmaps", "secrets", "deployments"],
          },
        ],
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
        objectSelector: { matchLabels: { hooked: "yes" } },
        sideEffects: "None",
        admissionReviewVersions: ["v1"],
      },
    ],
  };
}

export function hooked(object: any) {
  return { ...object, metadata: { ...object.metadata, labels: { hooked: "yes" } } };
}

/** The API server takes a moment to act on a new configuration. This waits until it refuses to create the probe. */
export function untilRefused(sandbox: Sandbox, probe: object = configMap("probe")) {
  return eventually(() =>
    sandbox.kubectl("create --dry-run=server -f -", hooked(probe)).then(
      () => false,
      () => true,
    ),
  );
}
