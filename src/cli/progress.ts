import { createLogUpdate } from "log-update";
import type { ProgressEvent } from "../engine";
import { describe } from "../manifest/object";
import { printable } from "../common/problem";
import { colours, print, printJson, printProblems } from "./output";

const REDRAW_MS = 100;
const WAITS_SHOWN = 8;
const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

/** Shows a run: a line for each thing done, and on a terminal, below those, what is still awaited. */
export class Progress {
  private readonly live =
    process.stdout.isTTY && process.env.TERM !== "dumb"
      ? createLogUpdate(process.stdout, { showCursor: true })
      : undefined;
  private readonly awaited = new Map<string, string>();
  private readonly startedAt = Date.now();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly asJson: boolean) {}

  readonly report = (event: ProgressEvent): void => {
    if (this.asJson) return printJson(event);
    if (event.type === "notice")
      return this.interject(() => printProblems("warning", [{ message: `${event.summary}\n${event.detail}` }]));
    if (event.type === "rolling back") {
      this.awaited.clear();
      return this.interject(() => print("rolling back", colours.yellow));
    }
    const name = describe(event.object);
    if (event.type !== "waiting") {
      this.awaited.delete(name);
      return this.interject(() =>
        print(`${event.type.padEnd(8)} ${name}`, event.type === "deleted" ? colours.red : colours.green),
      );
    }
    const detail = [event.detail, event.reason].filter(Boolean).join(" ");
    if (!this.live) return print(`waiting  ${name}: ${detail}`);
    this.awaited.set(name, detail);
    this.timer ??= setInterval(() => this.draw(), REDRAW_MS);
  };

  stop(): void {
    clearInterval(this.timer);
    this.live?.clear();
  }

  private interject(write: () => void): void {
    if (this.timer) this.live?.clear();
    write();
  }

  private draw(): void {
    const elapsed = Date.now() - this.startedAt;
    const spinner = colours.cyan(FRAMES[Math.floor(elapsed / REDRAW_MS) % FRAMES.length]);
    const lines = [...this.awaited]
      .slice(0, WAITS_SHOWN)
      .map(([name, detail]) => `  ${printable(name)}: ${colours.dim(printable(detail))}`);
    if (lines.length > 0)
      this.live?.(
        [`${spinner} Waiting for ${this.awaited.size} (${Math.round(elapsed / 1000)}s)`, ...lines].join("\n"),
      );
  }
}
