export type { ApplyOptions, IgnoreFields, MemberStatus, ProgressEvent, SetStatus, WaitFor } from "../engine";
export type { ConnectionOptions, EksLogin, ExecOptions } from "../connection/options";
export type { KubeObject, ObjectRef } from "../manifest/object";
export { formatProblem, ManifestsError, type Problem } from "../common/problem";
export type { Selection, Selector } from "../manifest/selector";
export type { HelmSource, SourceOptions, UrlSource } from "../sources/options";
export type { ObjectChange } from "./changes";
export { Client, connect, type DeleteOptions, type RunOptions, type StatusOptions, type WriteOptions } from "./client";
export { type SetOptions, validate, type Validation } from "./declare";
