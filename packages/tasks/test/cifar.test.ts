import { Progress } from "@eval-guard/base/Progress"
import type { Sources } from "@eval-guard/core/Sources"
import { Catalog } from "@eval-guard/tasks/Catalog"
import { Installer } from "@eval-guard/tasks/Installer"
import * as Materials from "@eval-guard/tasks/Materials"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Runtime from "effect/Runtime"
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs"
import type { RequestListener } from "node:http"
import { join } from "node:path"
import { expect, test } from "vitest"
import { BATCH_IMAGES, batchOf, makeArchive, serving, smallCifarTask } from "../../../test/support/cifar.ts"
import { listTree, makeWorld, writeTree } from "../../../test/support/files.ts"
import { everything } from "../../../test/support/layers.ts"
import { startCli, until } from "../../../test/support/processes.ts"
import { proxyTo, serve } from "../../../test/support/servers.ts"

const COMPLETE = ["source.json", "train_images.bin", "train_labels.bin", "val_images.bin", "val_labels.bin"]

/** The mirror plays each of `scenes` once, and then serves the official archive. */
const setUp = async (scenes: (archive: Buffer) => Array<RequestListener> = () => []) => {
  const [world, archive] = [makeWorld(), makeArchive()]
  const [toPlay, ranges, percents] = [scenes(archive), [], []]
  const mirror = await serve((request, response) => {
    ranges.push(request.headers.range)
    ;(toPlay.shift() ?? serving(archive))(request, response)
  })
  const task = smallCifarTask(world.root, mirror.url, archive)
  const run = (effect, signal?: AbortSignal) =>
    Effect.runPromise(
      effect.pipe(
        Effect.scoped,
        Effect.provideService(Progress, (event) =>
          Effect.sync(() => event.type === "percent" && percents.push(event.percent)),
        ),
        Effect.provide(everything(world)),
      ),
      { signal },
    )
  const folder = join(world.cache, "cifar10")
  const partial = join(folder, "archive.part")
  return {
    world,
    archive,
    mirror,
    ranges,
    percents,
    task,
    folder,
    lock: join(folder, ".download.lock"),
    isHalfway: () => existsSync(partial) && statSync(partial).size >= Math.floor(archive.length / 2),
    install: (sources: Sources = {}, workspace = world.workspace, signal?: AbortSignal) =>
      run(
        Effect.flatMap(Installer, ({ install }) => install({ task, workspace, sources })),
        signal,
      ),
    isOfficial: async () =>
      (
        await run(
          Effect.flatMap(
            Effect.flatMap(Catalog, ({ find }) => find(task)),
            (found) => Materials.obtain(found),
          ),
        )
      ).dataset.official,
  }
}

const half =
  (archive: Buffer, then: "stalls" | "breaks"): RequestListener =>
  (_, response) =>
    response
      .writeHead(200, { "content-length": archive.length })
      .write(
        archive.subarray(0, archive.length / 2),
        () => then === "breaks" && setTimeout(() => response.destroy(), 200),
      )

const wasInterrupted = (failure) => Cause.isInterrupted(failure[Runtime.FiberFailureCauseId])

test("an install follows a redirect through its own proxy, gets only the training images, and fills the cache once", async () => {
  const { world, mirror, folder, percents, install, isOfficial } = await setUp(() => [
    (_, response) => response.writeHead(302, { location: "/moved" }).end(),
  ])
  const [own, other] = [await serve(proxyTo(mirror)), await serve(proxyTo(mirror))]
  await install({
    cifarMirror: "Cave",
    cifarProxy: `ada:s3cret@${own.host}`,
    gitProxy: other.host,
    pipProxy: other.host,
  })
  expect(own.requests).toEqual(
    ["cave", "moved"].map((path) => ({ url: `${mirror.url}/${path}`, credentials: "ada:s3cret" })),
  )
  expect([other.requests, readdirSync(folder), await isOfficial()]).toEqual([[], COMPLETE, true])
  expect(percents).toContain(100)

  expect(listTree(world.workspace)).toEqual([
    "CMakeLists.txt",
    "OPERATORS.md",
    "TASK.md",
    "data",
    "data/train_images.bin",
    "data/train_labels.bin",
    "src",
    "src/in_memory.hpp",
  ])
  const lastImage = readFileSync(join(world.workspace, "data/train_images.bin")).subarray(-3072)
  expect(lastImage.equals(batchOf("data_batch_5.bin").subarray(-3072))).toBe(true)
  expect([...readFileSync(join(folder, "val_labels.bin"))]).toEqual(
    Array.from({ length: BATCH_IMAGES }, (_, i) => i % 10),
  )

  mirror.stop()
  await install({}, join(world.root, "again"))
  rmSync(join(folder, "source.json"))
  expect(await isOfficial()).toBe(null)
})

test.each(["breaks", "stalls"] as const)("a download that %s is resumed", async (then) => {
  const { archive, ranges, install, isOfficial } = await setUp((bytes) => [half(bytes, then)])
  await install({ stallSeconds: 1 })
  expect([ranges, await isOfficial()]).toEqual([
    [undefined, `bytes=${Math.floor(archive.length / 2) - 1}-`],
    true,
  ])
})

test("a server that cannot resume starts the download again", async () => {
  const { install, isOfficial } = await setUp((bytes) => [
    half(bytes, "breaks"),
    (_, response) => response.end(bytes),
  ])
  await install()
  expect(await isOfficial()).toBe(true)
})

const sends =
  (bytes: Buffer | string): RequestListener =>
  (_, response) =>
    response.end(bytes)

test.each<[string, () => RequestListener, string]>([
  ["an HTML error page", () => sends("<!doctype html><p>Try later"), "it is a web page"],
  ["an error status", () => (_, response) => response.writeHead(404).end("gone"), "the status 404"],
  ["a truncated file", () => sends(makeArchive().subarray(0, 50_000)), "gave no CIFAR-10 archive"],
  [
    "an archive that lacks a batch",
    () => sends(makeArchive({ "test_batch.bin": undefined })),
    "it has no test_batch.bin",
  ],
  [
    "a short batch",
    () => sends(makeArchive({ "data_batch_2.bin": Buffer.alloc(3073) })),
    "data_batch_2.bin has 3073 bytes",
  ],
  [
    "an eleventh class",
    () => sends(makeArchive({ "test_batch.bin": batchOf("").fill(10, 0, 1) })),
    "a label above 9",
  ],
  ["a bomb", () => sends(makeArchive({ bomb: Buffer.alloc(20_000_000) })), "much besides the six batches"],
])("%s is refused, even from a custom mirror, and leaves no lock and no file", async (_, scene, message) => {
  const { world, mirror, folder, install } = await setUp(() => [scene()])
  await expect(install({ cifarMirror: `${mirror.url}/custom` })).rejects.toThrow(message)
  expect([readdirSync(folder), listTree(world.workspace)]).toEqual([[], []])
})

test("another archive is refused from a known mirror, and from a custom one is used safely and marked", async () => {
  const other = makeArchive({ "test_batch.bin": batchOf("other") }, "../../../escaped")
  const { world, mirror, folder, install, isOfficial } = await setUp(() => [sends(other), sends(other)])
  await expect(install()).rejects.toThrow("which is not the official one")
  await install({ cifarMirror: `${mirror.url}/custom` })
  expect([readdirSync(folder), await isOfficial()]).toEqual([COMPLETE, false])
  expect(listTree(world.root).filter((path) => path.includes("escaped"))).toEqual([])
})

test("a second install is told to wait and leaves the first one's lock, which cancelling removes", async () => {
  const { world, lock, ranges, isHalfway, install } = await setUp((bytes) => [half(bytes, "stalls")])
  const cancel = new AbortController()
  const first = install({}, world.workspace, cancel.signal)
  await until(isHalfway)
  await expect(install({}, join(world.root, "second"))).rejects.toThrow(
    `Wait for it, or if there is none, delete ${lock}`,
  )
  expect(existsSync(lock)).toBe(true)

  cancel.abort()
  await expect(first).rejects.toSatisfy(wasInterrupted)
  expect([existsSync(lock), listTree(world.workspace)]).toEqual([false, []])
  await install()
  expect(ranges[1]).toMatch(/^bytes=/)
})

test("a lock that was replaced meanwhile is another's, and so is one that we did not write", async () => {
  const { world, folder, lock, isHalfway, install } = await setUp((bytes) => [half(bytes, "stalls")])
  const cancel = new AbortController()
  const first = install({}, world.workspace, cancel.signal)
  await until(isHalfway)
  rmSync(lock)
  writeTree(folder, { ".download.lock": "pid=999999 host=elsewhere" })
  cancel.abort()
  await expect(first).rejects.toSatisfy(wasInterrupted)
  await expect(install()).rejects.toThrow("Another process is downloading")
  expect(readFileSync(lock, "utf8")).toBe("pid=999999 host=elsewhere")
})

test("the stale lock of a download that was killed does not stop the next", async () => {
  const { world, task, folder, lock, isHalfway, install } = await setUp((bytes) => [half(bytes, "stalls")])
  const { child, finished } = startCli(world, ["install", task, "ws"])
  await until(isHalfway)
  child.kill("SIGKILL")
  await finished
  expect(existsSync(lock)).toBe(true)
  await install()
  expect(readdirSync(folder)).toEqual(COMPLETE)
})
