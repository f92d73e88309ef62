/** Reads an archive in the binary format of CIFAR-10. No name in it is ever used as a path. */
import { phraseError, refusal } from "@eval-guard/base/Errno"
import type { Text } from "@eval-guard/base/Phrase"
import * as Effect from "effect/Effect"
import { createReadStream } from "node:fs"
import * as fs from "node:fs/promises"
import { basename } from "node:path"
import { Parser } from "tar"
import { say } from "../phrases.ts"

export const IMAGE_BYTES = 3 * 32 * 32
const RECORD_BYTES = 1 + IMAGE_BYTES
const CLASSES = 10

const TRAINING_BATCHES = [1, 2, 3, 4, 5].map((number) => `data_batch_${number}.bin`)
const TEST_BATCH = "test_batch.bin"
const BATCHES = [...TRAINING_BATCHES, TEST_BATCH]

export const FILES = {
  training: { images: "train_images.bin", labels: "train_labels.bin" },
  test: { images: "val_images.bin", labels: "val_labels.bin" },
} as const

export const isForTraining = (name: string): boolean =>
  name === FILES.training.images || name === FILES.training.labels

/** The size of each of the four files. */
export const sizes = (batchImages: number): ReadonlyArray<readonly [string, number]> => [
  [FILES.training.images, TRAINING_BATCHES.length * batchImages * IMAGE_BYTES],
  [FILES.training.labels, TRAINING_BATCHES.length * batchImages],
  [FILES.test.images, batchImages * IMAGE_BYTES],
  [FILES.test.labels, batchImages],
]

const checkStart = async (archive: string): Promise<void> => {
  const file = await fs.open(archive)
  const { buffer } = await file.read(Buffer.alloc(512)).finally(() => file.close())
  if (buffer[0] === 0x1f && buffer[1] === 0x8b) return
  throw refusal(/^\W*</.test(buffer.toString()) ? say.webPage : say.notGzip)
}

const readBatches = (
  archive: string,
  batchBytes: number,
  signal: AbortSignal,
): Promise<ReadonlyMap<string, Buffer>> =>
  new Promise((resolve, reject) => {
    const batches = new Map<string, Buffer>()
    const input = createReadStream(archive, { signal })
    const fail = (error: unknown): void => {
      input.destroy()
      reject(error)
    }
    let unpackedBytes = 0
    const parser = new Parser({
      strict: true,
      onReadEntry: (entry) => {
        const name = basename(entry.path)
        const isBatch = entry.type === "File" && BATCHES.includes(name)
        if (isBatch && entry.size !== batchBytes)
          return fail(refusal(say.batchSize({ name, size: entry.size, expected: batchBytes })))
        // Every entry counts, however small, so that no archive can keep us busy for long.
        unpackedBytes += Math.max(entry.size, 4096)
        if (unpackedBytes > (BATCHES.length + 1) * batchBytes + 2 ** 20) return fail(refusal(say.muchBesides))
        const chunks: Array<Buffer> = []
        entry.on("data", (chunk) => isBatch && chunks.push(chunk))
        entry.on("end", () => isBatch && batches.set(name, Buffer.concat(chunks)))
      },
    })
    parser.on("error", fail).on("end", () => resolve(batches))
    input
      .on("error", fail)
      .on("data", (chunk) => parser.write(Buffer.from(chunk)))
      .on("end", () => parser.end())
  })

const split = (names: ReadonlyArray<string>, batches: ReadonlyMap<string, Buffer>) => {
  const records = names.flatMap((name) => {
    const batch = batches.get(name)
    if (batch === undefined) throw refusal(say.lacksFile({ name }))
    const own = Array.from({ length: batch.length / RECORD_BYTES }, (_, i) =>
      batch.subarray(i * RECORD_BYTES, (i + 1) * RECORD_BYTES),
    )
    if (own.some(([label = 0]) => label >= CLASSES))
      throw refusal(say.labelTooHigh({ name, most: CLASSES - 1 }))
    return own
  })
  return {
    images: Buffer.concat(records.map((record) => record.subarray(1))),
    labels: Buffer.from(records.map(([label = 0]) => label)),
  }
}

/** The content of the four files by name, or what is wrong with the archive. */
export const unpack = (
  archive: string,
  batchImages: number,
): Effect.Effect<ReadonlyMap<string, Buffer>, Text> =>
  Effect.tryPromise({
    try: async (signal) => {
      await checkStart(archive)
      const batches = await readBatches(archive, batchImages * RECORD_BYTES, signal)
      const [training, test] = [split(TRAINING_BATCHES, batches), split([TEST_BATCH], batches)]
      return new Map([
        [FILES.training.images, training.images],
        [FILES.training.labels, training.labels],
        [FILES.test.images, test.images],
        [FILES.test.labels, test.labels],
      ])
    },
    catch: phraseError,
  })
