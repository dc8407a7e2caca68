import avsc, { type ForSchemaOptions, type Schema, type Type } from 'avsc';

/** A `long` as a bigint. By default avsc refuses any that a double cannot hold. */
export const LONG: Type = avsc.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer: (value: bigint) => {
    const bytes = Buffer.allocUnsafe(8);
    bytes.writeBigInt64LE(value);
    return bytes;
  },
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint',
  compare: (a: bigint, b: bigint) => Number(a > b) - Number(a < b),
});

/** The codec of a schema's values, with every `long` a bigint. */
export function avroType(schema: unknown, options: Partial<ForSchemaOptions> = {}): Type {
  const typeHook = (part: Schema): Type | undefined =>
    part === 'long' || (part as { type?: unknown }).type === 'long' ? LONG : undefined;
  return avsc.Type.forSchema(schema as Schema, { typeHook, ...options });
}
