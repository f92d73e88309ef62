/** An agent takes its prompt at its word. */
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { repository } from "../../../test/support/files.ts"
import { standInKits } from "../../../test/support/kits.ts"
import { cli } from "../../../test/support/processes.ts"
import { sharedShapes, shapesTask } from "../../../test/support/upstream.ts"

const CATALOG = join(repository, "packages", "tasks", "catalog")
const [kits, shapes] = [standInKits(), sharedShapes()]

const promptOf = (id: string) => readFileSync(join(CATALOG, id, "instruction.md"), "utf8")
const spansIn = (id: string) => [...promptOf(id).matchAll(/`([^`]+)`/g)].map(([, span]) => span)
const commandsIn = (id: string) => spansIn(id).filter((span) => /\s/.test(span))
const ids = readdirSync(CATALOG).filter((id) => existsSync(join(CATALOG, id, "instruction.md")))
const withCommands = ids.filter((id) => commandsIn(id).length > 0)

test("the prompts that name commands are found", () => {
  expect([ids.length, withCommands]).toEqual([
    11,
    ["bomberman", "commit0", "ctf", "land", "tank", "warehouse"],
  ])
})

test.for(withCommands)("each command in the prompt of %s runs from where the agent starts", async (id) => {
  const world = shapes.makeWorld()
  const task =
    id === "commit0" ? shapesTask(join(world.root, id), shapes.upstream) : kits.task(world.root, id)
  await cli(world, ["install", task, "ws", "--pip-index", shapes.sources.pipIndex])
  // A compiler's flags are given without a file.
  const commands = commandsIn(id).map((line) => line.replace(/^g\+\+ .*/, "$& -fsyntax-only -xc++ /dev/null"))
  const documents = spansIn(id).filter((span) => span.endsWith(".md"))
  const script = [...commands, `ls ${documents.join(" ")}`].join("\n")
  expect(await cli(world, ["exec", "ws", "--", "bash", "-ec", script])).toMatchObject({
    status: 0,
    stderr: "",
  })
})
