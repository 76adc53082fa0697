import { FieldError } from "./field-error";
import { type FieldPath, isObject, type Json, valueAt } from "../common/json";
import type { KubeObject } from "./object";

export const API_VERSION = /^([a-z\d]([-a-z\d.]*[a-z\d])?\/)?[a-z][-a-z\d]*$/;
export const KIND = /^[a-z][-a-z\d]*$/i;

/** Checks the fields that go into an object's URL. An empty name there would address the whole collection. */
export function checkIdentity(value: Json): asserts value is KubeObject {
  if (!isObject(value)) {
    const found = Array.isArray(value) ? "a list" : value === null ? "empty" : `a ${typeof value}`;
    throw new FieldError(
      [],
      `is ${found}, not a Kubernetes object. Each document needs apiVersion, kind and metadata.`,
    );
  }
  if (!API_VERSION.test(requireText(value, ["apiVersion"]))) {
    throw new FieldError(["apiVersion"], 'must be a literal such as "v1" or "apps/v1".');
  }
  if (!KIND.test(requireText(value, ["kind"]))) {
    throw new FieldError(["kind"], 'must be a literal such as "Deployment".');
  }
  if (value.kind === "Kustomization" && String(value.apiVersion).startsWith("kustomize.config.k8s.io/")) {
    throw new FieldError([], "is a kustomization. Give its folder to the kustomize option.");
  }
  if (!valueAt(value, ["metadata", "name"]) && valueAt(value, ["metadata", "generateName"])) {
    throw new FieldError(["metadata", "generateName"], "makes a new object each time. Give a fixed metadata.name.");
  }
  requireSegment(value, ["metadata", "name"]);
  if ((valueAt(value, ["metadata", "namespace"]) ?? undefined) !== undefined) {
    requireSegment(value, ["metadata", "namespace"]);
  }
  for (const map of ["labels", "annotations"]) {
    if (!isObject(valueAt(value, ["metadata", map]) ?? {})) {
      throw new FieldError(["metadata", map], "must be a map of names to strings.");
    }
  }
}

function requireText(object: Json, path: FieldPath): string {
  const value = valueAt(object, path);
  if (value === undefined) throw new FieldError(path, "is missing. Every Kubernetes object needs it.");
  if (value === null || (typeof value === "string" && value.trim() === "")) {
    throw new FieldError(path, "is empty. Give it a value.");
  }
  if (typeof value !== "string") throw new FieldError(path, "must be a string. Quote it.");
  return value;
}

function requireSegment(object: Json, path: FieldPath): void {
  if (/[/%]|^\.\.?$/.test(requireText(object, path))) {
    throw new FieldError(path, 'may not be "." or "..", nor contain "/" or "%". Rename it.');
  }
}
