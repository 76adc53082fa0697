// All that other layers may use of the engine. docs/architecture.md has the map.

export {
  APPLY_ENTRIES,
  candidatesFor,
  checkSelectors,
  jsonPath,
  pickApplyOptions,
  SELECTOR_ENTRIES,
  setName,
  unmatchedSelector,
} from "./check-options";
export { apply } from "./execute/apply";
export { destroy, disown } from "./execute/destroy";
export { listOf } from "./execute/execution";
export { RolledBack } from "./execute/roll-back";
export { instanceName, repeatedNameOf, slugOf } from "./instance-name";
export { type ApplyOptions, type IgnoreFields, timeoutMs, type WaitFor } from "./options";
export { listInventories, readInventory } from "./ownership/inventory";
export { markOf, OWNER, PART_OF } from "./ownership/mark";
export { protectionOf } from "./ownership/may-remove";
export { isSuperseded, isUnfinished } from "./ownership/phase";
export { Approval, destroys, type Effect, effectsOf } from "./plan/effects";
export { foresee, foreseeUnread, type History } from "./plan/foresee";
export { noticesOf } from "./plan/notices";
export { compare, effectsIn, type Forecast, forecastDestroy, hasWork, type Plan, plan, planDestroy } from "./plan/plan";
export { isPatch, isWrite, type Patch, type Settled, type Step, type Write } from "./plan/steps";
export { locateAll } from "./read/placement";
export type { Target } from "./read/scopes";
export { Snapshot } from "./read/snapshot";
export { type Reading, readTogether } from "./read/together";
export {
  type Context,
  type Declared,
  type DeclaredChart,
  type DeclaredSet,
  type Declarer,
  emptySet,
  labelOf,
  type Neighbours,
  parseLabel,
  type Policy,
  type ProgressEvent,
  type Run,
  type SetId,
  STANDALONE,
} from "./set";
export { type MemberStatus, type SetStatus, status } from "./status";
export { isUntracked } from "./update/managers";
export type { Difference } from "./update/drift";
export { briefly, type Holdup, progressLine } from "./wait/progress-line";
export { READY, type Verdict, waitUntil } from "./wait/wait";
