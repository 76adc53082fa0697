import { cpSync } from "node:fs";
import path from "node:path";
import { folder, ROOT, run, succeeds } from "./programs";

/** npm tells the scripts that it runs about its own project, which would mislead another npm. CI may force colours. */
export const npmEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^npm_(package|lifecycle|config_local_prefix)|^(INIT_CWD|VITEST|FORCE_COLOR)/i.test(name),
    ),
  ),
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_prefer_offline: "true",
};

export const npm = (cwd: string, ...args: string[]) => succeeds(run("npm", args, { cwd, env: npmEnv }));

/** The tarball of this checkout's build. It is made from a copy, since packing builds, and other tests use that build. */
export async function pack() {
  const packing = folder();
  for (const part of ["package.json", "README.md", "LICENSE", "CHANGELOG.md", "docs", "dist"])
    cpSync(path.join(ROOT, part), path.join(packing, part), { recursive: true });
  return path.join(packing, (await npm(packing, "pack", "--ignore-scripts")).stdout.trim().split("\n").at(-1)!);
}
