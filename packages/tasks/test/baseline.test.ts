import * as Effect from "effect/Effect"
import { spawnSync } from "node:child_process"
import { join } from "node:path"
import { expect, test } from "vitest"
import { listTree, makeWorld, writeTree } from "../../../test/support/files.ts"
import { BOTH, testOn } from "../../../test/support/layers.ts"
import { buildBaseline } from "../src/internal/kit/baseline.ts"

test("a source whose name looks like an option is compiled as a file", async () => {
  const { root, workspace } = makeWorld()
  const files = {
    "-main.cpp": "int other(); int main() { return other(); }",
    "@other.cpp": "int other() { return 7; }",
  }
  await Effect.runPromise(buildBaseline(Object.keys(files), writeTree(join(root, "kit"), files), workspace))
  expect(spawnSync(join(workspace, "baseline")).status).toBe(7)
})

testOn(BOTH, "a baseline cannot take in a file from outside its kit", function* (world) {
  const taking = (path: string) => `asm(".data\\n.incbin \\"${path}\\"\\n.text"); int main() {}`
  const kit = writeTree(join(world.root, "kit"), {
    "bad.cpp": taking(world.canary),
    "good.cpp": taking("own"),
    own: "",
  })
  const error = yield* Effect.flip(buildBaseline(["bad.cpp"], kit, world.workspace))
  expect([error.message, listTree(world.workspace)]).toEqual([expect.stringContaining("canary.txt"), []])
  yield* buildBaseline(["good.cpp"], kit, world.workspace)
  expect(listTree(world.workspace)).toEqual(["baseline"])
})
