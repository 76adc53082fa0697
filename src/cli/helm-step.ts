import { existsSync } from "node:fs";
import path from "node:path";
import { messageOf } from "../common/problem";
import { requireHelm } from "../helm/program";
import { FOLDER } from "../stack/names";

/** Whether the provider can render charts. That is a fault only for a stack that has one. */
export function checkHelm(stack: string | undefined): string {
  try {
    return `Helm ${requireHelm()} can render charts`;
  } catch (error) {
    if (stack && existsSync(path.join(stack, FOLDER.charts))) throw error;
    return `Only charts are affected: ${messageOf(error)}`;
  }
}
