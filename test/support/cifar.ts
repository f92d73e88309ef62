/** A small archive in the format of CIFAR-10, and Neural-CIFAR cut down to it. */
import { createHash } from "node:crypto"
import { readdirSync } from "node:fs"
import type { RequestListener } from "node:http"
import { join } from "node:path"
import { create } from "tar"
import { tempFolder, writeTree } from "./files.ts"

export const BATCH_IMAGES = 120
const BATCHES = [1, 2, 3, 4, 5].map((number) => `data_batch_${number}.bin`).concat("test_batch.bin")

/** Labels count upwards, and each class has a colour of its own under the noise. */
export const batchOf = (name: string) => {
  const noise = createHash("shake128", { outputLength: 4099 }).update(name).digest()
  const batch = Buffer.alloc(BATCH_IMAGES * 3073)
  for (let image = 0; image < BATCH_IMAGES; image++) {
    const [label, start] = [image % 10, image * 3073 + 1]
    const colour = [1, 3, 9].map((place) => 100 * (Math.floor(label / place) % 3))
    batch[start - 1] = label
    for (let pixel = 0; pixel < 3072; pixel++)
      batch[start + pixel] = colour[pixel >> 10] + (noise[(start + pixel) % noise.length] % 40)
  }
  return batch
}

/** A file given as `undefined` is left out. */
export const makeArchive = (
  changes: Record<string, Uint8Array | undefined> = {},
  prefix = "cifar-10-batches-bin",
): Buffer => {
  const files = { ...Object.fromEntries(BATCHES.map((name) => [name, batchOf(name)])), ...changes }
  const cwd = writeTree(
    tempFolder(),
    Object.fromEntries(Object.entries(files).filter(([, content]) => content)),
  )
  return create(
    { cwd, prefix, gzip: { level: 1 }, sync: true, portable: true, noMtime: true, preservePaths: true },
    readdirSync(cwd),
  ).read()
}

/** Serves bytes, whole or from a `Range`. */
export const serving =
  (bytes: Buffer): RequestListener =>
  ({ headers }, response) => {
    const start = Number(/bytes=(\d+)-/.exec(headers.range ?? "")?.[1] ?? 0)
    const range = headers.range && { "content-range": `bytes ${start}-${bytes.length - 1}/${bytes.length}` }
    response
      .writeHead(range ? 206 : 200, { ...range, "content-length": bytes.length - start })
      .end(bytes.subarray(start))
  }

/** Both known mirrors are `mirror`, and `official` is the archive whose checksum the task has. */
export const smallCifarTask = (
  root: string,
  mirror: string,
  official: Buffer,
  files: Record<string, string | Uint8Array> = {},
) =>
  writeTree(join(root, "tasks", "small-cifar"), {
    "task.toml": `extends = "neural-cifar"
[dataset]
sha256 = "${createHash("sha256").update(official).digest("hex")}"
batch_images = ${BATCH_IMAGES}
mirrors = { toronto = "${mirror}/toronto", cave = "${mirror}/cave" }
[cifar]
timed_rounds = 1
inference_rounds = 2`,
    ...files,
  })
