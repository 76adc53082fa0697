import fc from "fast-check";
import { expect, test } from "vitest";
import { useControlPlane } from "../support/cluster";
import { configMap, decoded, secret } from "../support/objects";
import { status } from "../support/proxy";
import { seeded } from "../support/seeded";

const cluster = useControlPlane({ controllers: false });
const NAMES = ["c0", "c1", "c2", "s3", "s4"];
const SETS = ["one", "two", "three"];

const name = fc.constantFrom(...NAMES);
const set = fc.constantFrom(...SETS);
const step = fc.oneof(
  fc.record({ do: fc.constant("declare"), name, set, value: fc.constantFrom("first", "second", "third") }),
  fc.record({ do: fc.constant("drop"), name }),
  fc.record({ do: fc.constant("rename set"), set, to: set }),
  fc.record({ do: fc.constantFrom("edit outside", "delete outside"), name }),
  fc.record({ do: fc.constant("apply") }),
  fc.record({ do: fc.constantFrom("fail", "interrupt"), afterWrites: fc.nat(6) }),
);
const objectFor = (each: string, value = "") =>
  each.startsWith("s") ? secret(each, { value }) : configMap(each, { value });

test(
  "any sequence of edits, moves, outside changes and broken applies converges, and harms nothing",
  { timeout: 0 },
  async () => {
    const property = fc.asyncProperty(
      fc.noBias(fc.array(step, { minLength: 14, maxLength: 20 })),
      fc.noBias(fc.array(step, { minLength: 4, maxLength: 6 })),
      async (steps: any[], lastSteps: any[]) => {
        const box = await cluster.proxied();
        const { project, proxy } = box;
        const declared = new Map(NAMES.map((each, index) => [each, { set: SETS[index % 2], value: "first" }]));
        const uids = new Map<string, string>();
        const synth = () => {
          const members = (id: string) =>
            [...declared].filter(([, each]) => each.set === id).map(([key, { value }]) => objectFor(key, value));
          return project.sets(
            Object.fromEntries(SETS.filter((id) => members(id).length > 0).map((id) => [id, { objects: members(id) }])),
          );
        };
        /** No object that stayed declared has changed its UID, at any point. */
        const checkUids = async () => {
          for (const key of declared.keys()) {
            const [uid] = await box.uids(objectFor(key));
            if (uids.has(key)) expect(uid, key).toBe(uids.get(key));
            else if (uid) uids.set(key, uid);
          }
        };
        const converge = async () => {
          await synth().apply();
          await checkUids();
          for (const key of NAMES) {
            const value = (await box.get(objectFor(key)))?.data.value;
            expect(value && key.startsWith("s") ? decoded(value) : value, key).toBe(declared.get(key)?.value);
          }
        };

        await converge();
        const foreign = configMap("foreign");
        const { labels, annotations } = (await box.get(objectFor("c0"))).metadata;
        await box.create({ ...foreign, metadata: { name: "foreign", labels, annotations } });
        const untouched = await box.get(foreign);

        const play = async (each: any) => {
          if (each.do === "declare") declared.set(each.name, { set: each.set, value: each.value });
          if (each.do === "drop") declared.delete(each.name);
          if (each.do === "drop" || each.do === "delete outside") uids.delete(each.name);
          if (each.do === "rename set")
            for (const member of declared.values()) if (member.set === each.set) member.set = each.to;
          if (each.do.endsWith("outside") && (await box.get(objectFor(each.name)))) {
            if (each.do === "edit outside") await box.edit(objectFor(each.name), { data: { value: "b3V0c2lkZQ==" } });
            else await box.kubectl("delete -f -", objectFor(each.name));
          }
          if (each.do === "apply") await converge();
          if (each.afterWrites === undefined) return;

          const { child, done } = synth().start("apply");
          let writes = 0;
          proxy.intercept = ({ isWrite, url }) => {
            if (!isWrite || url.includes("leases") || writes++ < each.afterWrites) return;
            if (each.do === "fail") return status(400, "injected");
            if (writes === each.afterWrites + 1) process.kill(-child.pid!, "SIGINT");
          };
          await done;
          proxy.intercept = () => undefined;
          await checkUids();
        };
        for (const each of steps) await play(each);
        await converge();
        await project.expectEmptyPlan();

        // A destroy leaves nothing, whatever was last edited and wherever its apply stopped.
        for (const each of lastSteps) await play(each);
        await synth().destroy();
        const { stdout } = await box.kubectl("get configmaps,secrets,leases -o name");
        expect(stdout.trim()).toBe("configmap/foreign");
        expect(await box.get(foreign)).toEqual(untouched);
      },
    );
    await fc.assert(property, { ...seeded(4), endOnFailure: true });
  },
);
