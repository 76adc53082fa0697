import pLimit from "p-limit";
import { beforeAll, expect, test } from "vitest";
import { ourTool, prepare } from "../differential/surroundings";
import { type Case, drawCases, faultOf, type Tool } from "../differential/trial";
import { type Sandbox, useControlPlane } from "../support/cluster";
import { seeded } from "../support/seeded";

const CASES = drawCases(seeded(150));
const SETTINGS = { timeout: 3_600_000 };

// A long run has more Services than the default range has node ports.
const cluster = useControlPlane({ controllers: false, apiServerFlags: { "service-node-port-range": "20000-32767" } });
let box: Sandbox;
beforeAll(async () => {
  box = await cluster.sandbox();
  cluster.closeLater(await prepare(box));
});

async function faultsOf(name: string, tool: Tool) {
  const play = async (drawn: Case, index: number) => ({
    drawn,
    ...(await faultOf(box, tool, `${name}-${index}`, drawn)),
  });
  const faults = (await pLimit(4).map(CASES, play)).filter(({ fault }) => fault);
  const counts: Record<string, number> = {};
  for (const { fault = "" } of faults) counts[fault] = (counts[fault] ?? 0) + 1;
  console.log(`${name}: right in ${CASES.length - faults.length} of ${CASES.length}`, counts);
  return faults;
}

test("whatever an object's past, an apply leaves what creating it would give", SETTINGS, async () => {
  for (const { drawn, fault, expected, actual } of await faultsOf("ours", cluster.closeLater(ourTool(box))))
    expect.soft({ fault, object: actual }, JSON.stringify(drawn)).toEqual({ object: expected });
});

test.runIf(process.env.BESIDE_KUBECTL).for([
  ["client-side", "apply -f -"],
  ["server-side", "apply --server-side --force-conflicts -f -"],
])("the same histories find faults in kubectl's %s apply", SETTINGS, async ([name, command]) => {
  expect(await faultsOf(name, { apply: (object) => box.kubectl(command, object) })).not.toEqual([]);
});
