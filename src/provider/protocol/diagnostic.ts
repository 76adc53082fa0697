import { DIAGNOSTIC, SEVERITY } from "./messages";
import type { Outgoing } from "./protobuf";

export interface Diagnostic {
  readonly severity: "error" | "warning";
  readonly summary: string;
  readonly detail: string;
}

export function diagnosticMessage({ severity, summary, detail }: Diagnostic): Outgoing {
  return { [DIAGNOSTIC.severity]: SEVERITY[severity], [DIAGNOSTIC.summary]: summary, [DIAGNOSTIC.detail]: detail };
}
