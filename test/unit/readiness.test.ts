import { load } from "js-yaml";
import { expect, test } from "vitest";
import { readinessOf } from "../../src/engine/wait/readiness";

const TYPES: Record<string, string> = {
  Job: "batch/v1",
  Pod: "v1",
  Thing: "example.com/v1",
  CustomResourceDefinition: "apiextensions.k8s.io/v1",
};

test.for([
  ["Deployment", "{spec: {replicas: 0}}", "waiting", "has not seen"],
  ["Deployment", "{spec: {replicas: 0}, status: {observedGeneration: 2}}", "ready", ""],
  ["Deployment", "{spec: {paused: true}}", "ready", ""],
  [
    "Deployment",
    "{spec: {replicas: 3}, status: {observedGeneration: 2, updatedReplicas: 3, availableReplicas: 1}}",
    "waiting",
    "1 of 3 Pods are available",
  ],
  [
    "Deployment",
    "{status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, availableReplicas: 1}}",
    "waiting",
    "1 old Pods",
  ],
  [
    "Deployment",
    "{status: {observedGeneration: 1, conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}}",
    "waiting",
    "has not seen",
  ],
  [
    "Deployment",
    "{status: {observedGeneration: 2, conditions: [{type: ReplicaFailure, status: 'True', message: exceeded quota}]}}",
    "waiting",
    "exceeded quota",
  ],
  [
    "StatefulSet",
    "{spec: {replicas: 3}, status: {observedGeneration: 2, readyReplicas: 3, updatedReplicas: 1}}",
    "waiting",
    "1 of 3 Pods are updated",
  ],
  [
    "StatefulSet",
    "{spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {observedGeneration: 2, readyReplicas: 3, updatedReplicas: 1}}",
    "ready",
    "",
  ],
  [
    "StatefulSet",
    "{spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, readyReplicas: 1}}",
    "ready",
    "",
  ],
  ["DaemonSet", "{status: {observedGeneration: 2, desiredNumberScheduled: 0}}", "ready", ""],
  [
    "DaemonSet",
    "{status: {observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1}}",
    "waiting",
    "1 of 2",
  ],
  ["Job", "{status: {active: 1}}", "waiting", "1 Pods active"],
  ["Job", "{spec: {suspend: true}}", "ready", ""],
  [
    "Job",
    "{status: {conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded}]}}",
    "failed",
    "DeadlineExceeded",
  ],
  ["Pod", "{status: {phase: Succeeded}}", "ready", ""],
  ["Pod", "{status: {phase: Failed}}", "failed", "Failed"],
  [
    "CustomResourceDefinition",
    "{status: {conditions: [{type: NamesAccepted, status: 'False', reason: KindConflict}]}}",
    "failed",
    "KindConflict",
  ],
  ["Thing", "{}", "ready", ""],
  ["Thing", "{status: {conditions: odd}}", "ready", ""],
  ["Thing", "{status: {observedGeneration: 1}}", "waiting", "has not seen"],
  [
    "Thing",
    "{status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}}",
    "waiting",
    "has not seen",
  ],
  ["Thing", "{status: {conditions: [{type: Ready, status: Unknown}]}}", "waiting", "Ready=Unknown"],
  ["Thing", "{status: {conditions: [{type: Stalled, status: 'True', message: bad source}]}}", "failed", "bad source"],
  ["Thing", "{spec: {suspend: true}, status: {observedGeneration: -1}}", "ready", ""],
  ["Thing", "{status: {conditions: [{type: Ready, status: 'False'}, {type: Ready, status: 'True'}]}}", "ready", ""],
  [
    "Thing",
    `{status: {conditions: [{type: Ready, status: 'False', lastTransitionTime: '2031-01-02T00:00:00Z'},
      {type: Ready, status: 'True', lastTransitionTime: '2031-01-01T00:00:00Z'}]}}`,
    "waiting",
    "Ready=False",
  ],
])("%s %s is %s", ([kind, yaml, state, detail]) => {
  const verdict = readinessOf({
    apiVersion: TYPES[kind] ?? "apps/v1",
    kind,
    metadata: { name: "a", generation: 2 },
    ...(load(yaml) as object),
  });
  expect([verdict.state, verdict.detail ?? ""]).toEqual([state, expect.stringContaining(detail)]);
});

test.for([
  ["apps/v1", "Deployment", { type: "Progressing", status: "False", reason: "ProgressDeadlineExceeded" }],
  ["example.com/v1", "Thing", { type: "Stalled", status: "True" }],
] as const)(
  "a failure of a %s %s from before the wait does not end it, and a new one does",
  ([apiVersion, kind, failure]) => {
    const failedAt = (lastUpdateTime: string) => ({
      apiVersion,
      kind,
      metadata: { name: "a", generation: 2 },
      status: { observedGeneration: 2, conditions: [{ ...failure, lastUpdateTime }] },
    });
    const [earlier, later] = [failedAt("2031-01-01T00:00:00Z"), failedAt("2031-01-02T00:00:00Z")];
    expect([earlier, later].map((object) => readinessOf(object, [], earlier).state)).toEqual(["waiting", "failed"]);
  },
);
