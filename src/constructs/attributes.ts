import { joinTemplate, quoted } from "./templates";

/** A block's attributes. The strings of `literal` are text that needs no escaping in JSON; those of `templates` are templates. */
export interface Attributes {
  readonly literal: Readonly<Record<string, string | number | Readonly<Record<string, string>> | undefined>>;
  readonly templates?: Readonly<Record<string, string | Readonly<Record<string, string>> | undefined>>;
}

function mapEntries(
  map: Readonly<Record<string, string>>,
  key: (text: string) => string,
  value: (text: string) => string,
): Record<string, string> {
  return Object.fromEntries(Object.entries(map).map(([name, text]) => [key(name), value(text)]));
}

const same = (text: string): string => text;

export function jsonAttributes({ literal, templates }: Attributes): Record<string, unknown> {
  const escapeKey = (text: string): string => (text.includes("{") ? joinTemplate([{ text }]) : text);
  const entries = Object.entries(literal).map(([name, value]) => [
    name,
    typeof value === "object" ? mapEntries(value, escapeKey, same) : value,
  ]);
  return { ...(Object.fromEntries(entries) as object), ...templates };
}

/** CDKTF's HCL renderer puts quotes around a string, and leaves all escaping to us. */
export function hclAttributes({ literal, templates = {} }: Attributes): Record<string, unknown> {
  const render = (attributes: Attributes["literal"], escape: (text: string) => string): [string, object][] =>
    Object.entries(attributes).flatMap(([name, value]): [string, object][] => {
      if (value === undefined) return [];
      if (typeof value === "object") return [[name, { type: "map", value: mapEntries(value, quoted, escape) }]];
      return [
        [
          name,
          { type: "simple", storageClassType: typeof value, value: typeof value === "string" ? escape(value) : value },
        ],
      ];
    });
  return Object.fromEntries([...render(literal, quoted), ...render(templates, same)]);
}
