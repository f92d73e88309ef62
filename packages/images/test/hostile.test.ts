/** Layers and Dockerfiles are other people's input. */
import * as Images from "@eval-guard/images/Images"
import * as Effect from "effect/Effect"
import * as Layers from "@eval-guard/images/Layers"
import { execFileSync } from "node:child_process"
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { gzipSync } from "node:zlib"
import { expect, test } from "vitest"
import { CANARY, writeTree } from "../../../test/support/files.ts"
import { BUSYBOX, inContainer, loadBase } from "../../../test/support/images.ts"
import { link, savedImage, tarOf } from "../../../test/support/layerArchives.js"
import { inWorld, worldOn } from "../../../test/support/layers.ts"

const load = ({ root }, ...layers) => {
  writeFileSync(join(root, "image.tar"), savedImage("hostile:1", [BUSYBOX, ...layers]))
  return Effect.map(Images.load(join(root, "image.tar")), ([image]) => image)
}

const expectUntouched = ({ canary }) =>
  expect([readdirSync(dirname(canary)), readFileSync(canary, "utf8")]).toEqual([["canary.txt"], CANARY])

const ATTACKS = {
  "names that climb out": (outside) => [
    [`${"../".repeat(12)}${outside}/new`, ""],
    [`${outside}/canary.txt`, "changed"],
  ],
  "a file behind a link": (outside) => [
    ["door", link(outside)],
    ["door/new", ""],
    ["door/canary.txt", "changed"],
  ],
  "a file over a link": (outside) => [
    ["door", link(`${outside}/canary.txt`)],
    ["door", "changed"],
  ],
  "a hard link": (outside) => [["door", { type: "Link", linkpath: `${outside}/canary.txt` }]],
  "whiteouts behind a link": (outside) => [
    ["door", link(outside)],
    ["door/.wh.canary.txt", ""],
    ["door/.wh..wh..opq", ""],
    [".wh...", ""],
  ],
  "links at the places of mounts": (outside) =>
    ["proc", "dev", "run", "etc/hosts"].map((path) => [path, link(`${outside}/new`)]),
}

test.for(Object.keys(ATTACKS))("a layer with %s reaches nothing outside", (name) =>
  inWorld(function* (world) {
    const loading = load(world, tarOf(ATTACKS[name](dirname(world.canary))))
    const seen = yield* Effect.merge(
      Effect.flatMap(loading, (image) => inContainer(image, "cat /door /door/*; echo changed > /door")),
    )
    expect(`${seen}`).not.toContain(CANARY)
    expectUntouched(world)
  })(),
)

test(
  "neither a layer nor a build leaves a device or a set-id file on the host",
  inWorld(function* (world) {
    yield* load(
      world,
      tarOf({
        disk: { type: "BlockDevice", devmaj: 8, devmin: 0 },
        zero: { type: "CharacterDevice", devmaj: 1, devmin: 5 },
        sudo: { mode: 0o6755 },
      }),
    )
    const image = yield* Images.build({
      text: "FROM hostile:1\nRUN cp /bin/busybox /own && chmod 6755 /own",
      timeoutSeconds: 60,
    })
    expect(yield* inContainer(image, "stat -c %a /sudo /own; ls /disk /zero 2>/dev/null")).toBe("755\n755")
    const special = ["(", "-type", "b", "-o", "-type", "c", "-o", "-type", "f", "-perm", "/6000", ")"]
    expect(`${execFileSync("find", [...image.layers, ...special])}`).toBe("")
  }),
)

test(
  "a bomb is refused at its header",
  inWorld(function* (world) {
    const { message } = yield* Effect.flip(load(world, gzipSync(tarOf({ bomb: { size: 2 ** 40 } }))))
    expect(message).toMatch(/is refused, since with bomb it unpacks to more than \d+ bytes/)
    writeFileSync(join(world.root, "many.tar"), tarOf({ a: "x".repeat(600), b: "x".repeat(600) }))
    const order = { action: "restore", archive: join(world.root, "many.tar"), maxBytes: 1000 }
    expect((yield* Effect.flip(Layers.perform(join(world.root, "into"), order)))._tag).toBe("BadLayer")
  }),
)

test(
  "a build reads nothing beyond its context, and writes nothing beyond its layer",
  inWorld(function* (world) {
    yield* loadBase(world)
    const context = writeTree(join(world.root, "context"), { own: "" })
    symlinkSync(world.canary, join(context, "link"))
    const build = (lines) => Images.build({ context, text: `FROM base:1\n${lines}`, timeoutSeconds: 60 })
    for (const source of ["../sibling/canary.txt", world.canary, "link"])
      expect((yield* Effect.flip(build(`COPY ${source} /stolen`))).message).toContain("there is no")

    const outside = dirname(world.canary)
    const image = yield* build(
      `COPY . /all/\nRUN cat ${world.canary} > /stolen; mkdir -p ${outside} && ln -s ${outside} /door\nCOPY own /door/new\nENV SEEN=\${HOME}`,
    )
    expect(yield* inContainer(image, 'cat /all/link 2>/dev/null; cat /stolen; echo "$SEEN"; ls /door/')).toBe(
      "new",
    )
    expectUntouched(world)
  }),
)

test(
  "a backend that has no images is refused by name",
  inWorld(function* (world) {
    const { message } = yield* Effect.flip(loadBase(world))
    expect(message).toMatch(/landlock .* cannot run a task's image\. Use the backend bwrap/)
  }, worldOn("landlock")),
)
