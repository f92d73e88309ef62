import { join } from "node:path"
import { expect, test } from "vitest"
import { useDsh } from "../packages/dsh-binding/test/support.ts"
import { makeWorld, repository, writeTree } from "./support/files.ts"
import { cli, until } from "./support/processes.ts"
import { inLongRun } from "./support/stress.ts"

const example = (name: string) => join(repository, "examples", "plugins", name)

test.for([
  ["is missing", undefined, "Cannot find module"],
  ["throws", "throw new Error('no licence')", "no licence"],
  ["has no default export", "export const kinds = []", "default"],
  ["has a mistyped key", "export default { kind: [] }", "kind"],
  ["lists something else as a kind", "export default { kinds: [{}] }", "Kind.make"],
])("a plugin that %s is named, and can still be removed", async ([, source, cause]) => {
  const world = makeWorld()
  writeTree(world.root, source === undefined ? {} : { "mine.mjs": source })
  await cli(world, ["config", "add", "plugins", "mine.mjs"])
  const { status, stderr } = await cli(world, ["tasks"])
  expect([status, stderr]).toEqual([1, expect.stringMatching(new RegExp(`mine\\.mjs.*${cause}`))])
  expect((await cli(world, ["config", "remove", "plugins", "mine.mjs"])).status).toBe(0)
})

test("an agent gets no workspace in which it could rewrite a plugin", async () => {
  const world = makeWorld()
  writeTree(world.workspace, { "mine.mjs": "export default {}" })
  await cli(world, ["config", "add", "plugins", "ws/mine.mjs"])
  expect(await cli(world, ["exec", "ws", "--", "true"])).toMatchObject({
    status: 125,
    stderr: expect.stringContaining("mine.mjs"),
  })
})

inLongRun(() => {
  const dsh = useDsh(async () => {})
  test("DSH grades with a plugin's kind, and its routes cannot name a plugin", async () => {
    await dsh.addPlugin()
    await dsh.evalGuard("config", "--profile", "dsh-web", "add", "plugins", example("kind.js"))
    await dsh.boot()
    const { path } = await dsh.install(example("shout"))
    await dsh.ask("start", { kind: "evaluate", task: example("shout"), workspace: path })
    const shown = async () => JSON.stringify(await dsh.ask("workspace", { workspace: path }))
    await until(async () => (await shown()).includes('"graded"'))
    expect(await shown()).toContain('{"label":"total","value":"2"}')
    await expect(dsh.ask("change", { plugins: [] })).rejects.toThrow("plugins")
  })
})
