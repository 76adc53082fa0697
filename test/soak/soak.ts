// 1,000 objects, a tenth of all requests failing, and the provider killed at 20 random moments.
import assert from "node:assert/strict";
import fc from "fast-check";
import { startControlPlane } from "../../src/testing";
import { killProviders } from "../support/kill";
import { mixed, withMetadata } from "../support/objects";
import { removeFolders } from "../support/programs";
import { Project } from "../support/project";
import { type Fault, FaultProxy, status } from "../support/proxy";
import { seeded } from "../support/seeded";

const KILLS = 20;
const FAULTS: Fault[] = [
  status(429, "slow down"),
  status(503, "busy"),
  status(500, "etcdserver: request timed out"),
  "reset",
  "lose answer",
];

async function soak() {
  const plane = await startControlPlane();
  const proxy = await FaultProxy.start(plane);
  const numbers = fc.sample(fc.noBias(fc.nat(999)), { ...seeded(1), numRuns: 200_000 });
  const random = () => numbers.push(numbers.shift()!) && numbers[0] / 1000;
  const project = new Project({ ...plane.connection, host: proxy.host });
  const all = mixed(1000 + 4 * KILLS);
  // Each round edits every object, adds four and drops four.
  const declaration = (round: number) =>
    all
      .slice(4 * round, 4 * round + 1000)
      .map((object) => withMetadata(object, { annotations: { round: String(round) } }));
  const members = async () => {
    const lists = await Promise.all(
      all
        .slice(0, 4)
        .map(async (object) =>
          plane.client.list((await plane.client.discovery.find(object))!, { namespace: "default" }),
        ),
    );
    return new Map(
      lists
        .flatMap(({ items }) => items)
        .filter(({ metadata }) => metadata.name.startsWith("app-"))
        .map((live) => [`${live.kind}/${live.metadata.name}`, live.metadata]),
    );
  };
  const startedAt = Date.now();
  const uids = new Map<string, string>();
  let [faults, kills] = [0, 0];
  let onWrite = () => {};
  proxy.intercept = ({ isWrite }) => {
    if (isWrite) onWrite();
    return random() < 0.1 && FAULTS[faults++ % FAULTS.length];
  };

  try {
    await project.set(declaration(0)).init();
    for (let round = 0; round <= KILLS; round++) {
      const { child, done } = project.set(declaration(round)).start("apply");
      let writesLeft = round < KILLS ? 1 + Math.floor(random() * 1000) : Infinity;
      onWrite = () => void (--writesLeft === 0 && killProviders(child.pid!) && kills++);
      const { code, stderr } = await done;
      assert.equal(code, round < KILLS ? 1 : 0, stderr);
      const live = await members();
      for (const { kind, metadata } of declaration(round)) {
        const key = `${kind}/${metadata.name}`;
        if (uids.has(key)) assert.equal(live.get(key)?.uid, uids.get(key), `${key} was lost or made again`);
        else if (live.has(key)) uids.set(key, live.get(key)!.uid);
      }
      console.log(`round ${round}: ${live.size} objects, ${kills} kills`);
    }
    const live = await members();
    assert.deepEqual(
      [...live.keys()].sort(),
      declaration(KILLS)
        .map(({ kind, metadata }) => `${kind}/${metadata.name}`)
        .sort(),
    );
    assert.ok([...live.values()].every(({ annotations }) => annotations?.round === String(KILLS)));
    await project.expectEmptyPlan();
    await project.destroy();
    assert.equal((await members()).size, 0);
    assert.equal(kills, KILLS);
    console.log(
      `Converged with nothing lost, duplicated or leaked: ${kills} kills, ${faults} of ${proxy.requests.length} requests failed, ${Math.round((Date.now() - startedAt) / 1000)} s.`,
    );
  } finally {
    proxy.close();
    await plane.stop();
    removeFolders();
  }
}

soak().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
