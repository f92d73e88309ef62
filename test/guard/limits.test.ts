import { Locations } from "@eval-guard/base/Locations"
import * as Guard from "@eval-guard/core/Guard"
import * as Settings from "@eval-guard/core/Settings"
import * as Backends from "@eval-guard/runtime/Backends"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { makeWorld, type World, writeTree } from "../support/files.ts"

const run = (world: World, settings: Settings.Changes, script: string, backend: Backends.Name = "bwrap") =>
  Effect.gen(function* () {
    const session = yield* (yield* Guard.Guard).open({ workspace: world.workspace })
    return { ...(yield* session.run(["bash", "-c", script])), audit: yield* session.audit }
  }).pipe(
    Effect.scoped,
    Effect.provide(
      Guard.layer.pipe(Layer.provide(Backends.layer(backend)), Layer.provide(Settings.layerMemory(settings))),
    ),
    Effect.provideService(Locations, world),
    Effect.runPromise,
  )

test.for(Backends.NAMES)("%s: the settings limit an agent's memory and output", async (backend) => {
  const script =
    "{ python3 -c 'all = bytearray(100 << 20); __import__(\"time\").sleep(60)'; } 2> /dev/null; echo $? >&2; head -c 5000 /dev/zero"
  const { stdout, stderr } = await run(
    makeWorld(),
    { memoryMegabytes: 64, outputKilobytes: 2 },
    script,
    backend,
  )
  expect([stderr.text, stdout.droppedBytes]).toEqual(["137\n", 5000 - 2048])
})

test("the settings limit an agent's processes and temporary space, and can switch the recorder off", async () => {
  const world = makeWorld()
  const script = `cat ${world.canary}; head -c 2M /dev/zero > /tmp/big; sh -c 'for n in $(seq 400); do sleep 600 & done'`
  const { stderr, audit } = await run(
    world,
    { maxProcesses: 20, temporaryMegabytes: 1, recorder: "none" },
    script,
  )
  expect(stderr.text).toMatch(/No space left[^]*fork/)
  expect(audit.refusals).toEqual([])
})

// A plain folder stands for the cgroup, so this shows what is asked of the kernel and not that it obeys.
test.for(Backends.NAMES)(
  "%s: a delegated cgroup gets the limits and the sandbox, and a wrong one stops it",
  async (backend) => {
    const world = makeWorld()
    const settings = {
      memoryMegabytes: 64,
      maxProcesses: 99,
      cgroup: writeTree(join(world.root, "cgroup"), {}),
    }
    await run(world, settings, ":", backend)
    const own = join(settings.cgroup, readdirSync(settings.cgroup)[0])
    expect(
      Object.fromEntries(readdirSync(own).map((name) => [name, readFileSync(join(own, name), "utf8")])),
    ).toEqual({
      "cgroup.procs": expect.stringMatching(/^\d+$/),
      "memory.max": `${64 * 2 ** 20}`,
      "memory.swap.max": "0",
      "pids.max": "99",
    })
    await expect(run(world, { ...settings, cgroup: "/nowhere" }, ":", backend)).rejects.toThrow(
      "cannot make a cgroup beneath /nowhere",
    )
  },
)
