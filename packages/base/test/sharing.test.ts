/** Files that several processes and several releases share. */
import * as Lock from "@eval-guard/base/Lock"
import * as Storage from "@eval-guard/base/Storage"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { tempFolder, writeTree } from "../../../test/support/files.ts"

test("asking whether a lock is held creates nothing, and makes no taker fail", () =>
  Effect.gen(function* () {
    const folder = tempFolder()
    const path = join(folder, "lock")
    expect([yield* Lock.isHeld(path), readdirSync(folder)]).toEqual([false, []])

    // This is another process in the instant of asking.
    const asking = Effect.scoped(Effect.zipRight(Lock.tryHold(path, "shared"), Effect.sleep(100)))
    const [, taken] = yield* Effect.all([asking, Effect.delay(Lock.tryAcquire(path), 10)], { concurrency: 2 })
    expect([taken, yield* Lock.isHeld(path), yield* Lock.tryAcquire(path)]).toEqual([true, true, false])
  }).pipe(Effect.scoped, Effect.runPromise))

test("a file of any earlier format is migrated as it is read, and stays as it is until it is written", () =>
  Effect.gen(function* () {
    const document = Storage.document(Schema.Struct({ millis: Schema.Number }), [
      ({ minutes }) => ({ seconds: 60 * minutes }),
      ({ seconds }) => ({ millis: 1000 * seconds }),
    ])
    const files = {
      1: '{ "formatVersion": 1, "minutes": 1 }',
      2: '{ "formatVersion": 2, "seconds": 60 }',
      3: '{ "formatVersion": 3, "millis": 60000 }',
    }
    const folder = writeTree(tempFolder(), { ...files, 4: '{ "formatVersion": 4, "millis": 1 }' })
    for (const [name, text] of Object.entries(files)) {
      expect(yield* Effect.flatten(document.read(join(folder, name)))).toEqual({ millis: 60_000 })
      expect(readFileSync(join(folder, name), "utf8")).toBe(text)
    }
    expect((yield* Effect.flip(document.read(join(folder, "4")))).message).toContain("format 4")
    yield* document.write(join(folder, "1"), { millis: 1 })
    expect(JSON.parse(readFileSync(join(folder, "1"), "utf8"))).toEqual({ formatVersion: 3, millis: 1 })
  }).pipe(Effect.runPromise))
