import { ManifestsError } from "../common/problem";
import { CLEANUP_RESOURCE, DELETIONS_RESOURCE, SET_RESOURCE, STATUS_RESOURCE } from "../stack/names";
import type { SERVICE_METHODS } from "./description";
import { diagnosticMessage } from "./protocol/diagnostic";
import type { Method } from "./protocol/grpc";
import * as proto from "./protocol/messages";
import { encodeMessage, Incoming, type Outgoing } from "./protocol/protobuf";
import { dynamicValue, readValue } from "./protocol/values";
import { Call, type Proposal, type Resource } from "./resource";
import { CleanupResource } from "./resources/cleanup";
import { DeletionsResource } from "./resources/deletions";
import { SetResource } from "./resources/set";
import { StatusResource } from "./resources/status";
import { RESOURCE_SCHEMAS } from "./schemas";
import { type ProviderConfig, Session } from "./session";

// This is a bundle of its own, which the provider loads when it is first asked for more than its description.
export { printEksCredential } from "./eks-credential";

function privateIn(request: Incoming, field: number): object {
  return JSON.parse(request.text(field) || "{}") as object;
}

function privateOut(data: object): string | undefined {
  const text = JSON.stringify(data);
  return text === "{}" ? undefined : text;
}

function proposalIn(request: Incoming, fields: typeof proto.PLAN.request): Proposal<object, object> {
  return {
    prior: readValue(request, fields.priorState),
    planned: readValue(request, fields.plannedState),
    config: readValue(request, fields.config),
    private: privateIn(request, fields.private),
  };
}

export interface Service {
  readonly session: Session;
  readonly methods: Record<(typeof SERVICE_METHODS)[number], Method>;
}

export function startService(): Service {
  const session = new Session();
  return { session, methods: methodsOf(session) };
}

function typeOf(request: Incoming): keyof typeof RESOURCE_SCHEMAS {
  const type = request.text(proto.RESOURCE_REQUEST.typeName);
  if (Object.hasOwn(RESOURCE_SCHEMAS, type)) return type as keyof typeof RESOURCE_SCHEMAS;
  throw new ManifestsError(`This release has no resource type ${type}. Upgrade cdktf-manifests.`);
}

function methodsOf(session: Session): Service["methods"] {
  const resources = {
    [SET_RESOURCE]: new SetResource(session),
    [STATUS_RESOURCE]: new StatusResource(session),
    [CLEANUP_RESOURCE]: new CleanupResource(session),
    [DELETIONS_RESOURCE]: new DeletionsResource(session),
  };
  const resourceOf = (request: Incoming): Resource => resources[typeOf(request)];

  /** Whatever the handler throws becomes a diagnostic. */
  function method(
    rpc: { readonly response: { readonly diagnostics: number } },
    handle: (request: Incoming, call: Call) => Promise<Outgoing> | Outgoing,
  ): Method {
    return async (bytes) => {
      const call = new Call();
      let response: Outgoing = {};
      try {
        response = await session.track(call, async () => handle(new Incoming(bytes), call));
      } catch (error) {
        call.fail(
          error instanceof ManifestsError ? "cdktf-manifests cannot go on" : "cdktf-manifests met an unexpected error",
          error,
        );
      }
      return encodeMessage({ ...response, [rpc.response.diagnostics]: call.diagnostics.map(diagnosticMessage) });
    };
  }

  const { CONFIGURE, UPGRADE, READ, PLAN, APPLY, IMPORT } = proto;
  return {
    ConfigureProvider: method(CONFIGURE, (request, call) => {
      session.configure(call, readValue<ProviderConfig>(request, CONFIGURE.request.config));
      return {};
    }),
    UpgradeResourceState: method(UPGRADE, (request) => {
      const resource = resourceOf(request);
      const { version, attributes } = RESOURCE_SCHEMAS[typeOf(request)];
      if (request.integer(UPGRADE.request.version) > version)
        throw new ManifestsError("A newer release of cdktf-manifests wrote this state. Upgrade the package.");
      const raw = request.message(UPGRADE.request.rawState).text(proto.RAW_STATE.json);
      const stored = JSON.parse(raw) as Record<string, unknown>;
      const state = Object.fromEntries(Object.keys(attributes).map((name) => [name, stored[name] ?? null]));
      return { [UPGRADE.response.upgradedState]: dynamicValue(resource.open?.(state) ?? state) };
    }),
    ReadResource: method(READ, async (request, call) => {
      const result = await resourceOf(request).read(call, {
        state: readValue(request, READ.request.currentState) ?? {},
        private: privateIn(request, READ.request.private),
      });
      return {
        [READ.response.newState]: dynamicValue(result.state),
        [READ.response.private]: privateOut(result.private),
      };
    }),
    PlanResourceChange: method(PLAN, async (request, call) => {
      const result = await resourceOf(request).plan(call, proposalIn(request, PLAN.request));
      const { requiresReplace: attribute } = result;
      return {
        [PLAN.response.plannedState]: dynamicValue(result.state),
        [PLAN.response.plannedPrivate]: privateOut(result.private),
        [PLAN.response.requiresReplace]:
          attribute === undefined
            ? []
            : [{ [proto.ATTRIBUTE_PATH.steps]: [{ [proto.PATH_STEP.attributeName]: attribute }] }],
      };
    }),
    ApplyResourceChange: method(APPLY, async (request, call) => {
      const result = await resourceOf(request).apply(call, proposalIn(request, APPLY.request));
      return {
        [APPLY.response.newState]: dynamicValue(result.state),
        [APPLY.response.private]: privateOut(result.private),
      };
    }),
    ImportResourceState: method(IMPORT, async (request) => {
      const state = await resourceOf(request).import?.(request.text(IMPORT.request.id));
      if (!state) throw new ManifestsError(`A ${typeOf(request)} needs no import: the next apply makes it again.`);
      const imported = {
        [proto.IMPORTED_RESOURCE.typeName]: typeOf(request),
        [proto.IMPORTED_RESOURCE.state]: dynamicValue(state),
      };
      return { [IMPORT.response.importedResources]: [imported] };
    }),
    StopProvider: () => {
      session.interrupt();
      return encodeMessage({});
    },
  };
}
