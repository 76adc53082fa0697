import { decode, encode, ExtData } from "@msgpack/msgpack";
import { DYNAMIC_VALUE } from "./messages";
import type { Incoming, Outgoing } from "./protobuf";

/** A value that Terraform will only know during the apply. It is sent back as it came, refinements and all. */
export type Unknown = ExtData;
export const UNKNOWN: Unknown = new ExtData(0, new Uint8Array(1));

export function isUnknown(value: unknown): value is Unknown {
  return value instanceof ExtData;
}

export function holdsUnknown(value: unknown): boolean {
  return isUnknown(value) || (typeof value === "object" && value !== null && Object.values(value).some(holdsUnknown));
}

/** Reads a DynamicValue. */
export function readValue<T>(message: Incoming, field: number): T | null {
  const bytes = message.message(field).bytes(DYNAMIC_VALUE.msgpack);
  return bytes.length > 0 ? (decode(bytes) as T | null) : null;
}

export function dynamicValue(value: unknown): Outgoing {
  return { [DYNAMIC_VALUE.msgpack]: encode(value ?? null) };
}
