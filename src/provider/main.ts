import { messageOf } from "../common/problem";
import { printEksCredential } from "./eks-credential";
import { answerCall, type Method } from "./protocol/grpc";
import { isStartedByTerraform, listenForTerraform } from "./protocol/handshake";
import { providerService } from "./service";
import { Session } from "./session";

async function serve(): Promise<void> {
  const session = new Session();
  const methods = new Map<string, Method>(
    Object.entries(providerService(session)).map(([name, method]) => [`/tfplugin6.Provider/${name}`, method]),
  );
  const exit = (): void => void session.end().then(() => process.exit());
  methods.set("/plugin.GRPCController/Shutdown", () => {
    setImmediate(exit);
    return new Uint8Array();
  });

  // Ctrl-C reaches the whole process group, and Terraform then says how to stop.
  process
    .on("SIGINT", () => undefined)
    .on("SIGTERM", exit)
    .on("SIGHUP", exit);
  // Dying would leave Terraform with "Plugin did not respond". This way each call under way fails with the reason.
  process.on("uncaughtException", (error) => session.interrupt(error));
  await listenForTerraform((connection) => {
    connection.on("stream", (stream, headers) => answerCall(stream, headers[":path"] ?? "", methods));
    // Terraform was killed, and nothing more must be written in its name.
    connection.once("close", exit);
  });
}

async function main([command, ...args]: string[]): Promise<void> {
  if (command === "eks-token") return printEksCredential(args);
  if (!isStartedByTerraform())
    throw new Error("This is a Terraform provider. Terraform starts it; run `terraform apply` instead.");
  return serve();
}

main(process.argv.slice(2)).catch((error: unknown) => {
  process.stderr.write(`${messageOf(error)}\n`);
  process.exitCode = 1;
});
