import { expect, test } from "vitest";
import { connect } from "../../src/client";
import { requireConnection } from "../../src/connection/check";
import { KubeClient } from "../../src/kube/client";
import { CONFIG_MAPS } from "../../src/kube/types";
import { useControlPlane } from "../support/cluster";
import { distantHost } from "../support/distant";
import { mixed } from "../support/objects";
import { eventually } from "../support/programs";

const apiServerFlags = { "max-requests-inflight": "8", "max-mutating-requests-inflight": "4" };
const cluster = useControlPlane({ controllers: false, apiServerFlags });
const FLOW_CONTROL = "flowcontrol.apiserver.k8s.io/v1";

test("a run against tight Priority and Fairness limits backs off, finishes, and lets another client through", async () => {
  const box = await cluster.sandbox();
  const everything = [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }];
  const [ours, theirs] = [await box.user("ours", everything), await box.user("theirs", everything)];
  const queuing = { queues: 16, handSize: 1, queueLengthLimit: 10 };
  const limited = {
    nominalConcurrencyShares: 40,
    lendablePercent: 0,
    borrowingLimitPercent: 0,
    limitResponse: { type: "Queue", queuing },
  };
  const subjects = ["ours", "theirs"].map((name) => ({ kind: "User", user: { name: `${box.namespace}-${name}` } }));
  const schema = {
    apiVersion: FLOW_CONTROL,
    kind: "FlowSchema",
    metadata: { name: "tight" },
    spec: {
      priorityLevelConfiguration: { name: "tight" },
      matchingPrecedence: 500,
      distinguisherMethod: { type: "ByUser" },
      rules: [{ subjects, resourceRules: [{ ...everything[0], namespaces: ["*"], clusterScope: true }] }],
    },
  };
  await box.create(
    {
      apiVersion: FLOW_CONTROL,
      kind: "PriorityLevelConfiguration",
      metadata: { name: "tight" },
      spec: { type: "Limited", limited },
    },
    schema,
  );
  await eventually(async () =>
    (await box.get(schema)).status?.conditions?.some(({ status }: any) => status === "False"),
  );

  const relay = cluster.closeLater(await distantHost(box.plane, 50));
  const client = cluster.closeLater(connect({ ...ours, host: relay.host }));
  // With no patience, so that a single refusal fails the test.
  const neighbour = cluster.closeLater(KubeClient.connect(requireConnection(theirs)));
  const objects = mixed(600);
  let isDone = false;
  const applying = client.apply({ name: "app", objects, wait: false }).finally(() => (isDone = true));
  let answered = 0;
  for (; !isDone; answered++) await neighbour.get(CONFIG_MAPS, { namespace: box.namespace, name: "any" });
  expect(await applying).toHaveLength(objects.length);

  const { stdout } = await box.kubectl("get --raw /metrics");
  const rejected = [
    ...stdout.matchAll(/^apiserver_flowcontrol_rejected_requests_total\{flow_schema="tight".* (\d+)$/gm),
  ];
  const refusals = rejected.reduce((sum, [, count]) => sum + Number(count), 0);
  expect(answered).toBeGreaterThan(20);
  // A client that did not back off would have most of its 1,200 requests refused, many of them several times.
  expect(refusals).toBeGreaterThan(0);
  expect(refusals).toBeLessThan(objects.length);
});
