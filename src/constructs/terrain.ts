import type { TerraformElement } from "cdktf";

/**
 * Lets an element live in a stack of CDK Terrain, CDKTF's fork. That knows elements by the same symbols, but calls
 * this method on each. Ours register no provider features, so there is nothing to reset.
 */
export function fitForTerrain<T extends TerraformElement>(element: T): T {
  const method = "_resetResolveDiscoveredProviderFeatureUsage";
  return method in element ? element : Object.defineProperty(element, method, { value: () => undefined });
}
