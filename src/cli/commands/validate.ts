import { Command } from "commander";
import { validateSources } from "../../client/declare";
import { colours, counted, print, printJson, printProblems } from "../output";
import { type SourceFlags, sourcesFrom, withSourceFlags } from "../set-flags";

export const validateCommand = withSourceFlags(new Command("validate"))
  .description("check manifests, with no cluster")
  .action(async (files: string[], flags: SourceFlags) => {
    const { sources, moreSources } = await sourcesFrom(files, flags);
    const result = validateSources(sources, moreSources);
    const { errors, warnings, objects } = result;
    if (errors.length > 0) process.exitCode = 1;
    if (flags.json) return printJson(result);
    printProblems("warning", warnings);
    printProblems("error", errors);
    const summary = [counted(objects, "object"), counted(errors.length, "error"), counted(warnings.length, "warning")];
    print(summary.join(", "), errors.length > 0 ? colours.red : colours.green);
  });
