import { Settings } from "@eval-guard/core/Settings"
import * as TimedSession from "@eval-guard/core/TimedSession"
import * as Effect from "effect/Effect"
import { expect, test } from "vitest"
import { readFileSync } from "node:fs"
import { rename } from "node:fs/promises"
import { join } from "node:path"
import { inWorld } from "../support/layers.ts"
import { cli } from "../support/processes.ts"

test(
  "a timed session keeps as much output as the settings say",
  inWorld(function* ({ workspace }) {
    yield* (yield* Settings).update({ outputKilobytes: 1 })
    const session = yield* TimedSession.open({ workspace, minutes: 5 })
    expect((yield* session.run(["head", "-c", "5120", "/dev/zero"])).stdout.droppedBytes).toBe(4096)
  }),
)

test(
  "a refused path with any of Unicode's line ends in it is recorded whole",
  inWorld(function* (world) {
    const path = `${world.canary}\u2028\u2029\u0085\r`
    const { status, stdout } = yield* Effect.promise(async () => {
      await rename(world.canary, path)
      return cli(world, ["exec", "ws", "--audit", "audit", "--", "sh", "-c", 'cat "$0"; exit 7', path])
    })
    expect([status, stdout]).toEqual([7, ""])
    expect(JSON.parse(readFileSync(join(world.root, "audit"), "utf8")).target).toBe(path)
  }),
)
