import * as v from "valibot";
import { candidatesFor, jsonPath, SELECTOR_ENTRIES, timeoutMs, unmatchedSelector } from "../engine";
import { describe, type Manifest, refOf } from "../manifest/object";
import { abridge, type Problem } from "../common/problem";
import { builtInSchemas } from "../manifest/schema/built-in";
import type { Selector } from "../manifest/selector";
import { checkShape, options } from "../common/shape";
import { inertJson } from "../stack/entries";
import { STATUS_RESOURCE } from "../stack/names";
import type { Attributes } from "./attributes";
import { Companion } from "./companion";
import { liveValueAttributes, revealsSecret } from "./live-value";
import type { SetModel } from "./set-model";
import { StackSupport } from "./stack-support";

const ARGUMENTS = v.object({ selector: options(SELECTOR_ENTRIES), path: jsonPath });

/** The object that a selector spells out, for a chart that may give more than its preview has. */
function presumed({ kind, name, namespace, group }: Selector, home: string): Manifest[] {
  const builtIn = Object.entries(builtInSchemas().kinds).find(([, kinds]) => Object.hasOwn(kinds, kind))?.[0];
  // The provider finds a kind in whichever version of its group serves it.
  const apiVersion = group ? `${group}/v1` : builtIn;
  if (name === undefined || apiVersion === undefined) return [];
  return [{ object: { apiVersion, kind, metadata: { name, namespace: namespace ?? home } }, locate: () => "" }];
}

/** The resource behind one `.status()`. */
export class Status extends Companion {
  constructor(
    private readonly model: SetModel,
    id: string,
    private readonly selector: Selector,
    private readonly path: string,
  ) {
    super(model.construct, id, {
      terraformResourceType: STATUS_RESOURCE,
      provider: model.binding?.bundledProvider,
      dependsOn: [model.construct],
    });
    StackSupport.of(this).contributions.push({
      construct: this,
      check: () => ({ errors: this.problems(), warnings: [] }),
    });
  }

  private encoded(): { selector: Selector; path: string } {
    return this.model.references.encodeAll({ selector: this.selector, path: this.path }) as {
      selector: Selector;
      path: string;
    };
  }

  private declared(): Manifest[] {
    const { manifests, patches, charts } = this.model.loaded;
    const declared = [...manifests, ...patches];
    const { selector } = this.encoded();
    const inexact = charts.find(({ isExact }) => !isExact);
    if (!inexact || candidatesFor(selector, declared).length > 0) return declared;
    return [...declared, ...presumed(selector, inexact.id.namespace)];
  }

  private problems(): Problem[] {
    if (this.model.binding?.engine === "kubernetes_manifest")
      return [{ message: 'status() needs the default engine, "bundled".' }];
    const { selector, path } = this.encoded();
    const problems = checkShape(ARGUMENTS, { selector, path });
    if (problems.length > 0 || this.model.loaded.errors.length > 0) return problems;
    const [first, ...others] = candidatesFor(selector, this.declared());
    if (!first) return [unmatchedSelector("The selector of status()", selector, this.declared())];
    if (this.model.references.dependsOnInstance(inertJson([refOf(first.object), path])))
      return [
        {
          message:
            "status() gives one value, but this object differs for each instance of the set. Use cluster.read() with its name.",
        },
      ];
    if (others.length > 0) {
      const names = abridge([first, ...others].map(({ object }) => describe(refOf(object))));
      return [
        { message: `The selector of status() picks ${names}. Give a name or a namespace, so that it picks one.` },
      ];
    }
    if (!revealsSecret(first.object, path)) return [];
    return [
      {
        message:
          "status() would put a Secret's content into the state. Of a Secret it reads only the type, name, namespace, uid and resourceVersion. For more, use cluster.read() with sensitive.",
      },
    ];
  }

  protected override attributes(): Attributes {
    StackSupport.of(this).requireValid();
    const { selector, path } = this.encoded();
    const [target] = candidatesFor(selector, this.declared());
    const query = { ...(target && refOf(target.object)), path };
    return liveValueAttributes(query, timeoutMs(this.model.applyOptions) / 1000, this.model.references);
  }
}
