import * as Pruning from "@eval-guard/runtime/Pruning"
import * as Effect from "effect/Effect"
import { chmodSync, lstatSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { inWorld } from "../../../test/support/layers.ts"
import { toyTask } from "../../../test/support/tasks.ts"
import { Runner } from "../src/Runner.ts"
import { Runs } from "../src/Runs.ts"

test(
  "runs store a starting file once, and never take another file for it",
  inWorld(function* (world) {
    const task = toyTask(world, { "workspace/data": "original" })
    const [runner, runs] = yield* Effect.all([Runner, Runs])
    const attempt = (script) =>
      Effect.map(runner.run({ task, agent: { kind: "command", argv: ["sh", "-c", script] } }), ({ id }) => ({
        id,
        data: join(runs.submission(id), "data"),
      }))
    const [first, second, touched] = yield* Effect.forEach(
      ["echo 1 > answer", "echo 42 > answer", "touch data"],
      attempt,
    )
    const [a, b, c] = [first, second, touched].map(({ data }) => lstatSync(data))
    expect([a.ino === b.ino, a.ino === c.ino, b.mode & 0o200]).toEqual([true, false, 0])

    chmodSync(first.data, 0o644)
    writeFileSync(first.data, "tampered")
    utimesSync(first.data, a.atime, a.mtime)
    const later = yield* attempt("true")
    expect(readFileSync(later.data, "utf8")).toBe("original")
    expect((yield* runner.grade(later.id)).result.status).toBe("graded")

    yield* Pruning.prune({ kinds: ["runs"], days: -1, remove: true })
    expect(readdirSync(join(world.state, "shared"))).toEqual([])
  }),
)
