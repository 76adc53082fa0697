import { existsSync } from "node:fs";
import path from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { findProgram, PROGRAMS } from "../../src/testing/binaries";
import { eventually, folder, ROOT, start } from "../support/programs";

afterEach(() => vi.unstubAllEnvs());

test("the servers and their data go when their process is killed", async () => {
  const script = `require("cdktf-manifests/testing").startControlPlane().then((plane) => console.log(JSON.stringify([plane.host, plane.kubeconfig])))`;
  const { child, seen } = start(process.execPath, ["-e", script], { cwd: ROOT });
  const [host, kubeconfig] = JSON.parse(await eventually(() => seen.stdout));
  const failure = () => fetch(host).catch((error) => error.cause.code);
  expect([existsSync(kubeconfig), await failure()]).toEqual([true, expect.stringMatching(/VERIFY|CERT/)]);
  child.kill("SIGKILL");
  await eventually(() => !existsSync(path.dirname(kubeconfig)));
  expect(await failure()).toBe("ECONNREFUSED");
});

test("a program comes from KUBEBUILDER_ASSETS or PATH if it is new enough, and otherwise the message says what to install", () => {
  const [recent, old] = ["1.33.0", "1.19.2"].map((version) =>
    folder({ "kube-apiserver": `#!/bin/sh\necho Kubernetes v${version}` }),
  );
  vi.stubEnv("XDG_CACHE_HOME", folder());
  vi.stubEnv("KUBEBUILDER_ASSETS", old);
  vi.stubEnv("PATH", recent);
  expect(findProgram(PROGRAMS.apiServer)).toBe(path.join(recent, "kube-apiserver"));
  vi.stubEnv("PATH", "");
  expect(() => findProgram(PROGRAMS.apiServer)).toThrow(/kube-apiserver is needed.*install micromamba/);
});
