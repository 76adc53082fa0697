import { Annotations } from "cdktf";
import type { IConstruct } from "constructs";

/** Each construct's warnings, and whether each has been printed. Checks run more than once, and in several stacks. */
const warnings = new WeakMap<IConstruct, Map<string, boolean>>();

export function warn(construct: IConstruct, message: string): void {
  const known = warnings.get(construct) ?? new Map<string, boolean>();
  if (known.has(message)) return;
  warnings.set(construct, known.set(message, false));
  Annotations.of(construct).addWarning(message);
}

/** CDKTF only records warnings, and leaves printing them to its CLI. In a plain program, nobody would. */
export function printWarnings(scope: IConstruct): void {
  const isRunByCli = process.env.CDKTF_CONTINUE_SYNTH_ON_ERROR_ANNOTATIONS !== undefined;
  if (isRunByCli) return;
  for (const construct of scope.node.findAll()) {
    const known = warnings.get(construct);
    known?.forEach((isPrinted, message) => {
      if (!isPrinted) console.warn(`warning: [${construct.node.path}] ${message}`);
      known.set(message, true);
    });
  }
}
