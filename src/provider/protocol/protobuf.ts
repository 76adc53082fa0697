import { PbfReader, PbfWriter } from "pbf";

type Scalar = string | number | boolean | Uint8Array;

/** A message to send, by field number. A list is a repeated field. */
export interface Outgoing {
  readonly [field: number]: Scalar | Outgoing | readonly Outgoing[] | undefined;
}

function writeFields(message: Outgoing, writer: PbfWriter): void {
  for (const [number, value] of Object.entries(message) as [string, Outgoing[number]][]) {
    const field = Number(number);
    if (typeof value === "string") writer.writeStringField(field, value);
    else if (typeof value === "number" || typeof value === "boolean") writer.writeVarintField(field, Number(value));
    else if (value instanceof Uint8Array) writer.writeBytesField(field, value);
    else if (value) for (const each of [value].flat()) writer.writeMessage(field, writeFields, each);
  }
}

export function encodeMessage(message: Outgoing): Uint8Array {
  const writer = new PbfWriter();
  writeFields(message, writer);
  return writer.finish();
}

const LENGTH_DELIMITED = 2;

/** A message that was received. Terraform's requests hold only integers, bytes and other messages. */
export class Incoming {
  private readonly fields = new Map<number, Uint8Array | number>();

  constructor(bytes: Uint8Array) {
    new PbfReader(bytes).readFields((field, fields, reader) => {
      if (reader.type === LENGTH_DELIMITED) fields.set(field, reader.readBytes());
      else if (reader.type === 0) fields.set(field, reader.readVarint());
    }, this.fields);
  }

  bytes(field: number): Buffer {
    const value = this.fields.get(field);
    return value instanceof Uint8Array ? Buffer.from(value.buffer, value.byteOffset, value.length) : Buffer.alloc(0);
  }

  text(field: number): string {
    return this.bytes(field).toString();
  }

  integer(field: number): number {
    return Number(this.fields.get(field) ?? 0);
  }

  message(field: number): Incoming {
    return new Incoming(this.bytes(field));
  }
}
