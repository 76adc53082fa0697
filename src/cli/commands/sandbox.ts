import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import path from "node:path";
import { Command } from "commander";
import { ManifestsError, messageOf } from "../../common/problem";
import { findProgram, PROGRAMS } from "../../testing/binaries";
import { type ControlPlane, startControlPlane } from "../../testing/control-plane";
import { print } from "../output";

/** Start-up files are skipped, since one that sets KUBECONFIG would aim kubectl at a real cluster. */
const SHELL = ["bash", "--norc"];

function environmentFor(plane: ControlPlane, tools: readonly string[]): NodeJS.ProcessEnv {
  // Links, so that nothing else in the tools' folders comes ahead of the user's programs.
  const bin = path.join(path.dirname(plane.kubeconfig), "bin");
  mkdirSync(bin);
  for (const tool of tools) symlinkSync(path.resolve(tool), path.join(bin, path.basename(tool)));
  return {
    ...process.env,
    PATH: [bin, process.env.PATH].join(path.delimiter),
    PS1: "(sandbox) \\W $ ",
    KUBECONFIG: plane.kubeconfig,
    TF_VAR_host: plane.host,
    TF_VAR_ca: plane.clusterCaCertificate,
    TF_VAR_token: plane.token,
  };
}

async function exitCodeOf([program = "", ...args]: readonly string[], env: NodeJS.ProcessEnv): Promise<number> {
  try {
    const [code] = (await once(spawn(program, args, { env, stdio: "inherit" }), "exit")) as [number | null];
    return code ?? 1;
  } catch (error) {
    throw new ManifestsError(`${program} could not be started: ${messageOf(error)}`);
  }
}

export const sandboxCommand = new Command("sandbox")
  .argument("[command...]", "what to run, after -- (default: a shell)")
  .description("start a throwaway local cluster, and a shell in which terraform and kubectl reach it")
  .action(async (command: string[]) => {
    const say = (text: string): void => print(text, String, process.stderr);
    say("Starting a local control plane. The first start downloads it.");
    const tools = [PROGRAMS.terraform, PROGRAMS.kubectl].map(findProgram);
    const plane = await startControlPlane();
    try {
      say("It is ready. KUBECONFIG, TF_VAR_host, TF_VAR_ca and TF_VAR_token lead to it.");
      if (command.length === 0) say("Type exit to stop it and delete its data.");
      process.exitCode = await exitCodeOf(command.length > 0 ? command : SHELL, environmentFor(plane, tools));
    } finally {
      await plane.stop();
    }
  });
