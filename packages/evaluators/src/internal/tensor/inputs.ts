/** Inputs lie in one pool of random elements, and a call names its three matrices by their offsets. */
import { createHash, randomInt, randomUUID } from "node:crypto"
import type { Format } from "./formats.ts"
import type { Size } from "./options.ts"

export interface Pool {
  readonly format: Format
  readonly size: Size
  readonly bytes: Buffer
}

/** C = A x B, and then a backward pass with the upstream gradient G. Offsets count elements. */
export interface Call {
  readonly a: number
  readonly b: number
  readonly g: number
  /** The seed for stochastic rounding. */
  readonly seed: number
}

type Matrix = "a" | "b" | "g"

/** The elements in each matrix. C has the shape of G. */
export const counts = ([m, k, n]: Size): Readonly<Record<Matrix, number>> => ({
  a: m * k,
  b: k * n,
  g: m * n,
})

export const matrix = ({ format, size, bytes }: Pool, call: Call, name: Matrix): Buffer =>
  bytes.subarray(call[name] * format.elementBytes, (call[name] + counts(size)[name]) * format.elementBytes)

/** The same label always gives the same bytes. */
const noise = (label: string, outputLength: number): Buffer =>
  createHash("shake128", { outputLength }).update(label).digest()

const setLength = (size: Size): number => counts(size).a + counts(size).b + counts(size).g

/** Makes a pool that holds `sets` consecutive sets of A, B and G. */
export const pool = (format: Format, size: Size, sets: number, label: string): Pool => ({
  format,
  size,
  bytes: format.inputs(noise(`${label} ${format.label}`, sets * setLength(size) * format.elementBytes)),
})

/** Gives the call that uses the set of A, B and G at `index` in a pool. */
export const set = (size: Size, index: number): Call => {
  const a = index * setLength(size)
  return { a, b: a + counts(size).a, g: a + counts(size).a + counts(size).b, seed: 0 }
}

/** The same call, with `count` different seeds. */
export const samples = (call: Call, count: number, label: string): ReadonlyArray<Call> => {
  const seeds = noise(label, 6 * count)
  return Array.from({ length: count }, (_, i) => ({ ...call, seed: seeds.readUIntLE(6 * i, 6) }))
}

/** Makes a pool that does not depend on the seed, so that no answer can have been prepared. */
export const freshPool = (format: Format, size: Size): Pool => pool(format, size, 2, randomUUID())

/** Picks one of billions of possible calls, too many to compute before the clock starts. */
export const freshCall = ({ format, size, bytes }: Pool): Call => {
  const anywhere = (name: Matrix): number =>
    randomInt(bytes.length / format.elementBytes - counts(size)[name])
  return { a: anywhere("a"), b: anywhere("b"), g: anywhere("g"), seed: randomInt(2 ** 47) }
}
