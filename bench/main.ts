// npm run bench -- [--runs N] [--alone] [--only FEATURE] [PART...]
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { removeFolders } from "../test/support/programs";
import { features } from "./features";
import { printHeader } from "./measure";
import { COMPARISONS } from "./peers";
import { scale } from "./scale";
import { shapes } from "./shapes";

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      runs: { type: "string", default: "3" },
      alone: { type: "boolean", default: false },
      only: { type: "string" },
    },
  });
  const all = [...Object.keys(COMPARISONS), "scale", "shapes", "features"];
  const parts = positionals.length > 0 ? positionals : all;
  const runs = Number(values.runs);
  if (!(runs >= 1) || parts.some((part) => !all.includes(part)))
    throw new Error(`Usage: npm run bench -- [--runs N] [--alone] [--only FEATURE] [${all.join(" | ")}]...`);

  console.log(
    `Seconds, the median of ${runs} runs. ${cpus().length} cores of ${cpus()[0]?.model}, Node.js ${process.versions.node}.`,
  );
  const comparisons = parts.flatMap((part) => COMPARISONS[part] ?? []);
  if (comparisons.length > 0) printHeader("Work", "Ours", "Peer", "Theirs", "Speed-up", "Target");
  for (const compare of comparisons) await compare({ runs, alone: values.alone });
  if (parts.includes("scale")) await scale(runs);
  if (parts.includes("shapes")) await shapes(runs);
  if (parts.includes("features")) await features(runs, values.only);
}

main()
  .catch((error: unknown) => {
    console.error(error);
    process.exitCode = 1;
  })
  .finally(removeFolders);
