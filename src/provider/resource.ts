import { formatProblem, type Problem, problemsOf } from "../common/problem";
import { Redactor } from "../manifest/redact";
import { Progress } from "./progress";
import type { Diagnostic } from "./protocol/diagnostic";

/** One call from Terraform, and what it has to say. Terraform does not tell which values are sensitive, so none is shown. */
export class Call {
  readonly redactor = new Redactor();
  readonly progress = new Progress(this.redactor);
  private readonly said: { severity: Diagnostic["severity"]; summary: string; problems: readonly Problem[] }[] = [];

  warn(summary: string, detail: string): void {
    this.said.push({ severity: "warning", summary, problems: [{ message: detail }] });
  }

  /** @param advice What to do, after what went wrong. */
  fail(summary: string, error: unknown, advice?: string): void {
    this.said.push({
      severity: "error",
      summary,
      problems: [...problemsOf(error), ...(advice ? [{ message: `\n${advice}` }] : [])],
    });
  }

  get diagnostics(): Diagnostic[] {
    return this.said.map(({ severity, summary, problems }) => ({
      severity,
      summary,
      detail: problems.map((problem) => formatProblem(this.redactor.problem(problem))).join("\n"),
    }));
  }
}

/** A resource's state, and what the provider keeps beside it. */
export interface Stored<State, Private> {
  readonly state: State;
  readonly private: Private;
}

export interface Planned<State, Private> extends Stored<State | null, Private> {
  /** The attribute whose change makes Terraform replace the resource. */
  readonly requiresReplace?: string;
}

export interface Proposal<State, Private> {
  /** Null when the resource is created. */
  readonly prior: State | null;
  /** Null when it is destroyed. */
  readonly planned: State | null;
  /** The only place where write-only attributes have their values. */
  readonly config: State | null;
  readonly private: Private;
}

/** Every field of `Private` must be optional. */
export interface Resource<State = object, Private = object> {
  /** Sees stored state whenever Terraform opens it, even when there is no refresh. */
  open?(state: State): State;
  read(call: Call, stored: Stored<State, Private>): Promise<Stored<State | null, Private>>;
  plan(call: Call, proposal: Proposal<State, Private>): Promise<Planned<State, Private>>;
  apply(call: Call, proposal: Proposal<State, Private>): Promise<Stored<State | null, Private>>;
  import?(id: string): Promise<State>;
}
