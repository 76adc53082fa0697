import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { runExecPlugin } from "../../src/connection/exec";
import { Login } from "../../src/connection/login";
import { folder, sleep } from "../support/programs";

const script = (body: string) => path.join(folder({ plugin: `#!/bin/sh\necho its complaint >&2\n${body}` }), "plugin");

describe.concurrent("a plugin that", () => {
  test.for([
    ["fails", "echo hunter2; exit 4", "exited with code 4"],
    ["is killed", "echo hunter2; kill -9 $$", "was ended by SIGKILL"],
    ["prints nothing", "", "printed nothing"],
    ["prints text", "echo hunter2", "not JSON"],
    ["prints null", "echo null", "no status"],
    ["prints no status", `echo '{"token": "hunter2"}'`, "no status"],
    ["prints an empty status", `echo '{"status": {"accessToken": "hunter2"}}'`, "neither a token nor"],
    ["hangs", "echo hunter2; exec sleep 100", "did not finish within 30 seconds"],
  ])("%s", async ([, body, cause]) => {
    const command = script(body);
    const { message } = await runExecPlugin({ command, args: ["--flag"] }).catch((error) => error);
    for (const part of [`${command} --flag`, cause, "its complaint"]) expect(message).toContain(part);
    expect(message).not.toContain("hunter2");
  });

  // Its pipes are closed at the limit, which may be before its stderr has been read.
  test("never stops printing", async () => {
    const command = script("yes hunter2");
    const { message } = await runExecPlugin({ command }).catch((error) => error);
    expect(message).toContain(`\`${command}\` printed far more than a credential`);
    expect(message).not.toContain("hunter2");
  });

  test.for([
    ["its stderr", `sleep 20 >/dev/null & echo '{"status": {"token": "t"}}'`, "t"],
    ["both its pipes", `sleep 20 & echo '{"status": {"token": "t"}}'`, "t"],
    ["its pipes, to answer for it", `(sleep 0.5; echo '{"status": {"token": "t"}}'; exec sleep 20) &`, "t"],
    ["its pipes, and fails", "sleep 20 & exit 4", expect.stringMatching(/exited with code 4.*its complaint/s)],
    ["its stderr, and prints nothing", "sleep 20 >/dev/null &", expect.stringContaining("printed nothing")],
  ])("leaves a helper that holds %s is not waited for", async ([, body, outcome]) => {
    const started = Date.now();
    const result = await runExecPlugin({ command: script(body) }).catch((error) => error);
    expect(result.token ?? result.message).toEqual(outcome);
    expect(Date.now() - started).toBeLessThan(10_000);
  });

  test("two callers wait for goes on when one gives up, and is ended when both do", async () => {
    const command = script(`echo $$ >> "$0.pids"; sleep 1; echo '{"status": {"token": "t"}}'; echo >> "$0.finished"`);
    const lines = (name: string) =>
      existsSync(`${command}.${name}`) ? readFileSync(`${command}.${name}`, "utf8").split("\n").length - 1 : 0;
    const race = (...signals: (AbortSignal | undefined)[]) => {
      const login = new Login({ exec: { command } });
      return Promise.all(
        signals.map((signal) =>
          login.current(signal).then(
            ({ token }) => token,
            ({ name }) => name,
          ),
        ),
      );
    };
    expect(await race(AbortSignal.timeout(100), undefined)).toEqual(["TimeoutError", "t"]);
    expect([lines("pids"), lines("finished")]).toEqual([1, 1]);
    expect(await race(AbortSignal.timeout(50), AbortSignal.timeout(100))).toEqual(["TimeoutError", "TimeoutError"]);
    await sleep(1500);
    expect(lines("finished")).toBe(1);
  });

  test("is not installed", async () => {
    await expect(runExecPlugin({ command: "no-such-plugin" })).rejects.toThrow(
      "`no-such-plugin` was not found. Install it",
    );
    await expect(runExecPlugin({ command: "no-such-plugin get-token" })).rejects.toThrow("the rest in args");
  });

  test("works gets its arguments and environment as they are, with no shell", async () => {
    const command = script(`printf '{"status": {"token": "%s"}}' "$1$EXTRA"`);
    expect((await runExecPlugin({ command, args: ["$(id);*"], env: { EXTRA: "${x}" } })).token).toBe("$(id);*${x}");
  });
});
