import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { toJson } from "../../common/json";
import { sha256Of } from "../../common/sha256";
import type { Effect, Snapshot } from "../../engine";
import { PLANS_FOLDER } from "../../stack/names";
import type { Unknown } from "../protocol/values";
import type { Call } from "../resource";

// Terraform does not show a provider the saved plan. It plans each resource again during the apply, and stops unless
// the result equals the saved one. So a plan leaves its list in the stack's folder, the second plan repeats it from
// there, and Terraform's own comparison proves that the apply holds the very list that was shown.

/** What a plan listed for one resource. It holds names, and no Secret's value. */
export interface PlanRecord {
  readonly effects: readonly Effect[];
  /** The planned values of the attributes that show the list. */
  readonly shown: Readonly<Record<string, readonly string[] | null>>;
  /** Whether the plan could not read the cluster, as when that is yet to be created. */
  readonly isUnread?: boolean;
  /** The server's warnings that the plan has shown. */
  readonly warnings?: readonly string[];
  /** Only if the plan read the cluster, and found something to write. */
  readonly checks?: Checks;
  /** The abandoned sets that it sweeps. */
  readonly abandoned?: readonly string[];
}

/** The dry runs that a plan passed. */
interface Checks {
  /** The process id of the Terraform command. */
  readonly command: number;
  readonly at: number;
  readonly passed: readonly string[];
}

/** Long enough to read a plan and approve it. */
const CHECKS_HOLD_MS = 300_000;

export function checksOf({ passed }: Snapshot): Checks {
  return { command: process.ppid, at: Date.now(), passed: [...passed] };
}

/** The dry runs that need no repeating, since this same command has just made them. A saved plan has none. */
export function stillPassed({ checks }: PlanRecord): readonly string[] {
  return checks?.command === process.ppid && Date.now() - checks.at < CHECKS_HOLD_MS ? checks.passed : [];
}

const KEPT_MS = 30 * 86_400_000;
let hasTidied = false;

/** The place of one resource's record for one plan. */
export class RecordFile {
  readonly isApplying: boolean;
  private readonly file: string;

  /** @param identity Tells the resource from the others, and this plan from another of the same second. */
  constructor(run: string | Unknown | null, identity: unknown) {
    const [isApplying, ...plan] = typeof run === "string" ? run.split(" ") : [];
    this.isApplying = isApplying === "true";
    this.file = path.join(PLANS_FOLDER, `${sha256Of(toJson([plan, identity])).slice(0, 32)}.json`);
  }

  /** Undefined while planning, and if the folder has no record. */
  read(): PlanRecord | undefined {
    try {
      return this.isApplying ? (JSON.parse(readFileSync(this.file, "utf8")) as PlanRecord) : undefined;
    } catch {
      return undefined;
    }
  }

  /** Without a record the apply works the list out again, so a folder that cannot be written stops nothing. */
  write(record: PlanRecord): void {
    try {
      mkdirSync(PLANS_FOLDER, { recursive: true });
      writeFileSync(this.file, JSON.stringify(record));
      if (!hasTidied) removeOldRecords();
      hasTidied = true;
    } catch {
      // See above.
    }
  }

  remove(): void {
    rmSync(this.file, { force: true });
  }
}

export function warnOfMissingRecord(call: Call, { effects }: PlanRecord): void {
  if (effects.length === 0) return;
  call.warn(
    `The stack's folder lacks this plan's file in ${PLANS_FOLDER}`,
    "Its steps were worked out again, and Terraform reports an inconsistent final plan if they differ. Copy the whole folder with a saved plan.",
  );
}

function removeOldRecords(): void {
  for (const file of readdirSync(PLANS_FOLDER).map((name) => path.join(PLANS_FOLDER, name)))
    if (statSync(file).mtimeMs < Date.now() - KEPT_MS) rmSync(file);
}
