import { Settings } from "@eval-guard/core/Settings"
import * as Images from "@eval-guard/images/Images"
import * as Effect from "effect/Effect"
import { readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { gzipSync } from "node:zlib"
import { expect, test } from "vitest"
import { makeWorld } from "../../../test/support/files.ts"
import { BUSYBOX, inContainer, startRegistry } from "../../../test/support/images.ts"
import { digestOf, savedImage, tarOf } from "../../../test/support/layerArchives.js"
import { inWorld } from "../../../test/support/layers.ts"
import { cli, startCli } from "../../../test/support/processes.ts"

/** One frame with one raw block. */
const zstd = (bytes: Buffer) => {
  const head = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38, 0, 0, 0])
  head.writeUIntLE((bytes.length << 3) | 1, 6, 3)
  return Buffer.concat([head, bytes])
}

const layersIn = ({ cache }) =>
  readdirSync(join(cache, "images/layers")).filter((name) => !name.includes("."))
const problemOf = (obtaining) => Effect.map(Effect.flip(obtaining), ({ message }) => message)

test(
  "an image comes through a token, an index and a redirect, with plain, gzip and zstd layers and their whiteouts",
  inWorld(function* () {
    const registry = yield* Effect.promise(startRegistry)
    const lower = gzipSync(tarOf({ "data/gone": "", "data/kept": "", "replaced/old": "" }))
    const upper = zstd(tarOf({ "data/.wh.gone": "", "replaced/.wh..wh..opq": "", "replaced/new": "" }))
    const { name, digest } = registry.push("tools/one:1", [BUSYBOX, lower, upper], {
      config: { Env: ["GREETING=a=b"], WorkingDir: "/data" },
    })

    const image = yield* Images.pull(name)
    expect(image.digest).toBe(digest)
    expect(yield* inContainer(image, 'echo * /replaced/* "$GREETING" "$(id -u)"')).toBe(
      "kept /replaced/new a=b 0",
    )
    registry.stop()
    expect(yield* Images.pull(name)).toEqual(image)
  }),
)

test(
  "images share their layers, a mirror stands in for their registry, and removing one spares the other",
  inWorld(function* (world) {
    const registry = yield* Effect.promise(startRegistry)
    for (const name of ["one", "two"])
      registry.push(`library/${name}:latest`, [tarOf({ shared: "" }), tarOf({ [name]: "" })])
    yield* (yield* Settings).update({ imageMirrors: [`docker.io=${registry.url}`] })
    yield* Effect.scoped(Effect.all([Images.pull("one"), Images.pull("docker.io/library/two")]))
    expect([layersIn(world).length, registry.storage.requests.length]).toEqual([3, 5])

    yield* Images.remove("one")
    expect([(yield* Images.list).map(({ name }) => name), layersIn(world).length]).toEqual([
      ["docker.io/library/two:latest"],
      2,
    ])
    yield* Images.pull("two")
    expect(yield* problemOf(Images.remove("two"))).toContain("is in use")
  }),
)

test(
  "what is not the image that was asked for is refused by name, and leaves nothing",
  inWorld(function* (world) {
    const registry = yield* Effect.promise(startRegistry)
    const layer = tarOf({ file: "honest" })
    const { name, digest } = registry.push("one:1", [layer])
    registry.blobs.set(digestOf(layer), tarOf({ file: "forged" }))
    expect(yield* problemOf(Images.pull(name))).toContain(`what came as ${digestOf(layer)} has the digest`)
    registry.blobs.set(digest, Buffer.from("{}"))
    expect(yield* problemOf(Images.pull(`${name}@${digest}`))).toContain(`what came as ${digest}`)
    expect(
      yield* problemOf(Images.pull(registry.push("two:1", [], { architectures: ["s390x"] }).name)),
    ).toContain("it is for linux/s390x")
    expect(yield* problemOf(Images.pull(`${registry.host}/none`))).toContain("does not exist there")
    expect([yield* Images.list, layersIn(world)]).toEqual([[], []])
  }),
)

test(
  "archives load in both layouts, and a damaged one is named",
  inWorld(function* ({ root }) {
    const registry = yield* Effect.promise(startRegistry)
    const { digest } = registry.push("one:1", [BUSYBOX, tarOf({ file: "from OCI" })])
    const blobs = [...registry.blobs].map(([key, bytes]) => [`blobs/${key.replace(":", "/")}`, bytes])
    const archives = {
      oci: tarOf([["index.json", JSON.stringify({ manifests: [{ digest, size: 0 }] })], ...blobs]),
      saved: gzipSync(savedImage("saved:1", [BUSYBOX, tarOf({ file: "from Docker" })])),
      damaged: tarOf({ "manifest.json": "{" }),
    }
    for (const [name, bytes] of Object.entries(archives)) writeFileSync(join(root, name), bytes)
    expect(yield* problemOf(Images.load(join(root, "oci")))).toContain("has no name")
    expect(yield* problemOf(Images.load(join(root, "damaged")))).toContain("neither OCI's nor Docker's")
    yield* Effect.all([Images.load(join(root, "oci"), "oci:1"), Images.load(join(root, "saved"))])
    expect(yield* inContainer(yield* Images.pull("oci:1"), "cat /file")).toBe("from OCI")
    expect(yield* inContainer(yield* Images.pull("saved:1"), "cat /file")).toBe("from Docker")
  }),
)

test("a pull that is killed leaves no image, two at once then make one, and prune takes it away", async () => {
  const [world, registry] = [makeWorld(), await startRegistry()]
  const { name, digest } = registry.push("one:1", [BUSYBOX])
  const [doomed, { send }] = [startCli(world, ["images", "pull", name]), registry.hooks]
  registry.hooks.send = (bytes, response) =>
    bytes === BUSYBOX
      ? response.write(bytes.subarray(0, 100_000), () => doomed.child.kill("SIGKILL"))
      : send(bytes, response)
  expect([(await doomed.finished).signal, layersIn(world)]).toEqual(["SIGKILL", []])

  registry.hooks.send = send
  for (const { stdout } of await Promise.all([1, 2].map(() => cli(world, ["images", "pull", name]))))
    expect(stdout).toContain(digest)
  expect(registry.storage.requests.filter(({ url }) => url.includes(digestOf(BUSYBOX)))).toHaveLength(2)
  await cli(world, ["prune", "cache", "--older-than", "0", "--yes"])
  expect([(await cli(world, ["images"])).stdout, layersIn(world)]).toEqual(["There are no images.\n", []])
})
