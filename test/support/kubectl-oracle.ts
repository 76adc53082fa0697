import { fromJson } from "../../src/common/json";
import { bareEnv, folder, program, run } from "./programs";

/** What kubectl reads from a file, or undefined if it refuses it. */
export async function readByKubectl(file: string): Promise<any[] | undefined> {
  const { code, stdout } = await run(program("kubectl"), ["annotate", "--local", "-o", "json", "-f", file, "x-"], {
    env: bareEnv(folder()),
  });
  if (code !== 0) return undefined;
  const objects = stdout
    .split(/^(?=\{$)/m)
    .filter(Boolean)
    .map((text): any => fromJson(text));
  for (const { metadata } of objects)
    if (Object.keys(metadata.annotations ?? {}).length === 0) delete metadata.annotations;
  return objects;
}
