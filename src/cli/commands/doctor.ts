import { Command } from "commander";
import { requireConnection } from "../../connection/check";
import { KubeClient } from "../../kube/client";
import { messageOf } from "../../common/problem";
import { type ConnectionFlags, connectionFrom, withConnectionFlags } from "../connection-flags";
import { connectionSteps, type Step } from "../connection-steps";
import { checkHelm } from "../helm-step";
import { colours, print, printJson } from "../output";
import { checkTerraform } from "../terraform-step";

const NAME_WIDTH = 12;

export const doctorCommand = withConnectionFlags(new Command("doctor").option("--json", "print JSON"))
  .description("walk the connection step by step, and stop at the first that is broken")
  .action(async (flags: ConnectionFlags & { json?: boolean }) => {
    let client: KubeClient | undefined;
    const readOptions = (): string => {
      const connection = requireConnection(connectionFrom(flags));
      client = KubeClient.connect(connection);
      steps.push(
        ...connectionSteps(connection, client),
        ["Terraform", () => checkTerraform(flags.stack)],
        ["Helm", () => checkHelm(flags.stack)],
      );
      return connection.host;
    };
    const steps: Step[] = [["options", readOptions]];
    const results: { step: string; ok: boolean; detail: string }[] = [];
    for (const [step, run] of steps) {
      const result = await (async () => run())().then(
        (detail) => ({ step, ok: true, detail }),
        (error: unknown) => ({ step, ok: false, detail: messageOf(error) }),
      );
      results.push(result);
      const line = `${result.ok ? "ok  " : "FAIL"} ${step.padEnd(NAME_WIDTH)}${result.detail.replaceAll("\n", `\n${" ".repeat(NAME_WIDTH + 5)}`)}`;
      if (!flags.json) print(line, result.ok ? colours.green : colours.red);
      if (!result.ok) break;
    }
    client?.close();
    if (results.some(({ ok }) => !ok)) process.exitCode = 1;
    if (flags.json) printJson({ steps: results });
  });
