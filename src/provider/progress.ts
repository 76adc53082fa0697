import { closeSync, constants, openSync, writeSync } from "node:fs";
import { printable } from "../common/problem";
import {
  briefly,
  type Holdup,
  isPatch,
  isWrite,
  type Plan,
  type ProgressEvent,
  progressLine,
  type Run,
} from "../engine";
import { keyOf } from "../manifest/object";
import type { Redactor } from "../manifest/redact";

/** A shorter wait is not worth a word. Terraform's own "Still creating" starts at the same time. */
const QUIET_MS = 10_000;
const LOOK_MS = 1000;
/** Retries further apart than this belong to different waits. */
const RETRY_GAP_MS = 15_000;

/** The plugin protocol has no way to show progress, so it goes to the terminal that Terraform runs in, and to its log. */
function tell(line: string): void {
  process.stderr.write(`[INFO] ${line}\n`);
  try {
    const terminal = openSync("/dev/tty", constants.O_WRONLY | constants.O_NONBLOCK);
    try {
      writeSync(terminal, `${line}\n`);
    } finally {
      closeSync(terminal);
    }
  } catch {
    // There is no terminal, as in CI, or it takes no output now.
  }
}

/** Says what a long wait is for, in a line each time that changes. */
export class Progress {
  private name = "";
  private readonly holdups = new Map<string, Holdup>();
  /** The keys of the set's objects and patches, and of those that are yet to be written. */
  private keys = { all: new Set<string>(), unwritten: new Set<string>() };
  private waitingSince = 0;
  private retries = { first: 0, last: 0 };
  private readonly said = { waiting: "", retrying: "" };
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly redactor: Redactor) {}

  /** The same run, with its waits and retries shown under a name. */
  follow(name: string, { client, report }: Pick<Run, "client" | "report">): Pick<Run, "client" | "report"> {
    this.name = name;
    return {
      client: client.with({ onRetry: (cause) => this.noteRetry(cause) }),
      report: (event) => {
        this.note(event);
        report(event);
      },
    };
  }

  /** Lets the lines count what is ready. */
  expect({ steps, settled, settledPatches }: Plan): void {
    const unwritten = steps.filter((step) => isWrite(step) || isPatch(step)).map(({ ref }) => keyOf(ref));
    const others = [...settled, ...settledPatches].map(({ ref }) => keyOf(ref));
    this.keys = { all: new Set([...unwritten, ...others]), unwritten: new Set(unwritten) };
  }

  stop(): void {
    clearInterval(this.timer);
  }

  private note(event: ProgressEvent): void {
    if (event.type === "notice") return;
    if (event.type === "rolling back") {
      this.say("waiting", `${this.name}: rolling back`);
      this.name += " (rolling back)";
      this.keys.all.clear();
      return this.holdups.clear();
    }
    const key = keyOf(event.object);
    this.keys.unwritten.delete(key);
    if (event.type !== "waiting") return void this.holdups.delete(key);
    if (this.holdups.size === 0) this.waitingSince = Date.now();
    this.holdups.set(key, event);
    this.timer ??= setInterval(() => this.look(), LOOK_MS);
  }

  private noteRetry(cause: string): void {
    const now = Date.now();
    this.retries = { first: now - this.retries.last > RETRY_GAP_MS ? now : this.retries.first, last: now };
    if (now - this.retries.first > QUIET_MS)
      this.say("retrying", `${this.name}: still trying; ${briefly(this.redactor.text(cause))}`);
  }

  private look(): void {
    if (this.holdups.size === 0 || Date.now() - this.waitingSince < QUIET_MS) return;
    const { all, unwritten } = this.keys;
    const { length: unready } = [...this.holdups.keys()].filter((key) => all.has(key));
    const counts = unready > 0 ? { total: all.size, ready: all.size - unready - unwritten.size } : undefined;
    // Values are hidden before a line is cut short, which could leave the start of one.
    const hidden = (text = ""): string => this.redactor.text(text);
    const holdups = [...this.holdups.values()].map(({ object, detail, reason }) => ({
      object: { ...object, name: hidden(object.name), namespace: object.namespace && hidden(object.namespace) },
      detail: hidden(detail),
      reason: hidden(reason),
    }));
    this.say("waiting", progressLine(this.name, holdups, counts));
  }

  private say(topic: keyof Progress["said"], line: string): void {
    if (line !== this.said[topic]) tell(printable(line));
    this.said[topic] = line;
  }
}
