#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { assetPath } from "../common/assets";
import { printable, problemsOf } from "../common/problem";
import { diffCommand } from "./commands/diff";
import { doctorCommand } from "./commands/doctor";
import { installProviderCommand } from "./commands/install-provider";
import { sandboxCommand } from "./commands/sandbox";
import { statusCommand } from "./commands/status";
import { validateCommand } from "./commands/validate";
import { applyCommand, deleteCommand } from "./commands/write";
import { printJson, printProblems } from "./output";

const USAGE_ERROR = 2;

const { version } = JSON.parse(readFileSync(assetPath("..", "package.json"), "utf8")) as { version: string };
const program = new Command("cdktf-manifests")
  .description("Check, compare and apply Kubernetes manifests, with no kubeconfig.")
  .version(version)
  .exitOverride()
  .configureOutput({ outputError: (text, write) => write(printable(text)) });
for (const command of [
  validateCommand,
  doctorCommand,
  diffCommand,
  applyCommand,
  deleteCommand,
  statusCommand,
  installProviderCommand,
  sandboxCommand,
]) {
  program.addCommand(command.copyInheritedSettings(program));
}

let running: Command | undefined;
program.hook("preAction", (_program, command) => void (running = command));

// A reader such as `head` may stop reading. An apply goes on all the same.
process.stdout.on("error", () => undefined);

program.parseAsync().catch((error: unknown) => {
  if (error instanceof CommanderError) return void (process.exitCode = error.exitCode && USAGE_ERROR);
  // For diff, as for kubectl's, 1 means "there are differences".
  process.exitCode = running === diffCommand ? 2 : 1;
  if (running?.opts().json) printJson({ type: "error", errors: problemsOf(error) });
  else printProblems("error", problemsOf(error));
});
