import { Catalog } from "@eval-guard/tasks/Catalog"
import * as Effect from "effect/Effect"
import { mkdtempSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { type World, writeTree } from "../../../../test/support/files.ts"
import { inWorld } from "../../../../test/support/layers.ts"
import { isolationFor } from "../../src/internal/isolation.ts"
import * as InMemory from "../../src/internal/operators/inMemory.ts"

const READY = 'echo "in-memory ready"; read folder'
const DONE = 'echo "in-memory done"'
const COPY = 'cat "$folder/x" 1<> out'

/** Gives what the script left in `out`, or why it was not timed. */
const time = ({ root }: World, script: string, seconds = 60) =>
  Effect.gen(function* () {
    const isolation = yield* isolationFor(yield* (yield* Catalog).find("neural-fp32"))
    const folder = writeTree(mkdtempSync(join(root, "call-")), { "shared/out": "....", "in/x": "real" })
    const [shared, out] = [join(folder, "shared"), join(folder, "shared/out")]
    return yield* InMemory.time(
      isolation,
      { argv: ["sh", "-c", script], cwd: shared },
      { shared, inputs: join(folder, "in"), outputs: [out] },
      seconds,
    ).pipe(
      Effect.map(() => readFileSync(out, "utf8")),
      Effect.catchTag("NotTimed", ({ what, mayBeMachine }) => Effect.succeed([what.text, mayBeMachine])),
    )
  })

test(
  "the inputs are out of reach until the clock runs",
  inWorld(function* (world) {
    const script = `cat ../in/x */x 2>/dev/null | grep real && exit 1; echo chatter; ${READY}; ${COPY}; ${DONE}`
    expect(yield* time(world, script)).toBe("real")
  }),
)

test(
  "an output that was not final when the clock stopped earns no time",
  inWorld(function* (world) {
    // The file that the grader holds open never changes: another has taken its name.
    expect(yield* time(world, `${READY}; rm out; ${COPY}; ${DONE}`)).toEqual([
      "said that it was done before its outputs were final",
      false,
    ])
    expect(yield* time(world, `${READY}; ln -sf "$folder/x" out; ${DONE}`)).toEqual([
      "removed or spoiled the files that it shares with the grader",
      false,
    ])
  }),
)

test(
  "a hang or a SIGKILL may be the machine's doing, and a crash is not",
  inWorld(function* (world) {
    expect(yield* time(world, `${READY}; kill -SEGV $$`)).toEqual(["was ended by SIGSEGV", false])
    expect(yield* time(world, `${READY}; kill -KILL $$`)).toEqual(["was ended by SIGKILL", true])
    expect(yield* time(world, "sleep 1000", 0.2)).toEqual(["did not answer within 0.2 s", true])
  }),
)
