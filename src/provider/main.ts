import { messageOf } from "../common/problem";
import { DESCRIPTION, SERVICE_METHODS } from "./description";
import { answerCall, type Method } from "./protocol/grpc";
import { isStartedByTerraform, listenForTerraform } from "./protocol/handshake";
import type { Service } from "./service";

function fail(error: unknown): void {
  process.stderr.write(`${messageOf(error)}\n`, () => process.exit(1));
}

async function serve(): Promise<void> {
  let service: Promise<Service> | undefined;
  const methods = new Map<string, Method>();
  for (const [name, method] of Object.entries(DESCRIPTION)) methods.set(`/tfplugin6.Provider/${name}`, method);
  for (const name of SERVICE_METHODS)
    methods.set(`/tfplugin6.Provider/${name}`, async (request) => {
      service ??= import("./service").then(({ startService }) => startService());
      return (await service).methods[name](request);
    });
  const exit = (): void =>
    void Promise.resolve(service?.then(({ session }) => session.end())).finally(() => process.exit());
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
  process.on(
    "uncaughtException",
    (error) => void (service?.then(({ session }) => session.interrupt(error), fail) ?? fail(error)),
  );
  await listenForTerraform((connection) => {
    connection.on("stream", (stream, headers) => answerCall(stream, headers[":path"] ?? "", methods));
    // Terraform was killed, and nothing more must be written in its name.
    connection.once("close", exit);
  });
}

async function main([command, ...args]: string[]): Promise<void> {
  if (command === "eks-token") return (await import("./service")).printEksCredential(args);
  if (!isStartedByTerraform())
    throw new Error("This is a Terraform provider. Terraform starts it; run `terraform apply` instead.");
  return serve();
}

main(process.argv.slice(2)).catch(fail);
