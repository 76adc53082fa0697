// The field numbers of the messages that we use from Terraform's plugin protocol, version 6.

export const DYNAMIC_VALUE = { msgpack: 1 } as const;
export const DIAGNOSTIC = { severity: 1, summary: 2, detail: 3 } as const;
export const SEVERITY = { error: 1, warning: 2 } as const;
export const ATTRIBUTE_PATH = { steps: 1 } as const;
export const PATH_STEP = { attributeName: 1 } as const;
export const MAP_ENTRY = { key: 1, value: 2 } as const;
export const RAW_STATE = { json: 1 } as const;
export const IMPORTED_RESOURCE = { typeName: 1, state: 2 } as const;
export const SERVER_CAPABILITIES = { planDestroy: 1, getProviderSchemaOptional: 2 } as const;
export const CLIENT_CAPABILITIES = { writeOnlyAttributesAllowed: 2 } as const;

export const SCHEMA = { version: 1, block: 2 } as const;
export const BLOCK = { attributes: 2 } as const;
export const ATTRIBUTE = {
  name: 1,
  type: 2,
  description: 3,
  required: 4,
  optional: 5,
  computed: 6,
  sensitive: 7,
  writeOnly: 11,
} as const;

/** Every request about a resource starts with this. */
export const RESOURCE_REQUEST = { typeName: 1 } as const;
const CHANGE_REQUEST = { priorState: 2, plannedState: 3, config: 4, private: 5 } as const;

export const GET_SCHEMA = {
  response: { provider: 1, resourceSchemas: 2, diagnostics: 4, serverCapabilities: 6 },
} as const;
export const VALIDATE_RESOURCE = { request: { clientCapabilities: 3 }, response: { diagnostics: 1 } } as const;
export const CONFIGURE = { request: { config: 2 }, response: { diagnostics: 1 } } as const;
export const UPGRADE = {
  request: { version: 2, rawState: 3 },
  response: { upgradedState: 1, diagnostics: 2 },
} as const;
export const READ = {
  request: { currentState: 2, private: 3 },
  response: { newState: 1, diagnostics: 2, private: 3 },
} as const;
export const PLAN = {
  request: CHANGE_REQUEST,
  response: { plannedState: 1, requiresReplace: 2, plannedPrivate: 3, diagnostics: 4 },
} as const;
export const APPLY = { request: CHANGE_REQUEST, response: { newState: 1, private: 2, diagnostics: 3 } } as const;
export const IMPORT = { request: { id: 2 }, response: { importedResources: 1, diagnostics: 2 } } as const;
