import { WriteStream } from "node:tty";
import picocolors from "picocolors";
import { toJson, unicodeEscape } from "../common/json";
import { formatProblem, printable, type Problem } from "../common/problem";

const isColoured = (process.stdout.isTTY || "FORCE_COLOR" in process.env) && WriteStream.prototype.hasColors();
export const colours = picocolors.createColors(isColoured);

type Paint = (text: string) => string;

/** All text goes out through here or `printJson`, so that nothing in it can drive the terminal. */
export function print(text: string, paint: Paint = String, stream: NodeJS.WriteStream = process.stdout): void {
  stream.write(`${paint(printable(text))}\n`);
}

/** One line. JSON itself escapes only the lowest control characters. */
export function printJson(value: unknown): void {
  process.stdout.write(`${toJson(value).replace(/[^ -~]/g, unicodeEscape)}\n`);
}

export function printProblems(level: "error" | "warning", problems: readonly Problem[]): void {
  const label = level === "error" ? colours.red("error") : colours.yellow("warning");
  for (const problem of problems) process.stderr.write(`${colours.bold(label)}: ${formatProblem(problem)}\n`);
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
