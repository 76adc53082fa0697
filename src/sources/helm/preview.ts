import { mkdtempSync } from "node:fs";
import path from "node:path";
import { childOf, isObject, type Json, type JsonObject, stringAt, toJson, toYamlSafeJson } from "../../common/json";
import { ManifestsError, type Problem } from "../../common/problem";
import { chartLabel, mergeValues, UNKNOWN_TEXT } from "../../helm/chart";
import { parseOutput, type Rendered } from "../../helm/output";
import { reasonIn } from "../../helm/program";
import { copyObject } from "../../manifest/prepare";
import type { References } from "../../manifest/read";
import type { HelmSource } from "../options";
import { ProgramError } from "../program";
import { type Archive, helm, unpack } from "./archive";
import { holdsReference, StandIns, withoutReferences } from "./stand-ins";

/** Template functions that give something else each time. */
const RANDOM = /\b(rand[A-Z]|gen[A-Z]|(uuidv4|now|ago|htpasswd|bcrypt|encryptAES|shuffle)\b)/;
const ASKS_CLUSTER = /\blookup\b|\.Capabilities\b/;
const ASKS_HISTORY = /\.(IsUpgrade|IsInstall|Revision)\b/;
/** Two renderings a moment apart would agree on the time. This differs from it in every part, from year to second. */
const ANOTHER_TIME = '(now | dateModify "-9876h54m32s")';
const ACTIONS = /\{\{[^]*?\}\}/g;
export const IN_CRDS_FOLDER = /^[^/]+\/(charts\/[^/]+\/)*crds\//;
const TEMPLATE = /^(charts\/[^/]+\/)*templates\//;

export interface PreviewRequest {
  readonly source: HelmSource;
  readonly archive: Archive;
  /** Those of `valuesFiles`. */
  readonly fileValues: readonly Json[];
  readonly namespace: string;
  readonly references: References | undefined;
  /** For files of its own. */
  readonly folder: string;
}

type ValuesWith = (standIns: StandIns) => JsonObject;

/** Renders a chart with no cluster and no values for its references. The same chart always gives the same preview. */
export class Previewer {
  private readonly hasReferences: boolean;
  /** What the chart's files and values have between `{{` and `}}`. */
  private readonly actions: string;

  constructor(private readonly request: PreviewRequest) {
    const { source, archive, namespace, references } = request;
    this.hasReferences = holdsReference([source.values, namespace], references);
    const texts = [...archive.files.values(), toJson(this.values(new StandIns(references, false)))];
    this.actions = texts.flatMap((text) => String(text).match(ACTIONS) ?? []).join("\n");
  }

  /** Whether the cluster will get just what the preview has, apart from what is masked. */
  get isExact(): boolean {
    return !this.hasReferences && !ASKS_CLUSTER.test(this.actions) && !this.asksHistory;
  }

  get asksHistory(): boolean {
    return ASKS_HISTORY.test(this.actions);
  }

  /** A failure that a reference or the missing cluster may have caused is only a warning, and leaves only `crds/`. */
  preview(flags: readonly string[] = []): { documents: Rendered[]; warning?: Problem } {
    const { source, references } = this.request;
    const literal: ValuesWith = () => this.merged(withoutReferences(source.values, references));
    let reason = "It gives more or fewer objects by the value of a reference.";
    for (const values of this.hasReferences ? [this.values, literal] : [this.values]) {
      try {
        const documents = this.masked(values, flags);
        if (documents && values === this.values) return { documents };
        if (documents)
          return { documents: [...this.crds(), ...documents.filter(({ template }) => !IN_CRDS_FOLDER.test(template))] };
      } catch (error) {
        if (!(error instanceof ManifestsError)) throw error;
        const mayPass = this.hasReferences || (!this.isExact && !/schema|parse error at/.test(error.message));
        if (!mayPass && !/requires kubeVersion/.test(error.message)) throw error;
        reason = error.problems[0]?.message ?? reason;
      }
    }
    const message = `There is no preview, so snapshots and checks at synth lack this chart's objects. The plan renders it with the cluster and the real values. ${reason}`;
    return { documents: this.crds(), warning: { where: chartLabel(source.releaseName), message } };
  }

  /** With no templates, nothing can fail. A subchart that a reference may turn on counts as on. */
  private crds(): Rendered[] {
    const files = [...this.request.archive.files].filter(([name]) => !TEMPLATE.test(name));
    if (!files.some(([name]) => IN_CRDS_FOLDER.test(`chart/${name}`))) return [];
    const bare = this.folderWith(files, /^Chart\.yaml$/, (text) => text.replace(/^kubeVersion:.*(\n .*)*/m, ""));
    return this.render(bare, this.values, false, ["--skip-schema-validation"]);
  }

  private readonly values: ValuesWith = (standIns) => this.merged(standIns.insert(this.request.source.values ?? {}));

  private merged(values: Json): JsonObject {
    return mergeValues([...this.request.fileValues, values]);
  }

  /** Renders twice, and masks what differs. Gives nothing if even the objects do. */
  private masked(values: ValuesWith, flags: readonly string[]): Rendered[] | undefined {
    const { file, files } = this.request.archive;
    const all = this.hasReferences ? [...flags, "--skip-schema-validation"] : flags;
    const first = this.render(file, values, false, all);
    if (!this.hasReferences && !RANDOM.test(this.actions)) return first;
    const later = /\bnow\b/.test(this.actions) ? this.folderWith([...files], /./, atAnotherTime) : file;
    const second = this.render(later, values, true, all);
    if (first.length !== second.length) return undefined;
    return first.map((document, index) => ({ ...document, value: agreed(document.value, second[index]?.value) }));
  }

  private folderWith(files: readonly [string, Buffer][], names: RegExp, edit: (text: string) => string): string {
    // Latin-1 carries any bytes through unchanged.
    const edited = files.map(([name, content]): [string, Buffer] => [
      name,
      names.test(name) ? Buffer.from(edit(content.toString("latin1")), "latin1") : content,
    ]);
    return unpack(edited, mkdtempSync(path.join(this.request.folder, "copy-")));
  }

  private render(location: string, valuesWith: ValuesWith, isSecond: boolean, flags: readonly string[]): Rendered[] {
    const { source, namespace, references } = this.request;
    const { releaseName, kubeVersion, apiVersions = [], skipCrds } = source;
    const standIns = new StandIns(references, isSecond);
    const values = valuesWith(standIns);
    const args = [
      ...["template", "--skip-tests", "--take-ownership", "--values=-", ...flags],
      ...(skipCrds ? [] : ["--include-crds"]),
      ...(kubeVersion ? [`--kube-version=${kubeVersion}`] : []),
      ...apiVersions.map((each) => `--api-versions=${each}`),
      ...[`--namespace=${String(standIns.insert(namespace))}`, "--", releaseName, location],
    ];
    try {
      // A chart may render its values as templates.
      const shift = (item: unknown): unknown => (typeof item === "string" ? atAnotherTime(item) : undefined);
      const input = toYamlSafeJson(isSecond ? copyObject(values, shift) : values);
      return parseOutput(releaseName, helm(source, args, input)).map((document) => ({
        ...document,
        value: standIns.restore(document.value),
      }));
    } catch (error) {
      if (!(error instanceof ProgramError)) throw error;
      const message = `Helm cannot render the chart: ${reasonIn(error.reason, values)}`;
      throw new ManifestsError([{ where: chartLabel(releaseName), message }]);
    }
  }
}

function atAnotherTime(text: string): string {
  return text.replace(ACTIONS, (action) =>
    action.replace(/"(\\.|[^"\\])*"|`[^`]*`|(?<![\w.$])now\b/g, (part) => (part === "now" ? ANOTHER_TIME : part)),
  );
}

/** What two renderings agree on, with a mask for the rest. */
function agreed(first: Json, second: Json | undefined): Json {
  if (Array.isArray(first) && Array.isArray(second) && first.length === second.length)
    return first.map((item, index) => agreed(item, second[index]));
  if (!isObject(first) || !isObject(second)) return first === second ? first : UNKNOWN_TEXT;
  const shared = Object.entries(first).filter(([key]) => Object.hasOwn(second, key));
  return Object.fromEntries(shared.map(([key, value]) => [key, agreed(value ?? null, childOf(second, key))]));
}

/** Whether it is known which object this is. */
export function isIdentified({ value }: Rendered): boolean {
  const paths = [["apiVersion"], ["kind"], ["metadata"], ["metadata", "name"], ["metadata", "namespace"]];
  return paths.every((each) => stringAt(value, each) !== UNKNOWN_TEXT);
}
