/** The part that both providers share, against the real command. It needs neither Harbor nor Inspect. */
import { join } from "node:path"
import { expect, test } from "vitest"
import { makeWorld, repository } from "./support/files.ts"
import { writeBase } from "./support/images.ts"
import { cli, cliArgv, environmentOf, start } from "./support/processes.ts"

const PROGRAM = `
import asyncio, json
from eval_guard.container import Container, ContainerError

async def main():
    box = await Container.start(image="base:1", env={"A": "1"})
    waiting = asyncio.create_task(box.run(["sh", "-c", "until [ -e /tmp/go ]; do sleep 0.01; done; od -An -tx1 /tmp/go"]))
    await asyncio.sleep(0)
    await box.run(["sh", "-c", "cat > half; mv half go"], b"\\xff\\x00", cwd="tmp")
    seen = [(await waiting).stdout.decode().split()]
    seen.append((await box.run(["sleep", "600"], timeoutSeconds=0.1)).timed_out)
    cut = await box.run(["sh", "-c", "echo $A$B; exit 3"], env={"B": "2"}, maxOutputBytes=2)
    seen += [cut.stdout.decode(), cut.is_cut, cut.status]
    await box.stop()
    try:
        await Container.start(image="No Name")
    except ContainerError as error:
        seen.append(str(error))
    print(json.dumps(seen))

asyncio.run(main())
`

test("commands overlap, carry bytes, time out and are cut, and a failed start gives its reason", async () => {
  const world = makeWorld()
  await cli(world, ["images", "load", writeBase(world)])
  const env = environmentOf(world, {
    EVAL_GUARD: cliArgv()
      .map((word) => `'${word}'`)
      .join(" "),
  })
  const { stdout, stderr } = await start(["python3", "-B", "-c", PROGRAM], {
    cwd: join(repository, "providers"),
    env,
  }).finished
  expect(JSON.parse(stdout || "null"), stderr).toEqual([
    ["ff", "00"],
    true,
    "12",
    true,
    3,
    expect.stringContaining("is no image's name"),
  ])
})
