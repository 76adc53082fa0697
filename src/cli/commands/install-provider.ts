import { homedir } from "node:os";
import path from "node:path";
import { Command } from "commander";
import { writeFiles } from "../../stack/files";
import { mirrorFiles } from "../../stack/launchers";
import { print } from "../output";

/** Terraform and OpenTofu search this whatever their working directory. */
const USER_MIRROR = path.join(homedir(), ".terraform.d", "plugins");

export const installProviderCommand = new Command("install-provider")
  .argument("[mirror]", "a filesystem_mirror folder (default: the user's plugin folder)")
  .description(
    "put the provider's launcher where `terraform -chdir` finds it; once is enough for all stacks and releases",
  )
  .action((mirror: string = USER_MIRROR) => {
    writeFiles(mirror, mirrorFiles("."));
    print(`The launcher is in ${mirror}.`);
  });
