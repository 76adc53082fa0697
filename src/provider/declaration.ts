import { readFileSync } from "node:fs";
import type { Declared, DeclaredChart } from "../engine";
import { problemAt } from "../manifest/field-error";
import { checkIdentity } from "../manifest/identity";
import { fromJson, type Json, toJson } from "../common/json";
import { masked } from "../manifest/normalize";
import { describe, isSecret, type KubeObject, type ObjectRef, refOf } from "../manifest/object";
import { ManifestsError, type Problem, refuseIfAny } from "../common/problem";
import { sha256Of } from "../common/sha256";
import { bodyDigestOf, entryFor, identityOf, type SecretsFile, type StoredOptions } from "../stack/entries";
import type { ChartInputsFile } from "../stack/charts";
import { FOLDER } from "../stack/names";
import { ChartEntries, STALE_PLAN } from "./charts";
import { Values } from "./references";
import type { Call } from "./resource";
import type { Section, SetState } from "./resources/set-state";

/** Refresh, plan and apply see the same text, and parsing it once also lets its digest be computed once. */
const parsed = new Map<string, KubeObject>();
const bodies = new Map<string, string>();

function parse(text: string): KubeObject {
  const object = parsed.get(text) ?? (fromJson(text) as KubeObject);
  parsed.set(text, object);
  return object;
}

function readIfPresent(file: string): string | undefined {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}

function readBody(sha256: string): string | undefined {
  const text = bodies.get(sha256) ?? readIfPresent(FOLDER.body(sha256));
  if (text === undefined || (!bodies.has(sha256) && sha256Of(text) !== sha256)) return undefined;
  bodies.set(sha256, text);
  return text;
}

/** The whole body that an abridged entry stands for, with its placeholders. Undefined for any other entry. */
export function wholeBodyOf(entry: string): KubeObject | undefined {
  const body = entry.includes('"(body)"') ? readBody(bodyDigestOf(parse(entry)) ?? "") : undefined;
  return body === undefined ? undefined : parse(body);
}

/** Version 1 abridged a large body as a whole. Abridging it as synth does now keeps an upgrade from showing as an edit. */
export function inCurrentForm(entry: string): string {
  const isOnlyIdentity = entry.startsWith('{"(body)"') && Object.keys(parse(entry)).length === 4;
  const body = isOnlyIdentity ? readBody(bodyDigestOf(parse(entry)) ?? "") : undefined;
  return body === undefined ? entry : entryFor(body, parse(body)).entry;
}

/** Turns a resource's attributes, and the files beside them, back into objects. */
export class Declaration {
  readonly options: StoredOptions;
  /** The entries whose very names are not known yet. `read` leaves them out. */
  readonly unnamed: Declared[] = [];
  private readonly values: Values;
  private readonly charts: ChartEntries;
  private readonly errors: Problem[] = [];
  private readonly files = new Map<string, Record<string, Json | undefined>>();

  /** @param origin A configuration must be whole. Of a state, the Secrets' values and old files are not to be had. */
  constructor(
    private readonly call: Call,
    readonly state: SetState,
    private readonly origin: "configuration" | "state",
  ) {
    const values = (this.values = new Values(state.values, state.secret_values));
    call.redactor.hide(() => values.labelled());
    this.options = values.fill(state.options ?? "{}");
    this.charts = new ChartEntries(state.charts, values);
    this.unnamed.push(...this.charts.unnamed());
  }

  /** Releases count among the objects. */
  refs(section: Section): ObjectRef[] {
    const objects = Object.values(this.state[section] ?? {}).flatMap((text) => this.identify(text) ?? []);
    return [...objects.map(refOf), ...(section === "objects" ? this.charts.refs() : [])];
  }

  read(): { manifests: Declared[]; patches: Declared[]; charts: DeclaredChart[] } {
    const section = (name: Section): Declared[] =>
      Object.entries(this.state[name] ?? {}).flatMap(([key, text]) => this.entry(key, text) ?? []);
    const [manifests, patches] = [section("objects"), section("patches")];
    if (this.origin === "configuration")
      this.call.redactor.hideSecrets(
        [...manifests, ...patches].filter(({ lacks }) => !lacks).map(({ object }) => object),
      );
    refuseIfAny(this.errors);
    const inputs = (): ChartInputsFile => this.file(FOLDER.chartInputs) as unknown as ChartInputsFile;
    return { manifests, patches, charts: this.charts.read(this.call, this.origin === "state" ? undefined : inputs) };
  }

  private identify(text: string): KubeObject | undefined {
    if (!text.includes("⟦")) return parse(text);
    const identity = toJson(identityOf(parse(text)));
    return this.values.missingIn(identity).length === 0 ? this.values.fill(identity) : undefined;
  }

  private entry(key: string, text: string): Declared | undefined {
    const template = parse(text);
    const locate = (): string => String(this.file(FOLDER.origins)[key] ?? "");
    try {
      const identity = this.identify(text);
      const place = { locate, declaredAs: key, isShared: key === this.sharedNamespace, ...this.charts.roleOf(key) };
      if (!identity) return void this.unnamed.push({ ...place, object: identityOf(template), lacks: "values" });
      const resolved = this.resolve(key, text, template, identity);
      checkIdentity(resolved.object);
      return { ...resolved, ...place };
    } catch (error) {
      this.errors.push({ ...problemAt({ locate }, error), object: describe(refOf(template)) });
      return undefined;
    }
  }

  private get sharedNamespace(): string | undefined {
    return (parse(this.state.options ?? "{}") as StoredOptions).sharedNamespace;
  }

  private resolve(
    key: string,
    text: string,
    template: KubeObject,
    identity: KubeObject,
  ): Pick<Declared, "object" | "lacks"> {
    const sha256 = bodyDigestOf(template);
    const body = sha256 ? readBody(sha256) : text;
    const isImported = this.state.options === null;
    if (this.origin === "state" && (body === undefined || isImported))
      return { object: identityOf(identity), lacks: "values" };
    if (body === undefined) throw new ManifestsError(`Its body is no longer in ${FOLDER.root}/bodies. ${STALE_PLAN}`);
    if (this.charts.roleOf(key)?.release) return { object: this.previewOf(body, identity), lacks: "values" };
    const object = this.values.fill(body, parse(body));
    if (this.values.missingIn(body).length > 0) return { object, lacks: "values" };
    if (!isSecret(object)) return { object };
    if (this.origin === "state") return { object, lacks: "secret data" };
    return this.withSecretValues(key, parse(body), object);
  }

  /** A preview has a reference wherever the chart put its stand-in, which may be no place for its real value. */
  private previewOf(body: string, identity: KubeObject): KubeObject {
    try {
      return this.values.fill(body, parse(body));
    } catch {
      return identityOf(identity);
    }
  }

  private withSecretValues(
    key: string,
    template: KubeObject,
    withMasks: KubeObject,
  ): Pick<Declared, "object" | "lacks"> {
    const stored = (this.file(FOLDER.secrets) as SecretsFile)[key];
    const { data, ...rest } = template;
    const whole = { ...rest, ...stored };
    const text = toJson(whole);
    const missing = this.values.missingIn(text);
    if (!stored || toJson(masked(whole)) !== toJson(template) || missing.some((name) => !this.values.has(name))) {
      throw new ManifestsError(
        `Its values in ${FOLDER.root}/secrets are missing, or are not for these keys. ${STALE_PLAN}`,
      );
    }
    return missing.length > 0 ? { object: withMasks, lacks: "secret data" } : { object: this.values.fill(text, whole) };
  }

  private file(pathOf: (address: string) => string): Record<string, Json | undefined> {
    const path = pathOf(this.state.address ?? "");
    let content = this.files.get(path);
    try {
      content ??= fromJson(readIfPresent(path) ?? "{}") as Record<string, Json>;
    } catch {
      // The parser's message would quote the file, which may hold Secrets.
      throw new ManifestsError(`${path} cannot be read. Synthesize the stack again.`);
    }
    this.files.set(path, content);
    return content;
  }
}
