import * as v from "valibot";
import { isRelease } from "../helm/chart";
import { parsePath } from "../manifest/jsonpath";
import { type Manifest, refOf } from "../manifest/object";
import { hasPlaceholder } from "../common/placeholders";
import { messageOf, type Problem } from "../common/problem";
import { DNS_SUBDOMAIN } from "../common/text-format";
import { matches, type Selector } from "../manifest/selector";
import { formatted, options, suggestion, text } from "../common/shape";
import type { ApplyOptions } from "./options";

export const SELECTOR_ENTRIES = {
  kind: text,
  name: v.optional(text),
  namespace: v.optional(text),
  group: v.optional(v.string()),
};

export const jsonPath = v.pipe(
  text,
  v.rawCheck(({ dataset, addIssue }) => {
    try {
      if (dataset.typed && !dataset.issues) parsePath(dataset.value);
    } catch (error) {
      addIssue({ message: messageOf(error) });
    }
  }),
);

export const setName = formatted({
  pattern: new RegExp(`^(?=.{1,200}$)${DNS_SUBDOMAIN.pattern.source}`),
  advice: DNS_SUBDOMAIN.advice.replace("253", "200"),
});

const setLabel = formatted({
  pattern: /^([-a-z\d]+\/)?[-a-z\d.]+$/,
  advice: "Give a set's name, such as prod.shop, as `cdktf-manifests status` lists it.",
});

const MAX_TIMEOUT_SECONDS = 86_400;
const selection = v.optional(v.union([v.boolean(), v.array(options(SELECTOR_ENTRIES))]));
const waitFor = v.pipe(
  options({
    ...SELECTOR_ENTRIES,
    condition: v.optional(text),
    path: v.optional(jsonPath),
    value: v.optional(v.union([v.string(), v.number(), v.boolean()])),
  }),
  v.check(
    ({ condition, path, value }) => (condition === undefined ? path !== undefined : (path ?? value) === undefined),
    "needs either a condition, or a path and its value.",
  ),
);

export const APPLY_ENTRIES = {
  wait: v.optional(v.boolean()),
  waitFor: v.optional(v.array(waitFor)),
  timeout: v.optional(
    v.pipe(
      v.number(),
      v.check(
        (seconds) => seconds > 0 && seconds <= MAX_TIMEOUT_SECONDS,
        `must be a literal number of seconds, above 0 and at most ${MAX_TIMEOUT_SECONDS}.`,
      ),
    ),
  ),
  ignoreFields: v.optional(v.array(options({ ...SELECTOR_ENTRIES, paths: v.array(jsonPath) }))),
  restartOnChange: v.optional(v.boolean()),
  adopt: selection,
  retain: selection,
  replaceImmutable: selection,
  forceDestroy: selection,
  protect: selection,
  takeOver: v.optional(v.array(setLabel)),
  rollbackOnFailure: v.optional(v.boolean()),
} satisfies Record<keyof ApplyOptions, v.GenericSchema>;

/** The apply options among other options. */
export function pickApplyOptions(all: ApplyOptions): ApplyOptions {
  const names = Object.keys(APPLY_ENTRIES) as (keyof ApplyOptions)[];
  return Object.fromEntries(names.filter((name) => all[name] !== undefined).map((name) => [name, all[name]]));
}

/** The objects that a selector picks, or could pick once its references and theirs are known. */
export function candidatesFor(selector: Selector, manifests: readonly Manifest[]): Manifest[] {
  const certain = manifests.filter(({ object }) => matches(selector, refOf(object)));
  if (certain.length > 0) return certain;
  return manifests.filter(({ object }) => {
    const ref = refOf(object);
    const known = (part: "name" | "namespace"): string | undefined =>
      hasPlaceholder(selector[part]) || hasPlaceholder(ref[part]) ? undefined : selector[part];
    return matches({ ...selector, name: known("name"), namespace: known("namespace") }, ref);
  });
}

export function unmatchedSelector(option: string, selector: Selector, manifests: readonly Manifest[]): Problem {
  const ofKind = manifests.filter(({ object }) => object.kind === selector.kind);
  const advice =
    ofKind.length > 0
      ? suggestion(
          selector.name ?? "",
          ofKind.map(({ object }) => object.metadata.name),
        )
      : suggestion(
          selector.kind,
          manifests.map(({ object }) => object.kind),
        );
  return { message: `${option} picks no object of the set.${advice || " Correct it, or remove it."}` };
}

/**
 * A selector with a typing mistake would silently protect nothing. `retain` and `forceDestroy` may well name an
 * object that has just left the set, so a miss there is only a warning, or nothing.
 */
export function checkSelectors(
  all: ApplyOptions,
  manifests: readonly Manifest[],
): { errors: Problem[]; warnings: Problem[] } {
  const missed = (option: keyof ApplyOptions): Problem[] => {
    const selectors: unknown = all[option];
    return (Array.isArray(selectors) ? (selectors as Selector[]) : []).flatMap((selector, index) =>
      candidatesFor(selector, manifests).length > 0
        ? []
        : [unmatchedSelector(`${option}[${index}]`, selector, manifests)],
    );
  };
  // The real rendering of a chart may have what its preview lacks.
  const mayBeHidden = manifests.some(({ object }) => isRelease(object));
  return {
    errors: mayBeHidden ? [] : missed("waitFor"),
    warnings: [
      ...(mayBeHidden ? missed("waitFor") : []),
      ...(["ignoreFields", "adopt", "retain", "replaceImmutable", "protect"] as const).flatMap(missed),
    ],
  };
}
