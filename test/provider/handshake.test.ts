import { once } from "node:events";
import { connect } from "node:http2";
import { connect as connectSocket } from "node:net";
import { connect as connectTls } from "node:tls";
import { expect, test } from "vitest";
import { issueCertificate } from "../../src/connection/issue-certificate";
import { eventually, fails, ROOT, run, start } from "../support/programs";

const PROVIDER = `${ROOT}/dist/provider/provider.cjs`;

const TF_PLUGIN_MAGIC_COOKIE = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

test("the provider answers the client that started it, and no other", async () => {
  const [terraform, stranger] = [1, 2].map(() => issueCertificate({ commonName: "localhost" }));
  const env = {
    TF_PLUGIN_MAGIC_COOKIE,
    PLUGIN_CLIENT_CERT: terraform.certificate,
  };
  const { seen, done } = start(process.execPath, [PROVIDER], { env });
  const [, , , socket] = (await eventually(() => seen.stdout)).split("|");

  const askForSchema = (identity?: typeof terraform) =>
    new Promise<string>((resolve) => {
      const options = {
        path: socket,
        cert: identity?.certificate,
        key: identity?.key,
        rejectUnauthorized: false,
        ALPNProtocols: ["h2"],
      };
      const session = connect("https://localhost", { createConnection: () => connectTls(options) }).on(
        "error",
        () => {},
      );
      let answer = "";
      const call = session
        .request({ ":method": "POST", ":path": "/tfplugin6.Provider/GetProviderSchema" })
        .on("error", () => {});
      call.on("data", (chunk) => (answer += chunk)).on("close", () => (session.close(), resolve(answer)));
      call.end(Buffer.alloc(5));
    });
  expect([await askForSchema(), await askForSchema(stranger)]).toEqual(["", ""]);
  expect(await askForSchema(terraform)).toContain("manifests_set");
  expect((await done).code).toBe(0);
});

test("the broker's stream stays open, so that gRPC never closes the channel as idle", async () => {
  const { seen, done } = start(process.execPath, [PROVIDER], { env: { TF_PLUGIN_MAGIC_COOKIE } });
  const [, , , socket] = (await eventually(() => seen.stdout)).split("|");
  const session = connect("http://localhost", { createConnection: () => connectSocket(socket) });
  const call = (path: string) => session.request({ ":method": "POST", ":path": path }).resume();
  let isAnswered = false;
  call("/plugin.GRPCBroker/StartStream").on("response", () => (isAnswered = true));
  await once(call("/tfplugin6.Provider/GetProviderSchema").end(Buffer.alloc(5)), "close");
  expect(isAnswered).toBe(false);
  session.destroy();
  expect((await done).code).toBe(0);
});

test("run by hand, it says what it is", async () => {
  expect((await fails(run(process.execPath, [PROVIDER], { env: {} }))).stderr).toContain(
    "This is a Terraform provider",
  );
});
