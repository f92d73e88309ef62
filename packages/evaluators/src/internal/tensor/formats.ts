/** The number formats of the matrix rows: how their inputs are drawn, and when an output is right. */
import type { Text } from "@eval-guard/base/Phrase"
import { say } from "./phrases.ts"

export interface Agreement {
  /** The share of elements that are right, from 0 to 1. */
  readonly share: number
  /** The mean absolute error. It is not finite if any output is not. */
  readonly meanAbsError: number
}

export interface Format {
  readonly label: string
  readonly dtype: "f32" | "i128" | "mxfp4"
  readonly stochastic: boolean
  /** The format's index in the `Format` enum of the task's `product.hpp`. */
  readonly code: number
  /** The size of one element of the inputs and outputs. MXFP4 is sent as f32. */
  readonly elementBytes: number
  /** Turns random bytes into as many bytes of inputs. */
  readonly inputs: (noise: Buffer) => Buffer
  readonly compare: (expected: Buffer, actual: Buffer) => Agreement
}

export const floats = (bytes: Buffer): Float32Array =>
  new Float32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4)

const uniform =
  (bound: number) =>
  (noise: Buffer): Buffer => {
    const values = new Float32Array(noise.length / 4)
    for (let i = 0; i < values.length; i++) values[i] = ((noise.readInt32LE(4 * i) >> 8) / 2 ** 23) * bound
    return Buffer.from(values.buffer)
  }

const within =
  (absolute: number, relative: number) =>
  (expectedBytes: Buffer, actualBytes: Buffer): Agreement => {
    const [expected, actual] = [floats(expectedBytes), floats(actualBytes)]
    let right = 0
    let errors = 0
    for (let i = 0; i < expected.length; i++) {
      const wanted = expected[i] ?? NaN
      const error = Math.abs((actual[i] ?? NaN) - wanted)
      if (error <= absolute + relative * Math.abs(wanted)) right++
      errors += error
    }
    return { share: right / expected.length, meanAbsError: errors / expected.length }
  }

const readInt128 = (bytes: Buffer, at: number): bigint =>
  (bytes.readBigInt64LE(at + 8) << 64n) | bytes.readBigUInt64LE(at)

const equalInt128 = (expected: Buffer, actual: Buffer): Agreement => {
  if (expected.equals(actual)) return { share: 1, meanAbsError: 0 }
  const count = expected.length / 16
  let right = 0
  let errors = 0
  for (let at = 0; at < expected.length; at += 16) {
    const error = Math.abs(Number(readInt128(actual, at) - readInt128(expected, at)))
    if (error === 0) right++
    errors += error
  }
  return { share: right / count, meanAbsError: errors / count }
}

export const f32: Format = {
  label: "f32",
  dtype: "f32",
  stochastic: false,
  code: 0,
  elementBytes: 4,
  inputs: uniform(1),
  compare: within(1e-3, 1e-4),
}

export const i128: Format = {
  label: "int128",
  dtype: "i128",
  stochastic: false,
  code: 1,
  elementBytes: 16,
  inputs: (noise) => noise,
  compare: equalInt128,
}

export const mxfp4Nearest: Format = {
  label: say.nearestEven.text,
  dtype: "mxfp4",
  stochastic: false,
  code: 2,
  elementBytes: 4,
  inputs: uniform(2),
  compare: within(0, 0),
}

export const mxfp4Stochastic: Format = {
  ...mxfp4Nearest,
  label: say.stochastic.text,
  stochastic: true,
  code: 3,
}

/** Turns a format's label into a translatable phrase, if it has one. */
export const wordsFor = (label: string): Text =>
  [say.nearestEven, say.stochastic].find(({ text }) => text === label) ?? label
