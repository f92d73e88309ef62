import { join } from "node:path"
import { text } from "node:stream/consumers"
import { expect, test } from "vitest"
import { CANARY, writeTree } from "../../../test/support/files.ts"
import { cliArgv } from "../../../test/support/processes.ts"
import { openServer } from "../../../test/support/servers.ts"
import { scaled } from "../../../test/support/stress.ts"
import { toyTask } from "../../../test/support/tasks.ts"
import { bash, useDsh } from "./support.ts"

const dsh = useDsh(async () => {})

const lastRun = async () => JSON.parse(await dsh.evalGuard("runs", "show", "last", "--json"))

test("`run --agent dsh` guards headless DSH, which needs no installed plugin", async () => {
  const canary = join(writeTree(join(dsh.root, "outside"), { canary: CANARY }), "canary")
  for (const isInstalled of scaled([false], [false, true])) {
    if (isInstalled) await dsh.evalGuard("dsh", "install", "headless")
    const play = dsh.model.learn([["read", { file_path: canary }], bash(`cat ${canary}; echo 42 > answer`)])
    const task = toyTask(dsh, { "instruction.md": `- ${play.cue}` })
    await dsh.evalGuard("run", task, "--agent", "dsh", "--model", "deepseek-v4-pro", "--minutes", "9")
    expect(play.seen).not.toContain(CANARY)
    expect(play.seen).toContain("You have 8 minutes left")
    expect(await lastRun()).toMatchObject({
      agent: { kind: "harness", name: "dsh" },
      model: "deepseek-v4-pro",
      usage: { inputTokens: 300, outputTokens: 30 },
      work: { guarded: true, expired: false, audit: { refusals: [{ target: canary }] } },
      result: { result: { reward: 1 } },
    })
  }
})

test("an endpoint that fails in the middle of the work gives an error, and no zero", async () => {
  const play = dsh.model.learn([bash("echo 1 > answer")])
  const server = await openServer(async (request, response) => {
    const body = await text(request)
    if (body.includes('"role":"tool"')) return void response.writeHead(401).end("{}")
    const reply = await fetch(dsh.model.url, { method: "POST", body })
    response.writeHead(200, { "content-type": "text/event-stream" }).end(await reply.text())
  })
  const argv = cliArgv("run", toyTask(dsh, { "instruction.md": play.cue }), "--agent", "dsh")
  await expect(
    dsh.run(argv, { env: { DEEPSEEK_BASE_URL: server.url } }).finally(server.stop),
  ).rejects.toThrow()
  expect(await lastRun()).toMatchObject({ state: "error", exitStatus: 75, marks: null })
})
