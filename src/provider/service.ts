import { ManifestsError } from "../common/problem";
import { CLEANUP_RESOURCE, SET_RESOURCE, STATUS_RESOURCE } from "../stack/names";
import { CleanupResource } from "./cleanup-resource";
import type { Method } from "./protocol/grpc";
import { encodeMessage, Incoming, type Outgoing } from "./protocol/protobuf";
import { schemaMessage } from "./protocol/schema";
import { dynamicValue, readValue } from "./protocol/values";
import { Call, type Proposal, type Resource } from "./resource";
import { PROVIDER_SCHEMA, type ProviderConfig, type Session } from "./session";
import { SetResource } from "./set-resource";
import { StatusResource } from "./status-resource";

// The numbers are those of the fields in Terraform's plugin protocol, version 6.

const SEVERITY = { error: 1, warning: 2 } as const;
const CAPABILITIES = { 1: true /* plan_destroy */, 2: true /* get_provider_schema_optional */ };

function privateIn(request: Incoming, field: number): object {
  return JSON.parse(request.text(field) || "{}") as object;
}

function privateOut(data: object): string | undefined {
  const text = JSON.stringify(data);
  return text === "{}" ? undefined : text;
}

function proposalIn(request: Incoming): Proposal<object, object> {
  return {
    prior: readValue(request, 2),
    planned: readValue(request, 3),
    config: readValue(request, 4),
    private: privateIn(request, 5),
  };
}

/** The methods of tfplugin6.Provider, by name. */
export function providerService(session: Session): Record<string, Method> {
  const resources = new Map<string, Resource>([
    [SET_RESOURCE, new SetResource(session)],
    [STATUS_RESOURCE, new StatusResource(session)],
    [CLEANUP_RESOURCE, new CleanupResource(session)],
  ]);

  function resourceOf(request: Incoming): Resource {
    const resource = resources.get(request.text(1));
    if (!resource)
      throw new ManifestsError(`This release has no resource type ${request.text(1)}. Upgrade cdktf-manifests.`);
    return resource;
  }

  /** Whatever the handler throws becomes a diagnostic, in the given field of the response. */
  function method(
    diagnosticsField: number,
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
      const diagnostics = call.diagnostics.map(({ severity, summary, detail }) => ({
        1: SEVERITY[severity],
        2: summary,
        3: detail,
      }));
      return encodeMessage({ ...response, [diagnosticsField]: diagnostics });
    };
  }

  return {
    GetProviderSchema: method(4, () => ({
      1: schemaMessage(PROVIDER_SCHEMA),
      2: [...resources].map(([name, { schema }]) => ({ 1: name, 2: schemaMessage(schema) })),
      6: CAPABILITIES,
    })),
    ValidateProviderConfig: method(2, () => ({})),
    ValidateResourceConfig: method(1, (request) => {
      if (request.message(3).integer(2 /* write_only_attributes_allowed */)) return {};
      throw new ManifestsError(
        "cdktf-manifests needs Terraform or OpenTofu 1.11 or later, to keep Secrets out of the state. Upgrade it.",
      );
    }),
    ConfigureProvider: method(1, (request, call) => {
      session.configure(call, readValue<ProviderConfig>(request, 2));
      return {};
    }),
    UpgradeResourceState: method(2, (request) => {
      const { schema } = resourceOf(request);
      if (request.integer(2) > schema.version)
        throw new ManifestsError("A newer release of cdktf-manifests wrote this state. Upgrade the package.");
      const stored = JSON.parse(request.message(3).text(1)) as Record<string, unknown>;
      return {
        1: dynamicValue(Object.fromEntries(Object.keys(schema.attributes).map((name) => [name, stored[name] ?? null]))),
      };
    }),
    ReadResource: method(2, async (request, call) => {
      const result = await resourceOf(request).read(call, {
        state: readValue(request, 2) ?? {},
        private: privateIn(request, 3),
      });
      return { 1: dynamicValue(result.state), 3: privateOut(result.private) };
    }),
    PlanResourceChange: method(4, async (request, call) => {
      const result = await resourceOf(request).plan(call, proposalIn(request));
      return { 1: dynamicValue(result.state), 3: privateOut(result.private) };
    }),
    ApplyResourceChange: method(3, async (request, call) => {
      const result = await resourceOf(request).apply(call, proposalIn(request));
      return { 1: dynamicValue(result.state), 2: privateOut(result.private) };
    }),
    ImportResourceState: method(2, async (request) => {
      const state = await resourceOf(request).import?.(request.text(2));
      if (!state) throw new ManifestsError(`A ${request.text(1)} needs no import: the next apply makes it again.`);
      return { 1: [{ 1: request.text(1), 2: dynamicValue(state) }] };
    }),
    StopProvider: () => {
      session.interrupt();
      return encodeMessage({});
    },
  };
}
