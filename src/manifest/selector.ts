import { groupOf, type ObjectRef } from "./object";

/** Picks objects. A part that is left out matches anything. */
export interface Selector {
  /** The objects' kind, such as `Deployment`. */
  readonly kind: string;
  /** Their `metadata.name`. @default - any */
  readonly name?: string;
  /** Their namespace. @default - any */
  readonly namespace?: string;
  /** Their API group, such as `apps`. The core group is `""`. @default - any */
  readonly group?: string;
}

/** Every object, or those that the selectors pick. */
export type Selection = boolean | readonly Selector[];

export function matches({ kind, name, namespace, group }: Selector, ref: ObjectRef): boolean {
  return (
    kind === ref.kind &&
    (name === undefined || name === ref.name) &&
    (namespace === undefined || namespace === ref.namespace) &&
    (group === undefined || group === groupOf(ref.apiVersion))
  );
}

export function selects(selection: Selection | undefined, ref: ObjectRef): boolean {
  return typeof selection === "object" ? selection.some((selector) => matches(selector, ref)) : selection === true;
}
