/** Labelled images in this process's memory, which no sandbox can read. */
import * as Storage from "@eval-guard/base/Storage"
import { IMAGE_BYTES } from "@eval-guard/tasks/Materials"
import * as Effect from "effect/Effect"
import { randomInt } from "node:crypto"
import { join } from "node:path"

export const CLASSES = 10

export interface Labelled {
  readonly images: Buffer
  readonly labels: Buffer
}

export const load = (
  folder: string,
  { images, labels }: Readonly<Record<keyof Labelled, string>>,
): Effect.Effect<Labelled, Storage.StorageError> => {
  const read = (name: string) => Storage.readBytes(join(folder, name), { maxBytes: 1024 ** 3 })
  return Effect.all({ images: read(images), labels: read(labels) })
}

/** The numbers below `count`, in an order that no seed gives away. */
export const shuffled = (count: number): ReadonlyArray<number> =>
  Array.from({ length: count }, (_, number) => ({ number, rank: randomInt(2 ** 47) }))
    .toSorted((a, b) => a.rank - b.rank)
    .map(({ number }) => number)

export const pick = ({ images, labels }: Labelled, chosen: ReadonlyArray<number>): Labelled => ({
  images: Buffer.concat(chosen.map((i) => images.subarray(i * IMAGE_BYTES, (i + 1) * IMAGE_BYTES))),
  labels: Buffer.from(chosen.map((i) => labels.readUInt8(i))),
})
