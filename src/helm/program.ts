import { spawnSync } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import path from "node:path";
import { formatPath, type Json, type JsonObject, leavesOf } from "../common/json";
import { ManifestsError } from "../common/problem";
import { Redactor } from "../manifest/redact";

/** The first with `--take-ownership`. */
const OLDEST = { major: 3, minor: 17 };
const NEEDED = `Helm ${OLDEST.major}.${OLDEST.minor} or later`;

/** Settings that would point Helm at a cluster, or change where it looks for releases. */
const CLUSTER_SETTINGS = /^(KUBE|HELM_(KUBE|DRIVER|NAMESPACE|DEBUG))/;

/** The user's environment, which has the logins to chart repositories, with no way to any cluster. */
export function offlineEnvironment(): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => !CLUSTER_SETTINGS.test(name));
  // With Go's default, Helm spends half its time collecting garbage.
  return { GOGC: "400", ...Object.fromEntries(kept), KUBECONFIG: devNull };
}

/** A new folder that only this user can read. */
export function scratchFolder(): string {
  return mkdtempSync(path.join(tmpdir(), "cdktf-manifests-helm-"));
}

/** The version of the `helm` on PATH. It throws if there is none, or if it is too old. */
export function requireHelm(where?: string): string {
  const { stdout, error } = spawnSync("helm", ["version", "--short"], { encoding: "utf8", env: offlineEnvironment() });
  const refuse = (message: string): never => {
    throw new ManifestsError([{ where, message }]);
  };
  if (error) refuse(`This needs helm, which is not on PATH. Install ${NEEDED} where synth and Terraform run.`);
  const [version = "", major, minor] = /v(\d+)\.(\d+)[.\d]*/.exec(stdout) ?? [];
  if (Number(major) < OLDEST.major || (Number(major) === OLDEST.major && Number(minor) < OLDEST.minor))
    refuse(`The helm on PATH is ${version}, which is too old. Install ${NEEDED}.`);
  return version;
}

/** Helm's reason for failing. Any value may be a password, so each is replaced by its name. */
export function reasonIn(stderr: string, values: JsonObject): string {
  const redactor = new Redactor();
  redactor.hide(() => leavesOf(values).map(([at, value]): [Json, string] => [value, `⟦values.${formatPath(at)}⟧`]));
  const reason = stderr
    .slice(Math.max(0, stderr.search(/^Error: /m)))
    .replace(/^Error: ((INSTALLATION|UPGRADE) FAILED: )?/, "")
    .replace(/\s*Use --debug flag.*/s, "")
    // The YAML parser quotes the start of a value, or a whole map, which the redactor would not recognise.
    .replace(/`[^`]*\.\.\.`|(?<=invalid map key: ).*/g, "…");
  return redactor.text(reason.trim());
}
