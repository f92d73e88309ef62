import * as Effect from "effect/Effect"
import { readdirSync } from "node:fs"
import { dirname } from "node:path"
import { gzipSync } from "node:zlib"
import { expect, test } from "vitest"
import { makeWorld } from "../../../test/support/files.ts"
import { unpack } from "../src/internal/archive.ts"

const file = (path: string) => ({ type: "file", path, size: 0, executable: false })

test("an archive cannot write outside its folder, or put a link where none may be", async () => {
  const link = (path: string) => ({ type: "link", path, target: "../sibling" })
  for (const entries of [
    [file("../sibling/new")],
    [link("free"), file("free/new")],
    [link("free"), { type: "folder", path: "free" }, file("free/new")],
    [{ ...link("free"), target: "../sibling/new" }, file("free")],
    [link("run.json")],
  ]) {
    const { workspace, canary } = makeWorld()
    const unpacking = unpack(gzipSync(`${JSON.stringify(entries)}\n`), workspace, (path) => path === "free")
    expect(await Effect.runPromise(Effect.flip(unpacking))).toMatchObject({ _tag: "StorageError" })
    expect(readdirSync(dirname(canary))).toEqual(["canary.txt"])
  }
})
