import { randomUUID } from "node:crypto"
import { existsSync, statSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { CANARY, makeWorld } from "../../../test/support/files.ts"
import { processesWith, until } from "../../../test/support/processes.ts"
import { bash, useDsh, withGuardOn } from "./support.ts"

const dsh = useDsh(withGuardOn)

const limit = (minutes?: number) =>
  dsh.ask(
    "change",
    minutes ? { timeLimitEnabled: true, timeLimitMinutes: minutes } : { timeLimitEnabled: false },
  )

/** A conversation whose processes ignore SIGTERM, and each of which appends to a file. */
const busyConversation = async (preset: "standard" | "minimal") => {
  const [conversation, marker] = [await dsh.converse(preset), randomUUID()]
  const beat = (file: string) =>
    `sh -c 'trap "" TERM; while :; do echo >> ${file}; sleep 0.2; done' ${marker}`
  const detached = bash(`setsid ${beat("setsid")} >/dev/null 2>&1 &\necho started`)
  const child = dsh.model.learn([bash(beat("subagent"))])
  const files = preset === "minimal" ? ["setsid", "terminal"] : ["setsid", "job", "subagent", "turn"]
  const play = await conversation.begin(
    preset === "minimal"
      ? [detached, bash(beat("terminal"))]
      : [
          detached,
          bash(beat("job"), { run_in_background: true }),
          ["subagent", { description: "Help", prompt: child.cue, run_in_background: true }],
          bash(beat("turn")),
        ],
  )
  const sizes = () =>
    files.map((file) => statSync(join(conversation.workspace, file), { throwIfNoEntry: false })?.size ?? 0)
  const beatsOn = async () => {
    const before = sizes()
    await until(() => sizes().every((size, index) => size > before[index]))
  }
  await beatsOn()
  return { ...conversation, marker, beatsOn, requests: () => play.requests.length + child.requests.length }
}

test("of concurrent conversations only those with the short limit stop, whole, and stay stopped", async () => {
  await dsh.ask("change", { toolBlacklist: ["web_*"] })
  await limit(undefined)
  const [short, shortWithTerminal, none] = await Promise.all(
    (["standard", "minimal", "minimal"] as const).map(busyConversation),
  )
  await limit(60)
  const long = await busyConversation("standard")
  const longDeadline = await long.deadline()
  const requests = [short.requests(), shortWithTerminal.requests()]

  // A message that waits behind a running turn starts the clock too.
  await limit(0.02)
  await Promise.all([short.say("Hurry."), shortWithTerminal.say("Hurry.")])
  await until(() => [short, shortWithTerminal].every(({ marker }) => processesWith(marker).length === 0))
  await until(async () => (await dsh.ask("state")).busy.length === 2)

  // The notices of the ended job and subagent would start their turns at once.
  await sleep(1500)
  await Promise.all([long.beatsOn(), none.beatsOn()])
  expect([short.requests(), shortWithTerminal.requests()]).toEqual(requests)
  expect(
    await Promise.all([short, shortWithTerminal, long, none].map(({ deadline }) => deadline())),
  ).toMatchObject([{ state: "expired" }, { state: "expired" }, longDeadline, { state: "unlimited" }])

  await limit(30)
  expect((await short.play([bash("echo again")])).results[0]).toContain("again")
  const revived = await shortWithTerminal.play([bash("true"), bash("echo again")])
  expect(revived.results[1]).toContain("again")
  expect(revived.seen).toMatch(/You have (29|30) minutes left/)
})

test("when DSH is killed its agents' processes end, and after a restart a user's message is not lost", async () => {
  await limit(undefined)
  const conversation = await busyConversation("minimal")
  await limit(0.03)
  await conversation.say("Hurry.")
  await until(async () => (await conversation.deadline()).state === "running")
  const { endsAt } = await conversation.deadline()
  await dsh.stop("SIGKILL")
  await until(() => processesWith(conversation.marker).length === 0 && Date.now() > endsAt)

  await dsh.boot()
  await limit(30)
  expect((await conversation.play([bash("echo again")])).results[0]).toContain("again")
})

test("the messages of a subagent, of a finished job and of the settings move no deadline", async () => {
  await limit(45)
  const [conversation, child] = [await dsh.converse(), dsh.model.learn([bash("true")])]
  let first: unknown
  const play = await conversation.play([
    async () => {
      first = await conversation.deadline()
      await limit(5)
      await dsh.ask("choose-task", { task: "commit0" })
      return ["subagent", { description: "Help", prompt: child.cue }]
    },
    bash("sleep 0.5", { run_in_background: true }),
  ])
  await child.finished
  await until(async () => (await dsh.ask("state")).busy.length === 0 && play.requests.length > 3)
  expect(first).toMatchObject({ state: "running" })
  expect(await conversation.deadline()).toEqual(first)
})

test("switching off clears the deadline and frees the shell, and switching on ends what ran unconfined", async () => {
  await limit(45)
  const conversation = await dsh.converse("minimal")
  // DSH's own sandbox hides /tmp, and nothing else.
  const look = bash(`cat ${makeWorld("/var/tmp").canary}`)
  expect((await conversation.play([look])).results[0]).not.toContain(CANARY)

  await dsh.ask("change", { enabled: false })
  const marker = randomUUID()
  const free = await conversation.play([
    bash("true"),
    bash("true"),
    look,
    bash(`sh -c 'sleep 300; :' ${marker} &\ntouch started`),
  ])
  expect(free.results[2]).toContain(CANARY)
  await until(() => existsSync(join(conversation.workspace, "started")))

  await dsh.ask("change", { enabled: true })
  await until(() => processesWith(marker).length === 0)
  expect(await conversation.deadline()).toEqual({ state: "unlimited" })
  expect((await conversation.play([bash("true"), look])).results.join()).not.toContain(CANARY)
})
