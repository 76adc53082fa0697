import { diagnosticMessage } from "./protocol/diagnostic";
import type { Method } from "./protocol/grpc";
import {
  CLIENT_CAPABILITIES,
  GET_SCHEMA,
  MAP_ENTRY,
  SERVER_CAPABILITIES,
  VALIDATE_RESOURCE,
} from "./protocol/messages";
import { encodeMessage, Incoming } from "./protocol/protobuf";
import { schemaMessage } from "./protocol/schema";
import { PROVIDER_SCHEMA, RESOURCE_SCHEMAS } from "./schemas";

const TOO_OLD = diagnosticMessage({
  severity: "error",
  summary: "cdktf-manifests cannot go on",
  detail: "cdktf-manifests needs Terraform or OpenTofu 1.11 or later, to keep Secrets out of the state. Upgrade it.",
});

/** The methods of tfplugin6.Provider that need no engine. Two of a command's provider processes are asked nothing else. */
export const DESCRIPTION: Record<string, Method> = {
  GetProviderSchema: () =>
    encodeMessage({
      [GET_SCHEMA.response.provider]: schemaMessage(PROVIDER_SCHEMA),
      [GET_SCHEMA.response.resourceSchemas]: Object.entries(RESOURCE_SCHEMAS).map(([name, schema]) => ({
        [MAP_ENTRY.key]: name,
        [MAP_ENTRY.value]: schemaMessage(schema),
      })),
      [GET_SCHEMA.response.serverCapabilities]: {
        [SERVER_CAPABILITIES.planDestroy]: true,
        [SERVER_CAPABILITIES.getProviderSchemaOptional]: true,
      },
    }),
  ValidateProviderConfig: () => encodeMessage({}),
  ValidateResourceConfig: (bytes) => {
    const capabilities = new Incoming(bytes).message(VALIDATE_RESOURCE.request.clientCapabilities);
    const isRecent = capabilities.integer(CLIENT_CAPABILITIES.writeOnlyAttributesAllowed);
    return encodeMessage({ [VALIDATE_RESOURCE.response.diagnostics]: isRecent ? [] : [TOO_OLD] });
  },
};

/** The methods that the service answers. */
export const SERVICE_METHODS = [
  "ConfigureProvider",
  "UpgradeResourceState",
  "ReadResource",
  "PlanResourceChange",
  "ApplyResourceChange",
  "ImportResourceState",
  "StopProvider",
] as const;
