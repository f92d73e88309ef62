/** Programs and scripts rely on the flags and JSON keys of each release. */
import { expect, test } from "vitest"
import { writePlan } from "./support/batches.ts"
import { makeWorld } from "./support/files.ts"
import { cli } from "./support/processes.ts"
import { released } from "./support/released.ts"
import { toyTask } from "./support/tasks.ts"

const keysOf = (value: unknown, path = ""): Array<string> => {
  if (Array.isArray(value)) return value.flatMap((item) => keysOf(item, `${path}[]`))
  if (typeof value !== "object" || value === null) return []
  return Object.entries(value).flatMap(([key, inner]) => [
    `${path}.${key}`,
    ...keysOf(inner, `${path}.${key}`),
  ])
}

test("each command still has its flags", async () => {
  const world = makeWorld()
  for (const [command, flags] of released("flags")) {
    const { stdout } = await cli(world, [...command, "--help"])
    expect(
      flags.filter((flag) => !new RegExp(`^  ${flag} `, "m").test(stdout)),
      `${command}`,
    ).toEqual([])
  }
})

test("each command's JSON still has its keys", async () => {
  const world = makeWorld()
  toyTask(world, { "solution/solve.sh": `cat ${world.canary}; echo 42 > answer` })
  writePlan(world, 'tasks = ["tasks/toy"]\nagents.best.agent = "reference"')
  for (const [args, keys] of released("json-keys")) {
    const found = keysOf(JSON.parse((await cli(world, [...args, "--json"])).stdout))
    expect(
      keys.filter((key) => !found.includes(key)),
      `${args}`,
    ).toEqual([])
  }
})
