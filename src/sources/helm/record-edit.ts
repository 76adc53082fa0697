import { type FieldPath, isCollection, isWithin, type Json, stringAt, toJson, valueAt } from "../../common/json";
import { UNKNOWN_TEXT } from "../../helm/chart";
import type { Edit } from "../../helm/edits";
import type { Rendered } from "../../helm/output";
import { changesBetween } from "../../manifest/differences";
import type { KubeObject } from "../../manifest/object";
import { copyObject, encoded, transformed } from "../../manifest/prepare";
import type { References, Transform } from "../../manifest/read";

/** Notes which fields of an object a function reads and sets. */
class Watch {
  readonly read = new Map<string, FieldPath>();
  readonly set: FieldPath[] = [];
  /** Maps that it went through whole, as a spread does. That mostly copies, so it does not count as reading. */
  readonly copied: FieldPath[] = [];
  private isOn = true;

  run(object: KubeObject, transform: Transform): ReturnType<Transform> {
    const edit = (copy: Json | undefined): ReturnType<Transform> => {
      const result = transform(copy as KubeObject);
      return result === undefined ? (copy as KubeObject) : result;
    };
    try {
      return edit(this.watched(copyObject(object), []));
    } catch (error) {
      // structuredClone refuses a proxy.
      if ((error as Error | undefined)?.name !== "DataCloneError") throw error;
      this.copied.push([]);
      return edit(copyObject(object));
    } finally {
      this.isOn = false;
    }
  }

  private watched(value: Json | undefined, path: FieldPath): Json | undefined {
    if (!isCollection(value)) return value;
    const isList = Array.isArray(value);
    const pathTo = (key: string): FieldPath => [...path, isList && /^\d+$/.test(key) ? Number(key) : key];
    const fields = value as Record<string, Json | undefined>;
    for (const key of Object.keys(fields)) fields[key] = this.watched(fields[key], pathTo(key));
    let isCopied = false;
    const noteRead = (key: string | symbol): void => {
      const isField = typeof key === "string" && (Object.hasOwn(value, key) || !(key in value));
      if (!this.isOn || !isField || (isCopied && !isCollection(fields[key]))) return;
      this.read.set(toJson(pathTo(key)), pathTo(key));
    };
    return new Proxy(value, {
      get: (target, key): unknown => (noteRead(key), Reflect.get(target, key)),
      has: (target, key) => (noteRead(key), Reflect.has(target, key)),
      set: (target, key, item) => (this.set.push(pathTo(String(key))), Reflect.set(target, key, item)),
      deleteProperty: (target, key) => (this.set.push(pathTo(String(key))), Reflect.deleteProperty(target, key)),
      ownKeys: (target) => {
        if (this.isOn && !isList && !isCopied) this.copied.push(path);
        isCopied ||= !isList;
        return Reflect.ownKeys(target);
      },
    });
  }
}

/** Transforms one object of a preview, and notes all that it takes to do the same to the real rendering. */
export function recordEdit(
  document: Rendered,
  transform: Transform,
  references: References | undefined,
): { results: Rendered[]; edit: Edit } {
  const watch = new Watch();
  const results = transformed(document, (object) => watch.run(object, transform)).map((result) => ({
    ...result,
    template: document.template,
  }));
  const before = encoded(document.value, references);
  const [kind, name] = [stringAt(before, ["kind"]), stringAt(before, ["metadata", "name"])];
  const outputs = results.map(({ value }) => encoded(value, references));
  const after = outputs.find((output) => stringAt(output, ["kind"]) === kind);
  const encodePath = (path: FieldPath): FieldPath => encoded(path, references) as (string | number)[];

  const differences = after === undefined ? [] : changesBetween(before, after);
  // Setting a field to what the preview has is no difference there, and may be one in the cluster.
  const repeated = watch.set
    .map(encodePath)
    .filter((path) => path.at(-1) !== "length" && !differences.some((change) => isWithin(path, change.path)))
    .map((path) => ({ path, value: valueAt(after, path) }))
    .filter(({ value }) => !isCollection(value));
  const read = [...watch.read.values()].map(encodePath);
  const entered = read.filter((path) => isCollection(valueAt(before, path)));
  const copied = watch.copied.map(encodePath);
  const seen = [
    ...read.filter((path) => !entered.includes(path)),
    // A changed copy may have been computed from the original. If that was a mask, the result shows it.
    ...differences
      .map(({ path }) => path)
      .filter((path) => copied.some((map) => isWithin(path, map)) && valueAt(before, path) !== UNKNOWN_TEXT),
  ];
  const edit: Edit = {
    template: document.template,
    kind,
    name,
    saw: seen.map((path) => ({ path, value: valueAt(before, path) })),
    entered,
    changes: after === undefined ? null : [...differences, ...repeated],
    added: outputs.filter((output) => output !== after),
  };
  return { results, edit };
}
