export type { KubeObject, ObjectRef } from "../manifest/object";
export type { Selector } from "../manifest/selector";
export { ControlPlane, type ControlPlaneOptions, startControlPlane } from "./control-plane";
export { findObject, objectsOf, patchesOf, yamlOf } from "./objects";
