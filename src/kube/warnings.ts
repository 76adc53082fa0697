import { describe } from "../manifest/object";
import type { KubeClient } from "./client";

const SHOWN = 50;

/** Gathers what the server warns of. A dry run and its write say the same, so each line is kept once. */
export class ServerWarnings {
  private readonly lines = new Set<string>();

  /** @param redact Hides the values that a warning may quote. */
  constructor(private readonly redact: (text: string) => string) {}

  /** A client whose writes and dry runs are listened to. */
  on(client: KubeClient): KubeClient {
    return client.with({ onWarning: (object, text) => this.lines.add(`${describe(object)}: ${text}`) });
  }

  get all(): string[] {
    return [...this.lines].map(this.redact).sort();
  }

  /** One notice for those that were not shown earlier, or none. */
  notices(earlier: readonly string[] = []): { summary: string; detail: string }[] {
    const shown = new Set(earlier);
    const lines = this.all.filter((line) => !shown.has(line)).map((line) => `- ${line}`);
    const rest = lines.length > SHOWN ? [`and ${lines.length - SHOWN} more`] : [];
    const detail = [...lines.slice(0, SHOWN), ...rest].join("\n");
    return lines.length > 0 ? [{ summary: "The cluster has warnings", detail }] : [];
  }
}
